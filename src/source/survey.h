/* What a replacement or a deletion would do, found by reading alone. Zeroed is empty. */
#pragma once

#include "store/catalog.h"
#include "store/swap.h"

struct survey {
    struct symbols symbols;
    struct surveyed {
        int64_t days, new_days; /* The second had no ticks before. */
        int32_t first_date, last_date;
        int64_t stored_ticks, new_ticks;
    } * items; /* By symbol. */
    size_t capacity;

    size_t doubts; /* Days that need --force. */
    struct error first_doubt;
};

/* Fails for what no --force can do. */
MUST_USE bool survey_replacement(struct survey *survey, struct sql *sql,
                                 const struct catalog *stored, struct sql *stage,
                                 const struct catalog *staged, int64_t max_symbols,
                                 struct error *err);
MUST_USE bool survey_deletion(struct survey *survey, struct sql *sql, const struct listing *listing,
                              const struct erasure *erasure, struct error *err);

/* `verb` is "replace" or "delete". */
void survey_write_text(const struct survey *survey, const char *verb, bool dry, struct buffer *out);
void survey_write_json(const struct survey *survey, const char *verb, bool dry, struct buffer *out);

void survey_release(struct survey *survey);
