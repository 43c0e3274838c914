/* Puts a setup in force, at the start and on SIGHUP. What may block runs beside the loop, and a
 * setup that fails any step leaves the old one as it was. */
#pragma once

#include "service/tcp/listeners.h"

struct reloader;

struct reloader_terms {
    struct daemon *daemon;
    struct listeners *listeners;
    const struct options *flags;
    bool (*read_setup)(const struct options *flags, struct setup **out, struct error *err);
    void (*on_reloaded)(void *context);
    void *context;
};

/* For the daemon's first setup. It blocks. */
MUST_USE bool reload_first(struct daemon *daemon, struct listeners *listeners, struct error *err);

struct reloader *reloader_create(const struct reloader_terms *terms);

/* If one is under way, another follows it. It holds the daemon meanwhile. */
void reloader_request(struct reloader *reloader);

/* None may be under way. It is freed once its handle has closed. */
void reloader_close(struct reloader *reloader);
