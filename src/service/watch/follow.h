/* Imports the complete records of one file in a watched folder. The database identifies what was
 * imported by its content, so renames, copies and restarts count nothing twice. For one thread at a
 * time. */
#pragma once

#include <sys/stat.h>

#include "ingest/files/job.h"

/* A new one is zeroed, except for `path` and `quiet_ns`. */
struct followed_file {
    char *path;
    int64_t quiet_ns;          /* Unchanged for this long, it is taken to be complete. */
    int64_t size, modified_ns; /* At the last scan. */
    int64_t changed_ns;    /* When those last changed. Like the times below, by the steady clock. */
    int64_t handled_bytes; /* How much has been imported or refused. */
    bool tried, settled;   /* Since it last changed, an import was tried, or read all of it. */
    int64_t retry_ns;      /* After a failure of the store. */
    int64_t source_id;
    bool start_is_unchecked; /* It has grown since its earlier part was last compared. */
    int64_t check_due_ns;    /* When that may be done again. */
    bool failing;
    uint64_t error_hash;   /* Hash of the last error logged since the last success. */
    struct notices logged; /* So that each message is logged once. */
};

/* Records the file's size and time. Returns whether follow_import() may have work to do. */
bool follow_update(struct followed_file *file, const struct stat *status);

/* Whether follow_import() would take long. */
bool follow_is_large(const struct followed_file *file, int fd);

/* Imports the complete records, and logs any failure. It sets `settings.watched` itself. */
void follow_import(struct followed_file *file, int fd, struct file_settings settings,
                   const char *stats_name);

/* Logs a failure, unless it was logged already. */
void follow_log_failure(struct followed_file *file, const struct error *cause);

void follow_release(struct followed_file *file);
