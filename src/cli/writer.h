/* What `serve` and `ingest` both need to write a database: its lock, a store, a backend, a
 * pipeline. */
#pragma once

#include "base/stop.h"
#include "config/config.h"
#include "pipeline/pipeline.h"

struct database_writer {
    int daemon_fd; /* If a daemon holds the database, a connection to it, and the rest is NULL. */
    struct engine *engine;
    struct store *store;
    struct pipeline *pipeline;
};

struct engine_settings writer_engine_settings(const struct options *options, int64_t input_bytes);

/* Takes the database's write lock, waiting while another command holds it. Call writer_close() even
 * after a failure. */
MUST_USE bool writer_open(struct database_writer *writer, const struct config *config,
                          int64_t input_bytes, const struct stop *stop, struct error *err);
void writer_close(struct database_writer *writer);
