#include "service/tcp/listeners.h"

#include <errno.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/memory.h"
#include "service/handles.h"
#include "service/tcp/connections.h"

#define ACCEPTS_AT_ONCE 64
#define PAUSE_MS 100

/* A connection keeps the settings that it was accepted with, so they must outlast reloads and the
 * listener. */
struct retained_settings {
    struct wire_config config;
    struct address_text name;
    struct retained_settings *older;
};

struct listener {
    int fd;
    uv_poll_t poll;
    uv_timer_t pause;
    struct listener *next;
    struct listeners *all;
    struct address_text configured; /* As configured, so its port may be 0. */
    struct address address;
    char *systemd_name;                   /* NULL if the daemon opened it. */
    const struct wire_config *config;     /* NULL until it has started. */
    const struct source_section *planned; /* Set by listeners_prepare(); NULL if it is to close. */
};

static void on_pause_end(uv_timer_t *timer);

/* Not uv_listen(): with no descriptor left, it drops clients or spins and serves no one. */
static void on_clients(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct listener *listener = poll->data;
    struct daemon *daemon = listener->all->daemon;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            connections_accept(daemon->connections, fd, listener->config);
        } else if (errno == EAGAIN || errno == ECONNABORTED) {
            return;
        } else {
            log_gated(pipeline_log_gate(daemon->pipeline), LEVEL_WARNING,
                      "accept on %s: %s; new clients wait", listener->config->origin,
                      strerrordesc_np(errno));
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, on_pause_end, PAUSE_MS, 0);
            return;
        }
    }
}

static void on_pause_end(uv_timer_t *timer)
{
    struct listener *listener = timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_clients);
}

static struct listener *add(struct listeners *all, int fd, struct error *err)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    *listener = (struct listener){fd, .all = all};
    listener->address = address_of(fd, false);
    listener->configured = address_format(&listener->address);
    int status = uv_poll_init(&all->daemon->loop, &listener->poll, fd);
    if (status != 0) {
        error_set(err, ERROR_NETWORK, "listen on %s: %s", listener->configured.text,
                  uv_strerror(status));
        close(fd);
        free(listener);
        return NULL;
    }
    uv_timer_init(&all->daemon->loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    struct listener **link = &all->first;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    return *link = listener;
}

static bool inherit(struct listeners *all, struct error *err)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(false, &names);
    bool ok = true;
    all->has_inherited = true;
    all->activated = count > 0;
    for (int i = 0; i < count; i++) {
        int fd = SD_LISTEN_FDS_START + i;
        ok = ok && (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) > 0 ||
                    error_set(err, ERROR_CONFIG,
                              "systemd's socket %s needs ListenStream= and Accept=no", names[i]));
        struct listener *listener = ok ? add(all, fd, err) : NULL;
        ok = listener != NULL;
        if (ok) {
            listener->systemd_name = names[i];
        } else {
            free(names[i]);
        }
    }
    free(names);
    return ok;
}

static bool plan_address(struct listeners *all, const struct listen_address *wanted,
                         struct error *err)
{
    struct address_text configured = address_format(&wanted->address);
    struct listener *listener = all->first;
    while (listener != NULL &&
           (listener->planned != NULL || strcmp(listener->configured.text, configured.text) != 0)) {
        listener = listener->next;
    }
    int fd;
    if (listener == NULL &&
        (!address_listen(&wanted->address, &fd, err) || (listener = add(all, fd, err)) == NULL)) {
        return false;
    }
    listener->configured = configured;
    listener->planned = wanted->section;
    return true;
}

/* A socket from systemd belongs to the section that its FileDescriptorName names, else to the
 * section that lists its address, else to the general options. */
static bool plan_inherited(struct listener *listener, const struct setup *setup, struct error *err)
{
    const struct source_section *named = setup_find_section(setup, listener->systemd_name);
    listener->planned = named != NULL               ? named
                        : listener->planned != NULL ? listener->planned
                                                    : setup->sections;
    return access_check_listener(&listener->planned->access, &listener->address, err);
}

bool listeners_prepare(struct listeners *all, const struct setup *setup, struct error *err)
{
    bool ok = all->has_inherited || inherit(all, err);
    for (size_t i = 0; ok && i < setup->address_count; i++) {
        ok = (setup->addresses[i].is_default && all->activated) ||
             plan_address(all, &setup->addresses[i], err);
    }
    for (struct listener *listener = all->first; ok && listener != NULL;
         listener = listener->next) {
        ok = listener->systemd_name == NULL || plan_inherited(listener, setup, err);
    }
    return ok;
}

static void start(struct listener *listener)
{
    struct listeners *all = listener->all;
    const struct source_section *section = listener->planned;
    const struct setup *setup = all->daemon->setup;
    struct retained_settings *retained = memory_new(1, sizeof *retained);
    retained->name = address_format(&listener->address);
    retained->config = (struct wire_config){
        all->daemon->pipeline, &section->options, &setup->rules, &section->access,
        section->name != NULL ? section->name : retained->name.text};
    retained->older = all->retained;
    all->retained = retained;
    pipeline_expect_origin(all->daemon->pipeline, retained->config.origin);
    if (listener->config == NULL) {
        on_pause_end(&listener->pause);
        log_info("listening on %s%s%s", retained->name.text, section->name != NULL ? " for " : "",
                 section->name != NULL ? section->name : "");
    }
    listener->config = &retained->config;
}

static void drop(struct listener **link)
{
    struct listener *listener = *link;
    struct text path = text_of(listener->configured.text);
    *link = listener->next;
    if (listener->systemd_name == NULL && text_skip(&path, "unix:")) {
        unlink(path.data);
    }
    free(listener->systemd_name);
    HANDLES_CLOSE(listener, &listener->poll, &listener->pause);
    close(listener->fd);
}

void listeners_finish_change(struct listeners *all, bool apply)
{
    for (struct listener **link = &all->first, *listener; (listener = *link) != NULL;) {
        if (apply ? listener->planned == NULL : listener->config == NULL) {
            drop(link);
            continue;
        }
        if (apply) {
            start(listener);
        }
        listener->planned = NULL;
        link = &listener->next;
    }
}

void listeners_close(struct listeners *all)
{
    while (all->first != NULL) {
        drop(&all->first);
    }
}

void listeners_release(struct listeners *all)
{
    for (struct retained_settings *retained = all->retained, *older; retained != NULL;
         retained = older) {
        older = retained->older;
        free(retained);
    }
}
