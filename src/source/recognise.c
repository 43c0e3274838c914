#include "source/recognise.h"

#include <sys/param.h>

#include <stdlib.h>

#include "config/settings.h"
#include "core/memory.h"
#include "format/reader.h"

#define WAYS_OUT "--replace rebuilds the days that it covers, and --add counts it as well"

uint64_t recognise_key(const struct opening *opening)
{
    const struct detection *detection = &opening->detection;
    struct text rest = detection->outline.records;
    struct text first = {0};
    struct buffer key = {0};
    reader_next(&detection->layout, &rest, &first);
    buffer_printf(&key, "%s\n",
                  opening->symbol_origin == SYMBOL_GIVEN ? detection->layout.symbol : "");
    buffer_append_text(&key, first);
    uint64_t hash = fingerprint_hash(buffer_text(&key));
    buffer_release(&key);
    return hash | 1;
}

struct comparison {
    enum likeness likeness;
    bool goes_on;
};

/* A last line that had no newline must not have grown. */
static bool joins_cleanly(struct text block, size_t at, char previous, bool binary,
                          int64_t known_bytes)
{
    if (binary) {
        return known_bytes % F64_RECORD_BYTES == 0;
    }
    return (at > 0 ? block.data[at - 1] : previous) == '\n' || block.data[at] == '\n' ||
           block.data[at] == '\r';
}

static bool compare(struct opening *opening, const struct known_source *known, bool followed,
                    struct comparison *out, struct error *err)
{
    bool binary = opening->detection.layout.format == FORMAT_F64;
    int64_t known_bytes = known->fingerprint.hashed_bytes;
    char data[BLOCK_BYTES];
    char previous = '\n';
    *out = (struct comparison){LIKE_SO_FAR, false};
    int64_t offset = followed ? MAX(known_bytes - 1, 0) / BLOCK_BYTES * BLOCK_BYTES : 0;
    offset = offset < input_file_bytes(opening->input) ? offset : 0;
    if (!input_seek(opening->input, offset, err)) {
        return false;
    }
    for (; out->likeness <= LIKE_COVERS && offset <= known_bytes; offset += BLOCK_BYTES) {
        struct text block = {data, 0};
        if (!input_read(opening->input, data, sizeof data, &block.length, &(enum flow){0}, err)) {
            return false;
        }
        if (offset < known_bytes) {
            out->likeness = fingerprint_compare(&known->fingerprint, offset, block, binary);
        }
        out->goes_on = out->likeness == LIKE_COVERS && offset + (int64_t)block.length > known_bytes;
        if (out->goes_on && known->position.finished &&
            !joins_cleanly(block, (size_t)(known_bytes - offset), previous, binary, known_bytes)) {
            out->likeness = LIKE_DIFFERENT;
        }
        previous = (char)(block.length > 0 ? data[block.length - 1] : '\n');
    }
    return true;
}

/* Options that are spelled differently may still give the same layout. */
static bool is_read_alike(const struct opening *opening, const char *options,
                          const struct known_source *known)
{
    struct layout stored;
    struct layout layout = opening->detection.layout;
    struct buffer saved = {0};
    layout_load(text_of(known->layout), &stored);
    memcpy(layout.symbol, stored.symbol, sizeof layout.symbol);
    layout_save(&layout, &saved);
    bool alike =
        strcmp(options, known->options) == 0 || strcmp(buffer_string(&saved), known->layout) == 0;
    buffer_release(&saved);
    return alike;
}

static enum acquaintance acquaintance_of(const struct known_source *known,
                                         struct comparison comparison)
{
    if (comparison.likeness == LIKE_COVERS) {
        return comparison.goes_on || !known->position.finished ? FILE_CONTINUES : FILE_KNOWN;
    }
    return comparison.likeness == LIKE_PREFIX ? FILE_PREFIX : FILE_PRESUMED_PREFIX;
}

/* Whatever is stored already goes before continuing anything, and else the furthest goes on. */
static bool is_better(const struct recognition *best, enum acquaintance acquaintance,
                      const struct known_source *known)
{
    if (best->acquaintance == FILE_CONTINUES) {
        return acquaintance != FILE_CONTINUES ||
               known->position.bytes > best->match->position.bytes;
    }
    return best->acquaintance == FILE_NEW ||
           (acquaintance != FILE_CONTINUES && acquaintance < best->acquaintance);
}

static bool refuse(const struct opening *opening, const struct known_source *known,
                   bool same_content, struct error *err)
{
    if (same_content) {
        return error_set(err, ERROR_INPUT,
                         "it was imported as %s with other options (%s): " WAYS_OUT, known->name,
                         settings_show_reading(known->options).text);
    }
    error_set(err, ERROR_INPUT, "it begins as %s did, and then differs: " WAYS_OUT, known->name);
    return opening->symbol_origin == SYMBOL_FROM_NAME &&
           error_advise(err, "for another instrument, give --symbol");
}

bool recognise_file(struct store *store, struct opening *opening, const char *options, bool add,
                    int64_t followed_id, struct recognition *out, struct error *err)
{
    *out = (struct recognition){0};
    if (!store_find_sources(store, SOURCE_FILE, recognise_key(opening), &out->candidates, err)) {
        return false;
    }
    const struct known_source *obstacle = NULL;
    bool same_content = false;
    for (size_t i = 0; i < out->candidates.count; i++) {
        const struct known_source *known = &out->candidates.items[i];
        struct comparison comparison;
        /* --add counts a file again, but must not count again the steps of one that was killed. */
        if (add && known->position.finished) {
            continue;
        }
        if (!compare(opening, known, known->position.source_id == followed_id, &comparison, err)) {
            return false;
        }
        enum acquaintance acquaintance = acquaintance_of(known, comparison);
        if (comparison.likeness == LIKE_DIFFERENT || !is_read_alike(opening, options, known)) {
            obstacle = same_content ? obstacle : known;
            same_content |= comparison.likeness != LIKE_DIFFERENT;
        } else if ((!add || acquaintance == FILE_CONTINUES) &&
                   is_better(out, acquaintance, known)) {
            out->acquaintance = acquaintance;
            out->match = known;
        }
    }
    return out->match != NULL || obstacle == NULL || add ||
           refuse(opening, obstacle, same_content, err);
}
