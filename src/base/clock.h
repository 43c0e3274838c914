/* The wall clock and the monotonic (steady) clock. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND_NS INT64_C(1000000)

int64_t clock_wall_ns(void);
int64_t clock_steady_ns(void);
struct timespec clock_timespec(int64_t time_ns);
void clock_sleep(int64_t duration_ns);

/* pthread_cond_wait() with a deadline on the steady clock. */
void clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t steady_ns);
