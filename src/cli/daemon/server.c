#include "cli/daemon/server.h"

#include <systemd/sd-daemon.h>

#include "base/memory.h"
#include "cli/daemon/reload.h"
#include "cli/daemon/supervisor.h"
#include "service/control/clients.h"
#include "service/http/service.h"
#include "service/nats/broker.h"
#include "service/watch/watch.h"

// clang-format off
static const struct service *const services[] = {
    &service_supervisor,
    &service_guests,
    &service_watch,
    &service_broker,
    &service_http,
};
// clang-format on

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    struct daemon daemon;
    struct listeners *listeners;
    struct reloader *reloader;
    void *running[COUNT_OF(services)];
    uv_signal_t signals[COUNT_OF(signal_numbers)];
    uv_timer_t deadline;
    bool emptied;
};

bool server_read_setup(const struct options *flags, struct setup **out, struct error *err)
{
    struct setup *setup;
    if (!setup_create(flags, &setup, err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (services[i]->check != NULL && !services[i]->check(setup, err)) {
            setup_destroy(setup);
            return false;
        }
    }
    *out = setup;
    return true;
}

static void on_reloaded(void *context)
{
    struct server *server = context;
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        struct error err;
        if (server->running[i] != NULL && services[i]->reload != NULL) {
            services[i]->reload(server->running[i]);
        } else if (server->running[i] == NULL &&
                   !services[i]->start(&server->daemon, &server->running[i], &err)) {
            log_error("reload: %s", err.text);
        }
    }
}

static void on_empty(void *context)
{
    struct server *server = context;
    if (!server->emptied) {
        server->emptied = true;
        daemon_release(&server->daemon);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    struct server *server = timer->data;
    pipeline_stop_retrying(server->daemon.pipeline);
    connections_stop(server->daemon.connections);
}

/* The order of stopping: no new clients; imports and named streams end, since they can resume;
 * plain connections, which cannot, get DRAIN_MS to finish. */
static void begin_stopping(struct server *server)
{
    stop_request(&server->daemon.stop);
    listeners_close(server->listeners);
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (server->running[i] != NULL && services[i]->stop != NULL) {
            services[i]->stop(server->running[i]);
        }
    }
    uv_timer_start(&server->deadline, on_deadline, DRAIN_MS, 0);
    connections_drain(server->daemon.connections);
}

static void on_signal(uv_signal_t *signal, int number)
{
    struct server *server = signal->data;
    if (number == SIGHUP) {
        reloader_request(server->reloader);
    } else if (!stop_is_requested(&server->daemon.stop)) {
        log_info("stopping on SIG%s", sigabbrev_np(number));
        sd_notify(0, "STOPPING=1");
        begin_stopping(server);
    } else if (number == SIGINT) {
        on_deadline(&server->deadline); /* Someone at a terminal will not wait. */
    }
}

static bool start(struct server *server, const struct options *flags, struct error *err)
{
    struct daemon *daemon = &server->daemon;
    daemon_hold(daemon); /* For the connections. */
    daemon->connections = connections_create(&daemon->loop, on_empty, server);
    server->listeners = listeners_create(daemon);
    server->reloader = reloader_create(&(struct reloader_terms){
        daemon, server->listeners, flags, server_read_setup, on_reloaded, server});
    uv_timer_init(&daemon->loop, &server->deadline);
    server->deadline.data = server;
    for (size_t i = 0; i < COUNT_OF(server->signals); i++) {
        uv_signal_init(&daemon->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, signal_numbers[i]);
    }
    bool ok = reload_first(daemon, server->listeners, err);
    for (size_t i = 0; ok && i < COUNT_OF(services); i++) {
        ok = services[i]->start(daemon, &server->running[i], err);
    }
    return ok;
}

static void tear_down(struct server *server)
{
    /* Closing their handles would let another signal end the process, short of its checkpoint. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++) {
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    }
    pipeline_stop_retrying(server->daemon.pipeline);
    for (size_t i = COUNT_OF(services); i-- > 0;) {
        if (server->running[i] != NULL && services[i]->destroy != NULL) {
            services[i]->destroy(server->running[i]);
        }
    }
    uv_close((uv_handle_t *)&server->deadline, NULL);
    reloader_close(server->reloader);
    connections_close(server->daemon.connections);
    uv_run(&server->daemon.loop, UV_RUN_DEFAULT);
    listeners_destroy(server->listeners);
}

bool server_run(struct pipeline *pipeline, const struct options *flags, struct setup **setup,
                struct error *err)
{
    struct server server = {
        .daemon = {.pipeline = pipeline, .setup = *setup, .started_ns = clock_wall_ns()}};
    int status = uv_loop_init(&server.daemon.loop);
    if (status != 0) {
        return error_set(err, ERROR_RESOURCE, "start the loop: %s", uv_strerror(status));
    }
    bool ok = start(&server, flags, err);
    if (ok) {
        const struct engine *engine = pipeline_engine(pipeline);
        log_info("ready: %s, on %s (%s): %s", store_path(pipeline_store(pipeline)),
                 engine_backend(engine), engine_detail(engine), engine_reason(engine));
        sd_notify(0, "READY=1");
    } else {
        begin_stopping(&server);
    }
    uv_run(&server.daemon.loop, UV_RUN_DEFAULT);
    tear_down(&server);
    *setup = server.daemon.setup;
    bool closed = uv_loop_close(&server.daemon.loop) == 0;
    return ok && (closed || error_set(err, ERROR_RESOURCE, "a handle was left open"));
}
