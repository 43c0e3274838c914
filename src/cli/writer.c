#include "cli/writer.h"

#include <signal.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "ingest/limits.h"
#include "model/fingerprint.h"
#include "service/control/socket.h"
#include "store/database.h"

#define THREADS_DEFAULT_MAX 32
#define LOCK_RETRY_NS (20 * MILLISECOND_NS)

struct engine_settings writer_engine_settings(const struct options *options, int64_t input_bytes)
{
    int64_t threads = options_number(options, OPTION_THREADS);
    return (struct engine_settings){
        .backend = (enum backend_choice)options_choice(options, OPTION_BACKEND, BACKEND_AUTO),
        .device = (int)options_number(options, OPTION_DEVICE),
        .threads =
            (int)(threads > 0 ? threads : MIN(uv_available_parallelism(), THREADS_DEFAULT_MAX)),
        .chunk_bytes =
            (size_t)options_number(options, OPTION_CHUNK_KIB) * 1024 / BLOCK_BYTES * BLOCK_BYTES,
        .input_bytes = input_bytes,
    };
}

static bool lock_or_connect(const char *path, const struct stop *stop, int *lock_fd, int *daemon_fd,
                            struct error *err)
{
    for (int tries = 0; !stop_is_requested(stop); tries++) {
        if (!database_lock(path, lock_fd, err) ||
            (*lock_fd < 0 && !control_connect(path, CONTROL_WRITE, daemon_fd, err))) {
            return false;
        }
        if (*lock_fd >= 0 || *daemon_fd >= 0) {
            return true;
        }
        if (tries == SECOND_NS / LOCK_RETRY_NS) {
            log_info("waiting for another candled to finish with %s", path);
        }
        clock_sleep(LOCK_RETRY_NS);
    }
    return error_set(err, ERROR_STORE, "stopped while waiting for %s", path);
}

bool writer_open(struct database_writer *writer, const struct config *config, int64_t input_bytes,
                 const struct stop *stop, struct error *err)
{
    const struct options *options = &config->options;
    int lock_fd = -1;
    *writer = (struct database_writer){.daemon_fd = -1};
    signal(SIGPIPE, SIG_IGN);
    if (!lock_or_connect(config_db(config), stop, &lock_fd, &writer->daemon_fd, err)) {
        return false;
    }
    if (lock_fd < 0) {
        return true;
    }
    struct engine_settings engine = writer_engine_settings(options, input_bytes);
    struct store_settings store = limits_store(options);
    if (!store_create(config_db(config), lock_fd, &store, &writer->store, err) ||
        !engine_create(&engine, &writer->engine, err)) {
        return false;
    }
    struct pipeline_settings pipeline = limits_pipeline(options);
    writer->pipeline = pipeline_create(writer->store, writer->engine, &pipeline);
    return true;
}

void writer_close(struct database_writer *writer)
{
    if (writer->daemon_fd >= 0) {
        close(writer->daemon_fd);
    }
    pipeline_destroy(writer->pipeline);
    store_destroy(writer->store);
    engine_destroy(writer->engine);
}
