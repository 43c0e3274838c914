/* What `serve` and `ingest` both need to write a database: its lock, a store, a backend, a
 * pipeline. */
#pragma once

#include "base/stop.h"
#include "config/config.h"
#include "pipeline/pipeline.h"

/* Zeroed is closed. */
struct database_writer {
    struct engine *engine;
    struct store *store;
    struct pipeline *pipeline;
};

struct engine_settings writer_engine_settings(const struct options *options, int64_t input_bytes);

/* Takes the database's write lock, waiting while another command holds it. If a daemon holds it,
 * `*daemon_fd` is a connection to that daemon and `writer` stays closed. Otherwise `*daemon_fd` is
 * -1. */
MUST_USE bool writer_open(struct database_writer *writer, const struct config *config,
                          int64_t input_bytes, const struct stop *stop, int *daemon_fd,
                          struct error *err);
void writer_close(struct database_writer *writer);
