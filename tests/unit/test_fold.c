/* The fold rule. */
#include "model/fold.h"
#include "support.h"

static struct tick trade(int64_t time_ns, int64_t rank, double price, uint64_t billionths)
{
    return (struct tick){time_ns, rank, price, price, price, price, .size = {billionths, 0}};
}

static struct bar bar_of(const struct tick *ticks, size_t count)
{
    struct bar bar;
    bar_clear(&bar);
    for (size_t i = 0; i < count; i++) {
        bar_add(&bar, &ticks[i]);
    }
    return bar;
}

START_TEST(open_and_close_follow_event_time_not_arrival)
{
    struct tick ticks[] = {trade(20, 1, 2, 0), trade(30, 2, 3, 0), trade(-10, 3, 1, 0),
                           trade(25, 4, 9, 0)};
    struct bar bar = bar_of(ticks, 4);
    ck_assert(bar.open == 1 && bar.high == 9 && bar.low == 1 && bar.close == 3);
    ck_assert(bar.first_ns == -10 && bar.last_ns == 30 && bar.count == 4);
}
END_TEST

START_TEST(among_equal_times_the_first_to_arrive_opens_and_the_last_closes)
{
    struct tick ticks[] = {trade(5, 2, 20, 0), trade(5, 3, 30, 0), trade(5, 1, 10, 0)};
    struct bar bar = bar_of(ticks, 3);
    ck_assert(bar.open == 10 && bar.close == 30);
}
END_TEST

START_TEST(volume_carries_past_64_bits)
{
    struct tick ticks[] = {trade(1, 1, 1, UINT64_MAX), trade(2, 2, 1, 2)};
    struct bar bar = bar_of(ticks, 2);
    ck_assert(bar.volume.low == 1 && bar.volume.high == 1);
}
END_TEST

START_TEST(a_record_is_weighed_at_its_typical_price)
{
    struct tick record = {1, 1, 10, 14, 8, 11, .size = {2 * BILLION, 0}};
    ck_assert(bar_of(&record, 1).notional == 22);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, open_and_close_follow_event_time_not_arrival);
    tcase_add_test(tests, among_equal_times_the_first_to_arrive_opens_and_the_last_closes);
    tcase_add_test(tests, volume_carries_past_64_bits);
    tcase_add_test(tests, a_record_is_weighed_at_its_typical_price);
}
