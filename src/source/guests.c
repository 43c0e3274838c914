#include "source/guests.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/memory.h"
#include "source/control.h"
#include "source/import.h"
#include "system/thread.h"

struct guest {
    struct guest *next;
    struct pipeline *pipeline;
    int fd;
    pthread_t thread;
    struct stop stop;
    atomic_bool finished;
};

struct guests {
    struct pipeline *pipeline;
    struct guest *first;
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
    /* Unasked, a command only ever says that it is stopping, or hangs up. */
    if (!control_send(guest->fd, channel, text, -1, &guest->stop) ||
        control_is_readable(guest->fd, 0)) {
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

static void *serve_guest(void *context)
{
    struct guest *guest = context;
    struct import_client client = {next_file, say, guest, &guest->stop};
    struct buffer text = {0};
    struct config config = {0};
    struct error err;
    int passed_fd;
    if (control_receive(guest->fd, &text, &passed_fd, &guest->stop) == MESSAGE_CONFIG) {
        bool understood =
            config_unpack(buffer_text(&text), &config, &err) && check_backend(guest, &config, &err);
        if (!understood) {
            import_say(&client, CHANNEL_ERROR, "%s", err.text);
        }
        char status = (char)('0' + (understood ? import_run(guest->pipeline, &config, &client)
                                               : status_of_error(&err)));
        control_send(guest->fd, MESSAGE_EXIT, (struct text){&status, 1}, -1, &guest->stop);
    } else if (passed_fd >= 0) {
        close(passed_fd);
    }
    /* Closing over an unread message would reset the connection, and lose the last ones sent. */
    shutdown(guest->fd, SHUT_RD);
    while (recv(guest->fd, &(char){0}, 1, MSG_DONTWAIT) > 0) {
    }
    close(guest->fd);
    config_release(&config);
    buffer_release(&text);
    atomic_store(&guest->finished, true);
    return NULL;
}

static void reap(struct guests *guests, bool all)
{
    for (struct guest **link = &guests->first, *guest; (guest = *link) != NULL;) {
        if (all || atomic_load(&guest->finished)) {
            pthread_join(guest->thread, NULL);
            *link = guest->next;
            free(guest);
        } else {
            link = &guest->next;
        }
    }
}

struct guests *guests_create(struct pipeline *pipeline)
{
    struct guests *guests = memory_new(1, sizeof *guests);
    guests->pipeline = pipeline;
    return guests;
}

void guests_admit(struct guests *guests, int fd)
{
    reap(guests, false);
    struct guest *guest = memory_new(1, sizeof *guest);
    guest->next = guests->first;
    guest->pipeline = guests->pipeline;
    guest->fd = fd;
    guest->thread = thread_start("candled-guest", serve_guest, guest);
    guests->first = guest;
}

void guests_stop(struct guests *guests)
{
    for (struct guest *guest = guests->first; guest != NULL; guest = guest->next) {
        stop_request(&guest->stop);
    }
}

void guests_destroy(struct guests *guests)
{
    reap(guests, true);
    free(guests);
}
