/* Opens the database file: whose it is, its version, its migrations and its write-ahead log. */
#pragma once

#include "store/database.h"
#include "store/db/sql.h"

/* The schema version that this build writes. */
int database_version(void);

/* Brings the schema up to date. Another program's database, or a newer one, is left untouched. */
MUST_USE bool database_open_writer(struct sql *sql, const char *path, struct error *err);

/* A database of an older format stays as it is, and is read as if it had been upgraded. The
 * connection then has a transaction open, in which all that it reads is of one moment. */
MUST_USE bool database_open_reader(struct sql *sql, const char *path, struct error *err);

/* Changes when another connection has committed. */
int64_t database_data_version(struct sql *sql);
