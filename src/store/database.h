/* Operations on the database file that need no open store. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "model/rules.h"

/* Once, before any thread starts. */
void database_set_up_library(void);

/* Takes the lock that makes a process the one writer, creating the file if need be. Gives -1 if
 * another process holds it. The descriptor must be closed only after every connection, since
 * closing any descriptor of a file drops SQLite's locks on it. */
MUST_USE bool database_lock(const char *path, int *lock_fd, struct error *err);

/* Whether a file is the database, its log or its index. A process that has the database open must
 * not open and close those, for the reason above. */
bool database_owns(const char *path, const struct stat *file);

/* Writes a compact copy, of the same format, into the empty file `copy_path`. */
MUST_USE bool database_copy(const char *path, const char *copy_path, struct error *err);

/* Whether a daemon with these rules could use the file. It changes nothing in it, but leaves its
 * log and index, without which a user who may only read could not open it. `rules` may be NULL. */
MUST_USE bool database_check(const char *path, const struct rules *rules, struct error *err);
