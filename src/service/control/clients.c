/* Accepts clients on the control sockets, and runs each one's command on a thread of its own. */
#include <stdlib.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "base/memory.h"
#include "base/thread.h"
#include "ingest/command.h"
#include "service/control/socket.h"
#include "service/daemon.h"
#include "service/handles.h"

#define CLIENTS_MAX 16 /* For each socket. Others wait in its backlog. */
#define PAUSE_MS 50

struct control_client {
    struct control_client *next;
    struct control_socket *listener;
    int fd;
    pthread_t thread;
    struct stop stop;
    atomic_bool finished;
};

struct control_socket {
    struct control_socket *next; /* There is one of each kind. */
    struct daemon *daemon;
    enum control_kind kind;
    int fd;
    uv_poll_t poll;
    uv_timer_t pause;
    struct control_client *first;
    int count;
};

static bool next_file(void *context, struct buffer *path, int *fd)
{
    struct control_client *client = context;
    int kind = control_send(client->fd, MESSAGE_NEXT, text_of(""), -1, &client->stop)
                   ? control_receive(client->fd, path, fd, &client->stop)
                   : MESSAGE_NONE;
    bool has_file = kind == MESSAGE_FILE && *fd >= 0;
    if (!has_file && kind != MESSAGE_END) {
        stop_request(&client->stop);
    }
    return has_file;
}

static void on_output(void *context, enum channel channel, struct text text)
{
    struct control_client *client = context;
    if (!control_send(client->fd, channel, text, -1, &client->stop)) {
        stop_request(&client->stop);
    }
}

static bool check_backend(const struct control_client *client, const struct config *config,
                          struct error *err)
{
    const char *wanted = options_text(&config->options, OPTION_BACKEND);
    const char *running = engine_backend(pipeline_engine(client->listener->daemon->pipeline));
    return options_choice(&config->options, OPTION_BACKEND, BACKEND_AUTO) <= BACKEND_CPU ||
           text_choice(text_of(wanted), running) == 0 ||
           error_set(err, ERROR_DEVICE,
                     "--backend %s: the daemon that holds this database runs on %s", wanted,
                     running);
}

static int run_command(struct control_client *client, struct text packed)
{
    struct import_client importer = {next_file, on_output, client, &client->stop, true};
    struct config config = {0};
    struct error err;
    int status;
    if (config_unpack(packed, &config, &err) && check_backend(client, &config, &err)) {
        status = command_write(client->listener->daemon->pipeline, &config, &importer);
    } else {
        import_say(&importer, CHANNEL_ERROR, "%s", err.text);
        status = status_of_error(&err);
    }
    config_release(&config);
    return status;
}

static int send_status(struct control_client *client, bool as_json)
{
    struct buffer out = {0};
    status_write(client->listener->daemon, as_json, &out);
    control_send(client->fd, CHANNEL_OUTPUT, buffer_text(&out), -1, &client->stop);
    buffer_release(&out);
    return EXIT_DONE;
}

static void *serve_client(void *context)
{
    struct control_client *client = context;
    bool may_write = client->listener->kind == CONTROL_WRITE;
    struct buffer text = {0};
    int passed_fd;
    int kind = control_receive(client->fd, &text, may_write ? &passed_fd : NULL, &client->stop);
    if (kind == (may_write ? MESSAGE_CONFIG : MESSAGE_STATUS)) {
        char status =
            (char)('0' + (may_write ? run_command(client, buffer_text(&text))
                                    : send_status(client, text_is(buffer_text(&text), "json"))));
        control_send(client->fd, MESSAGE_EXIT, (struct text){&status, 1}, -1, &client->stop);
    } else if (may_write && passed_fd >= 0) {
        close(passed_fd);
    }
    /* Closing with a message unread would reset the connection, and the client would lose our last
     * messages. */
    shutdown(client->fd, SHUT_RD);
    while (recv(client->fd, &(char){0}, 1, MSG_DONTWAIT) > 0) {
    }
    close(client->fd);
    buffer_release(&text);
    atomic_store(&client->finished, true);
    return NULL;
}

static void reap(struct control_socket *listener, bool all)
{
    for (struct control_client **link = &listener->first, *client; (client = *link) != NULL;) {
        if (all || atomic_load(&client->finished)) {
            pthread_join(client->thread, NULL);
            *link = client->next;
            listener->count--;
            free(client);
        } else {
            link = &client->next;
        }
    }
}

static void on_pause_end(uv_timer_t *timer);

static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct control_socket *listener = poll->data;
    reap(listener, false);
    int fd = listener->count < CLIENTS_MAX ? accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd < 0) { /* Full, or out of descriptors. Polling on would spin. */
        uv_poll_stop(poll);
        uv_timer_start(&listener->pause, on_pause_end, PAUSE_MS, 0);
        return;
    }
    struct control_client *client = memory_new(1, sizeof *client);
    client->next = listener->first;
    client->listener = listener;
    client->fd = client->stop.fd = fd;
    client->stop.has_left = stop_peer_has_hung_up;
    if (listener->kind == CONTROL_STATUS) {
        stop_request(&client->stop); /* Limits the request to DRAIN_MS. */
    }
    client->thread = thread_start("candled-control", serve_client, client);
    listener->first = client;
    listener->count++;
}

static void on_pause_end(uv_timer_t *timer)
{
    struct control_socket *listener = timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_connection);
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    for (enum control_kind kind = 0; kind < CONTROL_KINDS; kind++) {
        int fd;
        if (!control_listen(daemon->db_path, kind, &fd, err)) {
            return false;
        }
        struct control_socket *listener = memory_new(1, sizeof *listener);
        *listener = (struct control_socket){*self, daemon, kind, fd};
        *self = listener;
        uv_poll_init(&daemon->loop, &listener->poll, fd);
        uv_timer_init(&daemon->loop, &listener->pause);
        listener->poll.data = listener->pause.data = listener;
        on_pause_end(&listener->pause);
    }
    return true;
}

static void stop(void *self)
{
    for (struct control_socket *listener = self; listener != NULL; listener = listener->next) {
        control_remove(listener->daemon->db_path, listener->kind);
        uv_poll_stop(&listener->poll);
        uv_timer_stop(&listener->pause);
        for (struct control_client *client = listener->first; client != NULL;
             client = client->next) {
            stop_request(&client->stop);
        }
    }
}

static void destroy(void *self)
{
    for (struct control_socket *listener = self; listener != NULL; listener = listener->next) {
        reap(listener, true);
        HANDLES_CLOSE(listener, &listener->poll, &listener->pause);
        close(listener->fd);
    }
}

const struct service service_control = {.start = start, .stop = stop, .destroy = destroy};
