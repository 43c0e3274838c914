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

/* Whether the preset's `fits` pattern matches one of the sample's first three lines. The preset
 * must also set option `id`, and set it to `value` unless that is NULL. */
static bool fits(const glob_t *files, struct text name, struct text sample, enum option_id id,
                 const char *value)
{
    struct config preset = {0};
    regex_t pattern;
    bool matched = false;
    if (load(files, name, &preset, &(struct error){0}) &&
        options_text(&preset.options, id) != NULL &&
        (value == NULL || strcmp(options_text(&preset.options, id), value) == 0) &&
        options_text(&preset.options, OPTION_FITS) != NULL &&
        regcomp(&pattern, options_text(&preset.options, OPTION_FITS), REG_EXTENDED | REG_NOSUB) ==
            0) {
        struct text rest = {sample.data, MIN(sample.length, MATCHED_BYTES)};
        char copy[MATCHED_BYTES + 1];
        struct text line;
        for (int lines = 0; !matched && lines < 3 && text_line(&rest, &line); lines++) {
            matched =
                text_copy(line, copy, sizeof copy) && regexec(&pattern, copy, 0, NULL, 0) == 0;
        }
        regfree(&pattern);
    }
    config_release(&preset);
    return matched;
}

static void list(struct text sample, enum option_id option, const char *value, struct buffer *names)
{
    glob_t files;
    struct symbols all = {0};
    find_files(&files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        symbols_intern(&all, name_of(files.gl_pathv[i]));
    }
    for (const struct embedded *preset = embedded_presets; preset->name != NULL; preset++) {
        symbols_intern(&all, text_of(preset->name));
    }
    for (uint32_t id = 0; id < all.count; id++) {
        struct text name = symbols_name(&all, id);
        if (sample.data == NULL || fits(&files, name, sample, option, value)) {
            buffer_printf(names, "%s%s", names->length > 0 ? ", " : "", name.data);
        }
    }
    symbols_release(&all);
    globfree(&files);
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
