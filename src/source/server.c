#include "source/server.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "core/memory.h"
#include "source/connections.h"
#include "source/control.h"
#include "source/guests.h"
#include "system/address.h"
#include "system/log.h"

struct listener {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    } socket;
    struct listener *next;
    struct server *server;
    struct address_text name;
};

struct server {
    uv_loop_t loop;
    const struct config *config;
    const struct intake_terms *terms;
    struct listener *listeners;
    struct connections *connections;
    struct guests *guests;
    int control_fd;
    uv_poll_t control;
    uv_signal_t signals[2];
    uv_timer_t deadline;
    bool stopping, emptied;
};

static void on_client(uv_stream_t *stream, int status)
{
    struct listener *listener = stream->data;
    if (status < 0) {
        log_warning("accept on %s: %s", listener->name.text, uv_strerror(status));
        return;
    }
    connections_accept(listener->server->connections, stream, listener->server->terms);
}

static void on_guest(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct server *server = poll->data;
    int fd = accept4(server->control_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0) {
        guests_admit(server->guests, fd);
    }
}

static bool add_listener(struct server *server, int fd, struct error *err)
{
    struct address address = address_of(fd, false);
    struct listener *listener = memory_new(1, sizeof *listener);
    *listener = (struct listener){
        .next = server->listeners, .server = server, .name = address_format(&address)};
    server->listeners = listener;
    int status;
    if (address.storage.ss_family == AF_UNIX) {
        uv_pipe_init(&server->loop, &listener->socket.pipe, false);
        status = uv_pipe_open(&listener->socket.pipe, fd);
    } else {
        uv_tcp_init(&server->loop, &listener->socket.tcp);
        status = uv_tcp_open(&listener->socket.tcp, fd);
    }
    listener->socket.handle.data = listener;
    status = status == 0 ? uv_listen(&listener->socket.stream, SOMAXCONN, on_client) : status;
    if (status != 0) {
        return error_set(err, ERROR_NETWORK, "listen on %s: %s", listener->name.text,
                         uv_strerror(status));
    }
    log_info("listening on %s", listener->name.text);
    return true;
}

static bool listen_on(struct server *server, struct text name, struct error *err)
{
    char *text = memory_string(name.data, name.length);
    struct address addresses[ADDRESSES_MAX];
    size_t count;
    bool ok = address_resolve(text, addresses, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        int fd;
        ok = address_listen(&addresses[i], &fd, err) && add_listener(server, fd, err);
    }
    free(text);
    return ok;
}

static bool start_listening(struct server *server, struct error *err)
{
    const char *names = options_text(&server->config->options, OPTION_LISTEN);
    struct text rest = text_of(names == NULL ? LISTEN_DEFAULT : names);
    for (struct text name; text_split(&rest, '\n', &name);) {
        if (!listen_on(server, name, err)) {
            return false;
        }
    }
    int fd;
    if (!control_listen(config_db(server->config), &fd, err)) {
        return false;
    }
    server->control_fd = fd;
    uv_poll_init(&server->loop, &server->control, fd);
    server->control.data = server;
    uv_poll_start(&server->control, UV_READABLE, on_guest);
    return true;
}

static void on_listener_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void stop_listening(struct server *server)
{
    for (struct listener *listener = server->listeners; listener != NULL;
         listener = listener->next) {
        struct text path = text_of(listener->name.text);
        if (text_skip(&path, "unix:")) {
            unlink(path.data);
        }
        uv_close(&listener->socket.handle, on_listener_closed);
    }
    server->listeners = NULL;
    if (server->control_fd >= 0) {
        control_remove(config_db(server->config));
        uv_close((uv_handle_t *)&server->control, NULL);
        close(server->control_fd);
    }
}

static void on_empty(void *context)
{
    struct server *server = context;
    if (!server->emptied) {
        server->emptied = true;
        uv_close((uv_handle_t *)&server->deadline, NULL);
        uv_stop(&server->loop);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    struct server *server = timer->data;
    pipeline_stop_retrying(server->terms->pipeline);
    connections_stop(server->connections);
}

/* The order of stopping: no new clients; imports and named streams end, since they can resume;
 * plain connections, which cannot, get DRAIN_MS to finish. */
static void begin_stopping(struct server *server)
{
    server->stopping = true;
    stop_listening(server);
    guests_stop(server->guests);
    uv_timer_start(&server->deadline, on_deadline, DRAIN_MS, 0);
    connections_drain(server->connections);
}

static void on_signal(uv_signal_t *signal, int number)
{
    struct server *server = signal->data;
    if (!server->stopping) {
        log_info("stopping on SIG%s", sigabbrev_np(number));
        sd_notify(0, "STOPPING=1");
        begin_stopping(server);
    } else if (!server->emptied && number == SIGINT) {
        on_deadline(&server->deadline); /* Someone at a terminal will not wait. */
    }
}

bool server_run(const struct config *config, const struct intake_terms *terms, struct error *err)
{
    struct server server = {.config = config, .terms = terms, .control_fd = -1};
    int status = uv_loop_init(&server.loop);
    if (status != 0) {
        return error_set(err, ERROR_RESOURCE, "start the loop: %s", uv_strerror(status));
    }
    server.connections = connections_create(&server.loop, on_empty, &server);
    server.guests = guests_create(terms->pipeline);
    uv_timer_init(&server.loop, &server.deadline);
    server.deadline.data = &server;
    for (size_t i = 0; i < COUNT_OF(server.signals); i++) {
        uv_signal_init(&server.loop, &server.signals[i]);
        server.signals[i].data = &server;
        uv_signal_start(&server.signals[i], on_signal, i == 0 ? SIGTERM : SIGINT);
    }
    bool ok = start_listening(&server, err);
    if (ok) {
        const struct engine *engine = pipeline_engine(terms->pipeline);
        log_info("ready: %s, on %s (%s): %s", config_db(config), engine_backend(engine),
                 engine_detail(engine), engine_reason(engine));
        sd_notifyf(0, "READY=1\nSTATUS=On %s (%s)", engine_backend(engine), engine_detail(engine));
    } else {
        begin_stopping(&server);
    }
    uv_run(&server.loop, UV_RUN_DEFAULT);
    guests_destroy(server.guests);
    connections_close(server.connections);
    /* Closing their handles would let another signal end the process, short of its checkpoint. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; i < COUNT_OF(server.signals); i++) {
        uv_close((uv_handle_t *)&server.signals[i], NULL);
    }
    uv_run(&server.loop, UV_RUN_DEFAULT);
    return ok && (uv_loop_close(&server.loop) == 0 ||
                  error_set(err, ERROR_RESOURCE, "a handle was left open"));
}
