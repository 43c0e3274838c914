/* Reports the daemon's status to systemd, and pings its watchdog as long as both the loop and the
 * writer make progress. */
#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "base/memory.h"
#include "service/daemon.h"
#include "service/handles.h"

#define STATUS_MS 5000
#define CHECKS_PER_TIMEOUT 4
#define STUCK_AFTER_CHECKS 2
#define STUCK "the writer is stuck, probably in a call to the disk"

struct systemd_notifier {
    uv_timer_t timer;
    struct daemon *daemon;
    bool has_watchdog;
    int64_t progress;
    int missed;
};

static void report_status(const struct daemon *daemon)
{
    const struct engine *engine = pipeline_engine(daemon->pipeline);
    struct stats stats = pipeline_stats(daemon->pipeline);
    struct counts counts = {0};
    char failure[256];
    for (size_t i = 0; i < stats.source_count; i++) {
        counts_add(&counts, &stats.sources[i].counts);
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
    struct systemd_notifier *notifier = timer->data;
    bool alive = pipeline_is_alive(notifier->daemon->pipeline, &notifier->progress);
    notifier->missed = alive ? 0 : notifier->missed + 1;
    if (notifier->has_watchdog && alive) {
        sd_notify(0, "WATCHDOG=1");
    } else if (notifier->missed == STUCK_AFTER_CHECKS) {
        log_error(STUCK);
    }
    if (notifier->missed >= STUCK_AFTER_CHECKS) {
        sd_notify(0, "STATUS=Not storing: " STUCK);
    } else {
        report_status(notifier->daemon);
    }
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)err;
    struct systemd_notifier *notifier = memory_new(1, sizeof *notifier);
    uint64_t timeout_us = 0;
    notifier->daemon = daemon;
    notifier->has_watchdog = sd_watchdog_enabled(false, &timeout_us) > 0;
    uint64_t period_ms =
        notifier->has_watchdog ? MIN(timeout_us / 1000 / CHECKS_PER_TIMEOUT, STATUS_MS) : STATUS_MS;
    uv_timer_init(&daemon->loop, &notifier->timer);
    notifier->timer.data = notifier;
    uv_timer_start(&notifier->timer, on_timer, 0, MAX(period_ms, 1));
    *self = notifier;
    return true;
}

static void destroy(void *self)
{
    struct systemd_notifier *notifier = self;
    HANDLES_CLOSE(notifier, &notifier->timer);
}

const struct service service_systemd = {.start = start, .destroy = destroy};
