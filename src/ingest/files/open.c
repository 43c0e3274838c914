#include "ingest/files/open.h"

#include <regex.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "config/preset.h"
#include "format/detect/infer_values.h"
#include "format/read/reader.h"
#include "ingest/session.h"

#define PACKED_EXTENSIONS "gz|zip|zst|xz|bz2"
#define EXTENSIONS                                                                                 \
    PACKED_EXTENSIONS "|csv|tsv|psv|txt|dat|log|json|jsonl|ndjson|lp|ilp|f64|bin|asc|prn"

/* Reads ahead until a date shows whether the day or the month comes first. */
static bool find_date_order(struct opened_file *opened, enum date_order *order, struct error *err)
{
    char *data = memory_new(SAMPLE_BYTES, 1);
    size_t kept = 0;
    bool ok = true;
    for (enum flow flow = FLOW_MORE; ok && flow == FLOW_MORE && *order == ORDER_UNKNOWN;) {
        size_t length;
        ok = input_read(opened->input, data + kept, SAMPLE_BYTES - kept, &length, &flow, err);
        length += kept;
        const char *newline = memrchr(data, '\n', length);
        size_t whole = flow == FLOW_MORE && newline != NULL ? (size_t)(newline + 1 - data) : length;
        *order =
            infer_date_order(&opened->detection.layout, (struct text){data, whole}, &(bool){true});
        kept = length - whole;
        memmove(data, data + whole, kept);
    }
    free(data);
    return ok && input_seek(opened->input, 0, err);
}

static bool continues_previous(const struct open_spec *spec, struct opened_file *out)
{
    enum sample_kind kind;
    struct text sample = input_sample(out->input, &kind);
    struct detection *detection = &out->detection;
    struct layout found;
    if (spec->previous_layout == NULL || spec->previous_layout->headers[0] == 0 ||
        !outline_find(spec->request, sample, kind, &found, &detection->outline,
                      &(struct error){0}) ||
        detection->outline.header_rows > 0 || detection->outline.records.length == 0) {
        return false;
    }
    detection->layout = *spec->previous_layout;
    detection->needs_symbol = !layout_has(spec->previous_layout, ROLE_SYMBOL);
    return detect_try_records(detection, clock_wall_ns(), &(struct error){0});
}

static bool detect_file_layout(const struct open_spec *spec, struct opened_file *out,
                               struct error *err)
{
    enum sample_kind kind;
    struct text sample = input_sample(out->input, &kind);
    enum detect_result result =
        continues_previous(spec, out)
            ? DETECT_DONE
            : session_detect(spec->request, sample, kind, &out->detection, err);
    if (result == DETECT_NEEDS_ORDER && input_file_bytes(out->input) >= 0) {
        enum date_order order = ORDER_UNKNOWN;
        struct layout_request request = *spec->request;
        if (!find_date_order(out, &order, err)) {
            return false;
        }
        request.given.time.date_order = order;
        buffer_release(&out->detection.warnings);
        result = session_detect(&request, sample, kind, &out->detection, err);
    }
    out->has_records = result == DETECT_DONE;

    out->symbol_origin = !out->detection.needs_symbol              ? SYMBOL_IN_RECORDS
                         : spec->request->given.symbol[0] != '\0'  ? SYMBOL_GIVEN
                         : out->detection.layout.symbol[0] != '\0' ? SYMBOL_FROM_HEADER
                                                                   : SYMBOL_FROM_NAME;
    return result == DETECT_NO_RECORD ||
           (out->has_records && detect_try_records(&out->detection, clock_wall_ns(), err));
}

bool file_open(const struct open_spec *spec, struct opened_file *out, struct error *err)
{
    const char *encoding = options_text(spec->options, OPTION_ENCODING);
    *out = (struct opened_file){
        {spec->fd, spec->member, encoding, spec->request, spec->stop, spec->visible_bytes}};
    if (!input_create(&out->input_spec, &out->input, err)) {
        return false;
    }
    bool ok = detect_file_layout(spec, out, err);
    const char *chosen = options_text(spec->options, OPTION_PRESET);
    struct buffer presets = {0};
    struct text sample = input_sample(out->input, &(enum sample_kind){0});
    if ((chosen == NULL || !ok) && spec->presets != NULL) {
        preset_matcher_list(spec->presets, sample, &presets);
    } else if (chosen == NULL || !ok) {
        preset_list(sample, &presets);
    }
    if (presets.length > 0 && ok) {
        buffer_printf(&out->detection.warnings, "this looks like a file for --preset %s\n",
                      presets.data);
    } else if (presets.length > 0 && (chosen == NULL || strcmp(chosen, presets.data) != 0)) {
        error_advise(err, "it looks like a file for --preset %s", presets.data);
    }
    if (ok && out->has_records && out->symbol_origin == SYMBOL_IN_RECORDS &&
        spec->request->given.symbol[0] != '\0') {
        buffer_printf(&out->detection.warnings,
                      "--symbol is not used, since the records name their own\n");
    }
    buffer_release(&presets);
    return ok;
}

void file_close(struct opened_file *opened)
{
    input_destroy(opened->input);
    buffer_release(&opened->detection.warnings);
}

static bool drop_extension(struct text *name, const char *extensions)
{
    const char *dot = memrchr(name->data, '.', name->length);
    if (dot == NULL || text_choice(text_between(dot + 1, text_end(*name)), extensions) < 0) {
        return false;
    }
    *name = text_between(name->data, dot);
    return true;
}

struct text file_unrotated_name(struct text name)
{
    struct text rest = name;
    drop_extension(&rest, PACKED_EXTENSIONS);
    size_t length = rest.length;
    while (rest.length > 0 && strchr("0123456789.-_", rest.data[rest.length - 1]) != NULL) {
        rest.length--;
    }
    struct text stem = rest;
    return rest.length < length && drop_extension(&stem, EXTENSIONS) ? rest : name;
}

/* Strips only known extensions, since a dot is also part of symbols such as BRK.B. */
static struct text stem_of(const char *name)
{
    struct text stem = file_unrotated_name(text_of(name));
    while (drop_extension(&stem, EXTENSIONS)) {
    }
    return stem;
}

bool file_name_symbol(const struct open_spec *spec, struct opened_file *opened, struct error *err)
{
    struct layout *layout = &opened->detection.layout;
    if (opened->symbol_origin != SYMBOL_FROM_NAME) {
        return true;
    }
    if (spec->name == NULL || strncmp(spec->name, "/dev/", strlen("/dev/")) == 0) {
        return error_set(err, ERROR_INPUT, "the records have no symbol: give --symbol");
    }
    const char *name = file_base_name(spec->name);
    const char *pattern = options_text(spec->options, OPTION_SYMBOL_PATTERN);
    struct text symbol = stem_of(name);
    regex_t compiled;
    if (pattern != NULL && regcomp(&compiled, pattern, REG_EXTENDED) == 0) {
        regmatch_t groups[2];
        if (regexec(&compiled, name, 2, groups, 0) == 0 && groups[1].rm_so >= 0) {
            symbol = text_between(name + groups[1].rm_so, name + groups[1].rm_eo);
        }
        regfree(&compiled);
    }
    const char *fault = reader_check_symbol(symbol, layout->prefix);
    if (fault != NULL) {
        return error_set(err, ERROR_INPUT, "as a symbol, the file's name %s: give --symbol", fault);
    }
    return text_copy(symbol, layout->symbol, sizeof layout->symbol);
}
