#include "cli/daemon/reload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "base/memory.h"
#include "base/thread.h"
#include "ingest/limits.h"

#define OWN_DESCRIPTORS 96 /* The database, listeners, guests, and clients being turned away. */

struct reloader {
    struct reloader_terms terms;
    uv_async_t done;
    pthread_t thread;
    enum { STEP_NONE, STEP_READ, STEP_ADOPT } step;
    bool again, ok;
    struct setup *setup;
    struct error error;
};

struct adoption {
    struct daemon *daemon;
    struct setup *setup;
};

/* Between commits, so that none is made under a part of the new rules. */
static bool adopt_in_store(struct store *store, void *context, struct error *err)
{
    const struct adoption *adoption = context;
    struct setup *setup = adoption->setup;
    struct setup *old = adoption->daemon->setup;
    if (!store_adopt(store, &setup->config, &setup->rules, &setup->retention, err)) {
        return false;
    }
    struct store_settings settings = tuning_store(&setup->config.options);
    store_configure(store, &settings);
    if (old != setup) {
        setup->older = old;
        old->rules.successor = &setup->rules;
        adoption->daemon->setup = setup;
    }
    return true;
}

static bool adopt(struct daemon *daemon, struct setup *setup, struct error *err)
{
    pipeline_adopt(daemon->pipeline, &setup->rules);
    return pipeline_run(daemon->pipeline, adopt_in_store, &(struct adoption){daemon, setup}, err);
}

/* The soft limit is low only for the sake of select(), which is not used here. */
static int64_t connections_allowed(int64_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return wanted;
    }
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int64_t descriptors = (int64_t)MIN(limit.rlim_max, INT32_MAX);
    int64_t allowed = MIN(wanted, MAX(descriptors - OWN_DESCRIPTORS, descriptors / 4));
    if (allowed < wanted) {
        log_warning("the limit of %" PRId64 " open files leaves room for only %" PRId64
                    " connections",
                    descriptors, allowed);
    }
    return allowed;
}

static void apply(struct daemon *daemon, struct listeners *listeners)
{
    const struct setup *setup = daemon->setup;
    const struct options *options = &setup->config.options;
    struct pipeline_settings settings = tuning_pipeline(options);
    pipeline_configure(daemon->pipeline, &settings);
    connections_limit(daemon->connections,
                      &(struct connection_limits){
                          connections_allowed(options_number(options, OPTION_MAX_CONNECTIONS)),
                          options_number(options, OPTION_FIRST_LINE_S),
                          tuning_unfinished_bytes(options)});
    listeners_settle(listeners, true);
}

bool reload_first(struct daemon *daemon, struct listeners *listeners, struct error *err)
{
    if (!listeners_prepare(listeners, daemon->setup, err) || !adopt(daemon, daemon->setup, err)) {
        return false;
    }
    apply(daemon, listeners);
    return true;
}

static void warn_of_fixed_options(const struct setup *setup)
{
    static const enum option_id fixed[] = {OPTION_DB, OPTION_BACKEND, OPTION_DEVICE, OPTION_THREADS,
                                           OPTION_CHUNK_KIB};
    const struct setup *first = setup;
    while (first->older != NULL) {
        first = first->older;
    }
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (!text_is(text_of(options_text(&setup->config.options, fixed[i])),
                     options_text(&first->config.options, fixed[i]))) {
            log_warning("reload: a change of '%s' takes a restart", option_specs[fixed[i]].name);
        }
    }
}

static void *run_step(void *context)
{
    struct reloader *reloader = context;
    const struct reloader_terms *terms = &reloader->terms;
    reloader->ok = reloader->step == STEP_READ
                       ? terms->read_setup(terms->flags, &reloader->setup, &reloader->error)
                       : adopt(terms->daemon, reloader->setup, &reloader->error);
    uv_async_send(&reloader->done);
    return NULL;
}

static void finish(struct reloader *reloader)
{
    const struct reloader_terms *terms = &reloader->terms;
    if (!reloader->ok) {
        listeners_settle(terms->listeners, false);
        setup_destroy(reloader->setup);
        log_error("reload: %s; the old settings stay", reloader->error.text);
    } else if (!stop_is_requested(&terms->daemon->stop)) {
        apply(terms->daemon, terms->listeners);
        terms->on_reloaded(terms->context);
        warn_of_fixed_options(reloader->setup);
        log_info("reloaded");
    }
    reloader->setup = NULL;
    reloader->step = STEP_NONE;
    if (!stop_is_requested(&terms->daemon->stop)) {
        sd_notify(0, "READY=1");
    }
    if (reloader->again) {
        reloader_request(reloader);
    }
    daemon_release(terms->daemon);
}

static void on_step_done(uv_async_t *done)
{
    struct reloader *reloader = done->data;
    pthread_join(reloader->thread, NULL);
    if (reloader->ok && reloader->step == STEP_READ) {
        reloader->ok =
            stop_is_requested(&reloader->terms.daemon->stop)
                ? error_set(&reloader->error, ERROR_INPUT, "stopping")
                : listeners_prepare(reloader->terms.listeners, reloader->setup, &reloader->error);
    }
    if (reloader->ok && reloader->step == STEP_READ) {
        reloader->step = STEP_ADOPT;
        reloader->thread = thread_start("candled-reload", run_step, reloader);
    } else {
        finish(reloader);
    }
}

struct reloader *reloader_create(const struct reloader_terms *terms)
{
    struct reloader *reloader = memory_new(1, sizeof *reloader);
    reloader->terms = *terms;
    uv_async_init(&terms->daemon->loop, &reloader->done, on_step_done);
    reloader->done.data = reloader;
    return reloader;
}

void reloader_request(struct reloader *reloader)
{
    reloader->again = reloader->step != STEP_NONE;
    if (!reloader->again && !stop_is_requested(&reloader->terms.daemon->stop)) {
        sd_notify(0, "RELOADING=1");
        daemon_hold(reloader->terms.daemon);
        reloader->step = STEP_READ;
        reloader->thread = thread_start("candled-reload", run_step, reloader);
    }
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void reloader_close(struct reloader *reloader)
{
    uv_close((uv_handle_t *)&reloader->done, on_closed);
}
