/* Opens the database file: whose it is, its version, its migrations and its write-ahead log. */
#pragma once

#include <sys/stat.h>

#include "store/sql.h"

/* The schema version that this build writes. */
int database_version(void);

/* Takes the lock that makes a process the one writer, creating the file if need be. Gives -1 if
 * another process holds it. The descriptor must be closed only after every connection, since
 * closing any descriptor of a file drops SQLite's locks on it. */
MUST_USE bool database_lock(const char *path, int *lock_fd, struct error *err);

/* Whether a file is the database, its log or its index. A process that has the database open must
 * not open and close those, for the reason above. */
bool database_owns(const char *path, const struct stat *file);

/* Brings the schema up to date. Another program's database, or a newer one, is left untouched. */
MUST_USE bool database_open_writer(struct sql *sql, const char *path, struct error *err);

/* A database of an older format stays as it is, and is read as if it had been upgraded. The
 * connection then has a transaction open, in which all that it reads is of one moment. */
MUST_USE bool database_open_reader(struct sql *sql, const char *path, struct error *err);

/* Changes when another connection has committed. */
int64_t database_data_version(struct sql *sql);

/* Writes a compact copy, of the same format, into the empty file `copy_path`. */
MUST_USE bool database_copy(const char *path, const char *copy_path, struct error *err);

/* Whether database_open_writer() would take this file for its own. It changes nothing. */
MUST_USE bool database_check(const char *path, struct error *err);
