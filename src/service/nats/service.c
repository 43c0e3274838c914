/* Gives each [source] that names a broker its tap. */
#include <stdlib.h>

#include "base/memory.h"
#include "service/nats/broker.h"
#include "service/nats/link.h"
#include "service/nats/source.h"

struct taps {
    struct daemon *daemon;
    struct claims claims;
    struct tap **items;
    size_t count, capacity;
};

static bool check(const struct setup *setup, struct error *err)
{
    for (size_t i = 1; i < setup->origin_count; i++) {
        const struct origin *origin = &setup->origins[i];
        if (broker_is_named(&origin->options) && !link_check(&origin->options, true, err)) {
            return error_wrap(err, "[source %s]", origin->name);
        }
    }
    return true;
}

static bool has_tap(const struct taps *taps, const char *name)
{
    for (size_t i = 0; i < taps->count; i++) {
        if (strcmp(tap_name(taps->items[i]), name) == 0) {
            return true;
        }
    }
    return false;
}

static void add_taps(void *self)
{
    struct taps *taps = self;
    const struct setup *setup = taps->daemon->setup;
    for (size_t i = 1; i < setup->origin_count; i++) {
        const struct origin *origin = &setup->origins[i];
        if (broker_is_named(&origin->options) && !has_tap(taps, origin->name)) {
            RESERVE(taps->items, taps->capacity, taps->count + 1);
            taps->items[taps->count++] = tap_create(taps->daemon, &taps->claims, origin->name);
        }
    }
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)err;
    struct taps *taps = *self = memory_new(1, sizeof *taps);
    taps->daemon = daemon;
    pthread_mutex_init(&taps->claims.mutex, NULL);
    add_taps(taps);
    return true;
}

static void destroy(void *self)
{
    struct taps *taps = self;
    for (size_t i = 0; i < taps->count; i++) {
        tap_destroy(taps->items[i]);
    }
    if (taps->count > 0) {
        link_shut_down();
    }
    pthread_mutex_destroy(&taps->claims.mutex);
    free(taps->items);
    free(taps);
}

const struct service service_broker = {check, start, .reload = add_taps, .destroy = destroy};
