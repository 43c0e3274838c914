#include "base/clock.h"

#include "base/rule.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct timespec clock_timespec(int64_t time_ns)
{
    return (struct timespec){time_ns / SECOND_NS, time_ns % SECOND_NS};
}

void clock_sleep(int64_t duration_ns)
{
    struct timespec duration = clock_timespec(duration_ns);
    nanosleep(&duration, NULL);
}

void clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t steady_ns)
{
    struct timespec deadline = clock_timespec(steady_ns);
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}
