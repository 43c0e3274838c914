/* One file of a watched folder: how much of it may be taken now, and taking that. What has been
 * taken is known from the database alone, by content, so renames, copies and restarts count nothing
 * twice. For one thread at a time. */
#pragma once

#include <sys/stat.h>

#include "ingest/files/job.h"

/* Zeroed but for `path`, it is new. */
struct followed {
    char *path;
    int64_t size, modified_ns; /* At the last look. */
    int64_t changed_ns;  /* Since when it has been seen so. This and later times are the steady
                            clock's. */
    int64_t taken_bytes; /* How much of that has been dealt with, for good or ill. */
    bool tried, settled; /* Since it changed; and to its very end. */
    int64_t retry_ns;    /* After a failure of the store. */
    int64_t source_id;
    bool start_is_unchecked; /* It has grown since its earlier part was last compared. */
    int64_t check_due_ns;    /* When that may be done again. */
    bool failing;
    uint64_t complaint;  /* Hash of the last failure logged since it was last read well. */
    struct notices said; /* So that each thing is logged once. */
};

/* Notes how the file is now. Returns whether follow_take() might find something to do. */
bool follow_look(struct followed *file, const struct stat *status, int64_t quiet_ns);

/* Whether that would take long. */
bool follow_is_heavy(const struct followed *file, int fd);

/* Imports what is complete, and logs what goes wrong. `terms` has no `following` yet. */
void follow_take(struct followed *file, int fd, struct file_terms terms, const char *origin,
                 int64_t quiet_ns);

/* Logs a failure, unless it has been. */
void follow_complain(struct followed *file, const struct error *cause);

void follow_release(struct followed *file);
