/* What `serve` and `ingest` both need to write a database: its lock, a store, a backend, a
 * pipeline. */
#pragma once

#include "base/stop.h"
#include "config/config.h"
#include "pipeline/pipeline.h"

/* Zeroed is closed. */
struct writer {
    struct engine *engine;
    struct store *store;
    struct pipeline *pipeline;
};

struct engine_settings writer_engine_settings(const struct options *options, int64_t input_bytes);

/* Becomes the database's writer, waiting while another command is. If a daemon is, it gives a
 * connection to that in `*daemon_fd`, and otherwise -1. */
MUST_USE bool writer_open(struct writer *writer, const struct config *config, int64_t input_bytes,
                          const struct stop *stop, int *daemon_fd, struct error *err);
void writer_close(struct writer *writer);
