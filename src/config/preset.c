#include "config/preset.h"

#include <glob.h>
#include <regex.h>
#include <stdlib.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/transcoder.h"
#include "config/config.h"
#include "model/symbols.h"

#define PRESET_MAX_BYTES 65536
#define MATCHED_BYTES 2048

struct preset_matcher {
    struct symbols names;
    struct preset_pattern {
        bool is_compiled;
        regex_t fits;
    } * patterns; /* One for each name. */
};

static void find_files(glob_t *files)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    struct buffer pattern = {0};
    buffer_printf(&pattern, "%s%s/candled/presets/*.ini",
                  base != NULL   ? base
                  : home != NULL ? home
                                 : "",
                  base != NULL ? "" : "/.config");
    *files = (glob_t){0};
    glob(pattern.data, 0, NULL, files);
    glob(SYSCONFDIR "/candled/presets/*.ini", GLOB_APPEND, NULL, files);
    buffer_release(&pattern);
}

static struct text name_of(const char *path)
{
    struct text name = text_of(file_base_name(path));
    text_drop(&name, ".ini");
    return name;
}

/* The name is matched against existing presets and never used to build a path, so a client's hello
 * cannot open an arbitrary file. */
static bool load(const glob_t *files, struct text name, struct config *out, struct error *err)
{
    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *path = files->gl_pathv[i];
        if (text_equal(name, name_of(path))) {
            struct buffer text = {0};
            bool ok = transcoder_read_file(path, PRESET_MAX_BYTES, &text, err) &&
                      config_parse(out, buffer_string(&text), path, IN_PRESET, err);
            buffer_release(&text);
            return ok;
        }
    }
    for (const struct embedded *preset = embedded_presets; preset->name != NULL; preset++) {
        if (text_is(name, preset->name)) {
            return config_parse(out, preset->text, preset->name, IN_PRESET, err);
        }
    }
    return error_set(err, ERROR_INPUT, "unknown preset '%s'", SHOWN(name));
}

static void record_preset_keys(const char *name, struct options *preset)
{
    struct buffer keys = {0};
    buffer_printf(&keys, "%s:", name);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (options_text(preset, id) != NULL) {
            buffer_printf(&keys, "%s,", option_specs[id].name);
        }
    }
    preset->values[OPTION_FROM_PRESET] = keys.data;
}

bool preset_apply(struct options *options, struct error *err)
{
    const char *name = options_text(options, OPTION_PRESET);
    if (name == NULL) {
        return true;
    }
    glob_t files;
    struct config preset = {0};
    find_files(&files);
    bool ok = load(&files, text_of(name), &preset, err);
    record_preset_keys(name, &preset.options);
    options_inherit(options, &preset.options);
    config_release(&preset);
    globfree(&files);
    if (!ok && err->kind == ERROR_INPUT) {
        struct buffer names = {0};
        preset_list((struct text){0}, &names);
        err->kind = ERROR_CONFIG;
        error_advise(err, "there are %s", buffer_string(&names));
        buffer_release(&names);
    }
    return ok;
}

/* Compiles the preset's `fits` pattern, if it has one. The preset must also set option `id`, and
 * set it to `value` unless that is NULL. */
static bool compile_pattern(const glob_t *files, struct text name, enum option_id id,
                            const char *value, regex_t *out)
{
    struct config preset = {0};
    bool compiled =
        load(files, name, &preset, &(struct error){0}) &&
        options_text(&preset.options, id) != NULL &&
        (value == NULL || strcmp(options_text(&preset.options, id), value) == 0) &&
        options_text(&preset.options, OPTION_FITS) != NULL &&
        regcomp(out, options_text(&preset.options, OPTION_FITS), REG_EXTENDED | REG_NOSUB) == 0;
    config_release(&preset);
    return compiled;
}

/* Whether the pattern matches one of the sample's first three lines. */
static bool fits(const struct preset_pattern *pattern, struct text sample)
{
    struct text rest = {sample.data, MIN(sample.length, MATCHED_BYTES)};
    char copy[MATCHED_BYTES + 1];
    struct text line;
    for (int lines = 0; pattern->is_compiled && lines < 3 && text_line(&rest, &line); lines++) {
        if (text_copy(line, copy, sizeof copy) && regexec(&pattern->fits, copy, 0, NULL, 0) == 0) {
            return true;
        }
    }
    return false;
}

static struct preset_matcher *create_matcher(enum option_id option, const char *value)
{
    struct preset_matcher *matcher = memory_new(1, sizeof *matcher);
    glob_t files;
    find_files(&files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        symbols_intern(&matcher->names, name_of(files.gl_pathv[i]));
    }
    for (const struct embedded *preset = embedded_presets; preset->name != NULL; preset++) {
        symbols_intern(&matcher->names, text_of(preset->name));
    }
    matcher->patterns = memory_new(matcher->names.count, sizeof *matcher->patterns);
    for (uint32_t id = 0; id < matcher->names.count; id++) {
        matcher->patterns[id].is_compiled = compile_pattern(
            &files, symbols_name(&matcher->names, id), option, value, &matcher->patterns[id].fits);
    }
    globfree(&files);
    return matcher;
}

struct preset_matcher *preset_matcher_create(void)
{
    return create_matcher(OPTION_COLUMNS, NULL);
}

void preset_matcher_destroy(struct preset_matcher *matcher)
{
    for (uint32_t id = 0; id < matcher->names.count; id++) {
        if (matcher->patterns[id].is_compiled) {
            regfree(&matcher->patterns[id].fits);
        }
    }
    symbols_release(&matcher->names);
    free(matcher->patterns);
    free(matcher);
}

void preset_matcher_list(const struct preset_matcher *matcher, struct text sample,
                         struct buffer *names)
{
    for (uint32_t id = 0; id < matcher->names.count; id++) {
        if (sample.data == NULL || fits(&matcher->patterns[id], sample)) {
            buffer_printf(names, "%s%s", names->length > 0 ? ", " : "",
                          symbols_name(&matcher->names, id).data);
        }
    }
}

static void list(struct text sample, enum option_id option, const char *value, struct buffer *names)
{
    struct preset_matcher *matcher = create_matcher(option, value);
    preset_matcher_list(matcher, sample, names);
    preset_matcher_destroy(matcher);
}

void preset_list(struct text sample, struct buffer *names)
{
    list(sample, OPTION_COLUMNS, NULL, names);
}

void preset_settle_venues(struct text sample, struct layout *layout)
{
    struct buffer names = {0};
    text_skip(&sample, BYTE_ORDER_MARK);
    if (layout->format == FORMAT_CSV && layout_has(layout, ROLE_VENUE) &&
        strstr(layout->prefix, VENUE_MARK) == NULL) {
        list(sample, OPTION_VENUES, "apart", &names);
    }
    layout->venues_apart |= names.length > 0;
    buffer_release(&names);
}
