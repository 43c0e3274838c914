/* Stands in for this folder in a build without libnats. */
#include "service/daemon.h"
#include "service/nats/broker.h"

bool broker_refuse(struct error *err)
{
    return error_set(err, ERROR_RESOURCE,
                     "this candled was built without JetStream: install libnats-dev, and build it "
                     "with -Dnats=enabled");
}

static bool check(const struct setup *setup, struct error *err)
{
    for (size_t i = 1; i < setup->section_count; i++) {
        if (broker_is_named(&setup->sections[i].options)) {
            broker_refuse(err);
            return error_wrap(err, "[source %s]", setup->sections[i].name);
        }
    }
    return true;
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)daemon, (void)self, (void)err;
    return true;
}

const struct service service_broker = {.check = check, .start = start};
