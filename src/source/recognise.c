#include "source/recognise.h"

#include <sys/param.h>

#include "core/date.h"
#include "store/provenance.h"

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

/* ", which gave AAPL from 2025-01-06 to 2025-01-10", or nothing for a file that made no bars. */
static void describe_days(const struct recognition_terms *terms, int64_t source_id,
                          struct buffer *out)
{
    struct sql *sql = store_begin_reading(terms->store);
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT name, first_ns, last_ns FROM store_spans JOIN "
                                  "store_symbols ON id = symbol WHERE source = ?",
                                  "i", source_id);
    int32_t first = INT32_MAX;
    int32_t last = INT32_MIN;
    int symbols = 0;
    while (sql_row(sql, row)) {
        const struct market *market = store_market_of(terms->store, terms->rules, sql_text(row, 0));
        int32_t own_first = market_day(market, sqlite3_column_int64(row, 1), &(struct period){0});
        int32_t own_last = market_day(market, sqlite3_column_int64(row, 2), &(struct period){0});
        first = MIN(first, own_first);
        last = MAX(last, own_last);
        if (symbols++ == 0) {
            buffer_printf(out, ", which gave %s", sql_string(row, 0));
        }
    }
    if (store_end_reading(terms->store, &(struct error){0}) && symbols > 0) {
        buffer_printf(out, "%s %s", symbols > 1 ? " and others" : "",
                      date_format_range(first, last).text);
    }
}

static bool refuse(const struct recognition_terms *terms, const struct opening *opening,
                   const struct known_source *known, bool same_content, struct error *err)
{
    struct buffer days = {0};
    describe_days(terms, known->position.source_id, &days);
    if (same_content) {
        error_set(err, ERROR_INPUT, "it was imported with other options (%s) as %s%s: " WAYS_OUT,
                  settings_show_reading(known->options).text, known->name, buffer_string(&days));
    } else {
        error_set(err, ERROR_INPUT,
                  "it begins as another file did, and then differs; that was %s%s: " WAYS_OUT,
                  known->name, buffer_string(&days));
    }
    buffer_release(&days);
    if (!same_content && layout_has(&opening->detection.layout, ROLE_ID)) {
        error_advise(err, "if that had --dedup, --dedup adds only the new trades");
    }
    return !same_content && opening->symbol_origin == SYMBOL_FROM_NAME &&
           error_advise(err, "for another instrument, give --symbol");
}

static bool check_voids(struct store *store, struct recognition *recognition, struct error *err)
{
    bool whole =
        provenance_check(store_begin_reading(store), recognition->match->position.source_id,
                         &recognition->warnings, err);
    return store_end_reading(store, err) && whole;
}

bool recognise_file(const struct recognition_terms *terms, struct opening *opening,
                    struct recognition *out, struct error *err)
{
    bool add = terms->add;
    *out = (struct recognition){0};
    if (!store_find_sources(terms->store, SOURCE_FILE, recognise_key(opening), &out->candidates,
                            err)) {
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
        if (!compare(opening, known, known->position.source_id == terms->followed_id, &comparison,
                     err)) {
            return false;
        }
        if (terms->dedup && comparison.likeness >= LIKE_PRESUMED) {
            continue; /* Its ids settle what is new. */
        }
        enum acquaintance acquaintance = acquaintance_of(known, comparison);
        if (comparison.likeness == LIKE_DIFFERENT ||
            !is_read_alike(opening, terms->options, known)) {
            obstacle = same_content ? obstacle : known;
            same_content |= comparison.likeness != LIKE_DIFFERENT;
        } else if ((!add || acquaintance == FILE_CONTINUES) &&
                   is_better(out, acquaintance, known)) {
            out->acquaintance = acquaintance;
            out->match = known;
        }
    }
    return out->match != NULL
               ? check_voids(terms->store, out, err)
               : obstacle == NULL || add || refuse(terms, opening, obstacle, same_content, err);
}

bool recognise_symbol(struct store *store, struct opening *opening, struct error *err)
{
    struct layout *layout = &opening->detection.layout;
    struct known_sources known = {0};
    struct layout stored = {0};
    bool ok = store_find_sources(store, SOURCE_FILE, recognise_key(opening), &known, err);
    for (size_t i = 0; i < known.count && strcmp(stored.symbol, layout->symbol) != 0; i++) {
        layout_load(text_of(known.items[i].layout), &stored);
    }
    if (stored.symbol[0] != '\0' && strcmp(stored.symbol, layout->symbol) != 0) {
        memcpy(layout->symbol, stored.symbol, sizeof layout->symbol);
        opening->symbol_origin = SYMBOL_REMEMBERED;
    }
    known_sources_release(&known);
    return ok;
}
