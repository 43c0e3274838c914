/* Notices when the files of an open database are deleted or replaced. For the writer's thread. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "store/db/sql.h"

/* Zeroed, it watches nothing. */
struct database_files {
    struct database_file {
        char path[PATH_MAX];
        dev_t device;
        ino_t inode;
    } items[3];
    size_t count;
    const struct database_file *lost;
};

/* The connection must have read the database, so that its log exists. */
void database_files_note(struct database_files *files, struct sql *sql, const char *path);

/* Once it has failed it always does, since a file that comes back may have been changed. */
MUST_USE bool database_files_check(struct database_files *files, struct sql *sql,
                                   struct error *err);
