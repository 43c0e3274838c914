#include "cli/daemon/supervisor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <systemd/sd-daemon.h>

#include "base/memory.h"

#define STATUS_MS 5000
#define LOOKS_PER_TIMEOUT 4
#define STUCK_FROM_LOOKS 2
#define STUCK "the writer is stuck, probably in a call to the disk"

struct supervisor {
    uv_timer_t timer;
    struct daemon *daemon;
    bool has_watchdog;
    int64_t pulse;
    int missed;
};

static void tell_status(const struct daemon *daemon)
{
    const struct engine *engine = pipeline_engine(daemon->pipeline);
    struct stats stats = pipeline_stats(daemon->pipeline);
    struct counts counts = {0};
    char failure[256];
    for (size_t i = 0; i < stats.tally_count; i++) {
        counts_add(&counts, &stats.tallies[i].counts);
    }
    if (stats.failing) {
        sd_notifyf(0, "STATUS=Not storing: %s",
                   text_show(text_of(stats.failure.text), failure, sizeof failure));
    } else {
        sd_notifyf(0, "STATUS=On %s (%s)%s: %" PRId64 " ticks accepted, %" PRId64 " rejected",
                   engine_backend(engine), engine_detail(engine),
                   engine_has_given_up(engine) ? ", fallen back to the CPU" : "",
                   counts.of[VERDICT_ACCEPTED], counts.of[VERDICT_REJECTED]);
    }
    stats_release(&stats);
}

static void on_timer(uv_timer_t *timer)
{
    struct supervisor *supervisor = timer->data;
    bool alive = pipeline_is_alive(supervisor->daemon->pipeline, &supervisor->pulse);
    supervisor->missed = alive ? 0 : supervisor->missed + 1;
    if (supervisor->has_watchdog && alive) {
        sd_notify(0, "WATCHDOG=1");
    } else if (supervisor->missed == STUCK_FROM_LOOKS) {
        log_error(STUCK);
    }
    if (supervisor->missed >= STUCK_FROM_LOOKS) {
        sd_notify(0, "STATUS=Not storing: " STUCK);
    } else {
        tell_status(supervisor->daemon);
    }
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)err;
    struct supervisor *supervisor = memory_new(1, sizeof *supervisor);
    uint64_t timeout_us = 0;
    supervisor->daemon = daemon;
    supervisor->has_watchdog = sd_watchdog_enabled(false, &timeout_us) > 0;
    uint64_t period_ms = supervisor->has_watchdog
                             ? MIN(timeout_us / 1000 / LOOKS_PER_TIMEOUT, STATUS_MS)
                             : STATUS_MS;
    uv_timer_init(&daemon->loop, &supervisor->timer);
    supervisor->timer.data = supervisor;
    uv_timer_start(&supervisor->timer, on_timer, 0, MAX(period_ms, 1));
    *self = supervisor;
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void destroy(void *self)
{
    struct supervisor *supervisor = self;
    uv_close((uv_handle_t *)&supervisor->timer, on_closed);
}

const struct service service_supervisor = {.start = start, .destroy = destroy};
