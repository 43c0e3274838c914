/* Amendments: the records of a source that cancel or correct an earlier trade. Zeroed is empty. */
#pragma once

#include "model/correction.h"

enum amendment_text {
    AMENDMENT_ID,
    AMENDMENT_NEW_ID,
    AMENDMENT_EXCHANGE,
    AMENDMENT_FACILITY,
    AMENDMENT_LINE,
    AMENDMENT_TEXTS
};

struct amendment {
    enum correction_action action;
    uint32_t symbol;   /* An id in the symbol table of the batch. */
    int64_t line;      /* From 1, at the start of the batch. */
    int64_t stated_ns; /* Its own time, or NO_TIME_NS. */
    int64_t id, new_id;
    int64_t venue;       /* As in struct id_scope. */
    double stated_price; /* What it says that the trade had, or NaN. */
    struct new_values given;
    struct text texts[AMENDMENT_TEXTS]; /* Any may be empty. */
};

struct amendments {
    struct listed_amendment *items;
    size_t count, capacity;
    struct buffer texts;
};

/* Copies the texts. */
void amendments_add(struct amendments *list, const struct amendment *amendment);

/* Its texts are valid until the list changes. */
struct amendment amendments_get(const struct amendments *list, size_t position);

size_t amendments_bytes(const struct amendments *list);
void amendments_release(struct amendments *list);
