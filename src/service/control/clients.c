#include "service/control/clients.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "base/memory.h"
#include "base/thread.h"
#include "ingest/command.h"
#include "service/control/socket.h"
#include "service/status.h"

#define GUESTS_MAX 16 /* At each socket. Others wait in its queue. */
#define PAUSE_MS 50

struct guest {
    struct guest *next;
    struct door *door;
    struct pipeline *pipeline;
    int fd;
    pthread_t thread;
    struct stop stop;
    atomic_bool finished;
};

struct door {
    struct daemon *daemon;
    enum control_kind kind;
    int fd;
    uv_poll_t poll;
    uv_timer_t pause;
    struct guest *first;
    int count, open_handles;
};

struct guests {
    struct door *doors[CONTROL_KINDS];
};

static bool next_file(void *context, struct buffer *path, int *fd)
{
    struct guest *guest = context;
    int kind = control_send(guest->fd, MESSAGE_NEXT, text_of(""), -1, &guest->stop)
                   ? control_receive(guest->fd, path, fd, &guest->stop)
                   : MESSAGE_NONE;
    bool has_file = kind == MESSAGE_FILE && *fd >= 0;
    if (!has_file && kind != MESSAGE_END) {
        stop_request(&guest->stop);
    }
    return has_file;
}

static void say(void *context, enum channel channel, struct text text)
{
    struct guest *guest = context;
    if (!control_send(guest->fd, channel, text, -1, &guest->stop)) {
        stop_request(&guest->stop);
    }
}

static bool check_backend(const struct guest *guest, const struct config *config, struct error *err)
{
    const char *wanted = options_text(&config->options, OPTION_BACKEND);
    const char *running = engine_backend(pipeline_engine(guest->pipeline));
    return options_choice(&config->options, OPTION_BACKEND, BACKEND_AUTO) <= BACKEND_CPU ||
           text_choice(text_of(wanted), running) == 0 ||
           error_set(err, ERROR_DEVICE,
                     "--backend %s: the daemon that holds this database runs on %s", wanted,
                     running);
}

static int run_command(struct guest *guest, struct text packed)
{
    struct import_client client = {next_file, say, guest, &guest->stop, true};

    struct config config = {0};
    struct error err;
    int status;
    if (config_unpack(packed, &config, &err) && check_backend(guest, &config, &err)) {

        status = task_run(guest->pipeline, &config, &client);
    } else {
        import_say(&client, CHANNEL_ERROR, "%s", err.text);
        status = status_of_error(&err);
    }
    config_release(&config);
    return status;
}

static int tell_status(struct guest *guest, bool as_json)
{
    struct buffer out = {0};
    status_write(guest->door->daemon, as_json, &out);
    control_send(guest->fd, CHANNEL_OUTPUT, buffer_text(&out), -1, &guest->stop);
    buffer_release(&out);
    return EXIT_DONE;
}

static void *serve_guest(void *context)
{
    struct guest *guest = context;
    bool may_write = guest->door->kind == CONTROL_WRITE;
    struct buffer text = {0};
    int passed_fd;
    int kind = control_receive(guest->fd, &text, may_write ? &passed_fd : NULL, &guest->stop);
    if (kind == (may_write ? MESSAGE_CONFIG : MESSAGE_STATUS)) {
        char status =
            (char)('0' + (may_write ? run_command(guest, buffer_text(&text))
                                    : tell_status(guest, text_is(buffer_text(&text), "json"))));
        control_send(guest->fd, MESSAGE_EXIT, (struct text){&status, 1}, -1, &guest->stop);
    } else if (may_write && passed_fd >= 0) {
        close(passed_fd);
    }
    /* Closing over an unread message would reset the connection, and lose the last ones sent. */
    shutdown(guest->fd, SHUT_RD);
    while (recv(guest->fd, &(char){0}, 1, MSG_DONTWAIT) > 0) {
    }
    close(guest->fd);
    buffer_release(&text);
    atomic_store(&guest->finished, true);
    return NULL;
}

static void reap(struct door *door, bool all)
{
    for (struct guest **link = &door->first, *guest; (guest = *link) != NULL;) {
        if (all || atomic_load(&guest->finished)) {
            pthread_join(guest->thread, NULL);
            *link = guest->next;
            door->count--;
            free(guest);
        } else {
            link = &guest->next;
        }
    }
}

static void on_pause_over(uv_timer_t *timer);

static void on_guest(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct door *door = poll->data;
    reap(door, false);
    int fd = door->count < GUESTS_MAX ? accept4(door->fd, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd < 0) { /* The socket stays readable, as when no descriptor is left. */
        uv_poll_stop(poll);
        uv_timer_start(&door->pause, on_pause_over, PAUSE_MS, 0);
        return;
    }
    struct guest *guest = memory_new(1, sizeof *guest);
    guest->next = door->first;
    guest->door = door;
    guest->pipeline = door->daemon->pipeline;
    guest->fd = guest->stop.fd = fd;
    guest->stop.has_left = stop_peer_has_hung_up;
    if (door->kind == CONTROL_STATUS) {
        stop_request(&guest->stop); /* Which gives it DRAIN_MS. */
    }
    guest->thread = thread_start("candled-guest", serve_guest, guest);
    door->first = guest;
    door->count++;
}

static void on_pause_over(uv_timer_t *timer)
{
    struct door *door = timer->data;
    uv_poll_start(&door->poll, UV_READABLE, on_guest);
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    struct guests *guests = *self = memory_new(1, sizeof *guests);
    for (enum control_kind kind = 0; kind < CONTROL_KINDS; kind++) {
        int fd;
        if (!control_listen(store_path(pipeline_store(daemon->pipeline)), kind, &fd, err)) {
            return false;
        }
        struct door *door = guests->doors[kind] = memory_new(1, sizeof *door);
        *door = (struct door){daemon, kind, fd, .open_handles = 2};
        uv_poll_init(&daemon->loop, &door->poll, fd);
        uv_timer_init(&daemon->loop, &door->pause);
        door->poll.data = door->pause.data = door;
        on_pause_over(&door->pause);
    }
    return true;
}

static void stop(void *self)
{
    struct guests *guests = self;
    for (enum control_kind kind = 0; kind < CONTROL_KINDS && guests->doors[kind] != NULL; kind++) {
        struct door *door = guests->doors[kind];
        control_remove(store_path(pipeline_store(door->daemon->pipeline)), kind);
        uv_poll_stop(&door->poll);
        uv_timer_stop(&door->pause);
        for (struct guest *guest = door->first; guest != NULL; guest = guest->next) {
            stop_request(&guest->stop);
        }
    }
}

static void on_closed(uv_handle_t *handle)
{
    struct door *door = handle->data;
    if (--door->open_handles == 0) {
        close(door->fd);
        free(door);
    }
}

static void destroy(void *self)
{
    struct guests *guests = self;
    for (enum control_kind kind = 0; kind < CONTROL_KINDS && guests->doors[kind] != NULL; kind++) {
        reap(guests->doors[kind], true);
        uv_close((uv_handle_t *)&guests->doors[kind]->poll, on_closed);
        uv_close((uv_handle_t *)&guests->doors[kind]->pause, on_closed);
    }
    free(guests);
}

const struct service service_guests = {.start = start, .stop = stop, .destroy = destroy};
