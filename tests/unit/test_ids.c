#include "model/ids.h"
#include "support.h"

#define ROUNDS 300
#define KEYS 4 /* Two symbols on two days. */
#define SPAN 64

/* The same set, the slow and obvious way. */
struct model {
    bool has[KEYS][SPAN];
    bool repeated;
};

static struct id_range range_of(int key, int64_t first, int64_t last)
{
    return (struct id_range){{(uint64_t)key / 2, key % 2}, first, last};
}

static void fill(struct random *random, struct ids *ids, struct model *model)
{
    for (int64_t count = random_below(random, 30); count > 0; count--) {
        int key = (int)random_below(random, KEYS);
        int64_t first = random_below(random, SPAN - 8);
        int64_t last = first + random_below(random, random_below(random, 2) == 0 ? 1 : 8);
        ids_add(ids, range_of(key, first, last));
        for (int64_t id = first; id <= last; id++) {
            model->repeated |= model->has[key][id];
            model->has[key][id] = true;
        }
    }
    ck_assert(ids_settle(ids) == model->repeated);
}

static void assert_holds(const struct ids *ids, const struct model *model)
{
    size_t ranges = 0;
    for (int key = 0; key < KEYS; key++) {
        for (int id = 0; id < SPAN; id++) {
            ck_assert((ids_find(ids, range_of(key, id, id).scope, id) != SIZE_MAX) ==
                      model->has[key][id]);
            ranges += model->has[key][id] && (id == 0 || !model->has[key][id - 1]);
        }
    }
    ck_assert_uint_eq(ids->count, ranges);
    ck_assert_uint_eq(ids_of_symbol(ids, 0).count + ids_of_symbol(ids, 1).count, ranges);
}

START_TEST(uniting_and_subtracting_agree_with_a_table_of_flags)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct random random = random_for(round);
        struct ids a = {0}, b = {0};
        struct model in_a = {0}, in_b = {0};
        bool unites = round % 2 == 0;
        bool meet = false;
        fill(&random, &a, &in_a);
        fill(&random, &b, &in_b);
        for (int key = 0; key < KEYS; key++) {
            for (int id = 0; id < SPAN; id++) {
                bool *has = &in_a.has[key][id];
                meet |= *has && in_b.has[key][id];
                *has = unites ? *has || in_b.has[key][id] : *has && !in_b.has[key][id];
            }
        }
        ck_assert(ids_meet(&a, &b) == meet);
        if (unites) {
            ids_unite(&a, &b);
        } else {
            ck_assert(ids_subtract(&a, &b) == meet);
        }
        assert_holds(&a, &in_a);
        ids_release(&a);
        ids_release(&b);
    }
}
END_TEST

START_TEST(the_lowest_and_highest_ids_do_not_wrap)
{
    struct ids ids = {0};
    ids_add(&ids, range_of(0, ID_MAX, ID_MAX));
    ids_add(&ids, range_of(0, ID_MIN, ID_MIN));
    ids_add(&ids, range_of(0, ID_MAX - 2, ID_MAX - 1));
    ck_assert(!ids_settle(&ids) && ids.count == 2 && ids_total(&ids) == 4);
    struct id_range highest = range_of(0, ID_MAX, ID_MAX);
    ck_assert(ids_subtract(&ids, &(struct ids){&highest, 1}));
    ck_assert(ids.count == 2 && ids.items[1].last == ID_MAX - 1);
    ids_release(&ids);
}
END_TEST

START_TEST(equal_ids_of_two_venues_are_two_trades)
{
    struct id_range a = {{.venue = 7}, 1, 5};
    struct id_range b = {{.venue = 8}, 1, 5};
    ck_assert(!ids_may_meet(&(struct ids){&a, 1}, &(struct ids){&b, 1}));
}
END_TEST

START_TEST(ids_without_a_venue_may_meet_those_of_any_venue_on_their_day)
{
    struct id_range unknown = {{.venue = 0}, 1, 5};
    struct id_range same_day = {{.venue = 8}, 1, 5};
    struct id_range next_day = {{.day = 1, .venue = 8}, 1, 5};
    ck_assert(ids_may_meet(&(struct ids){&unknown, 1}, &(struct ids){&same_day, 1}));
    ck_assert(ids_may_meet(&(struct ids){&same_day, 1}, &(struct ids){&unknown, 1}));
    ck_assert(!ids_may_meet(&(struct ids){&unknown, 1}, &(struct ids){&next_day, 1}));
}
END_TEST

START_TEST(a_day_gives_its_own_ranges_of_every_venue)
{
    struct ids ids = {0};
    ids_add(&ids, (struct id_range){{1, -1, .venue = 8}, 1, 2});
    ids_add(&ids, (struct id_range){{1, 0}, 1, 100});
    ids_add(&ids, (struct id_range){{2, -1}, 1, 100});
    ids_add(&ids, (struct id_range){{1, -1, .venue = 7}, 1, 3});
    ids_settle(&ids);
    struct ids day = ids_of_day(&ids, 1, -1);
    ck_assert(day.count == 2 && ids_total(&day) == 5);
    ck_assert_uint_eq(ids_of_day(&ids, 2, 0).count, 0);
    ids_release(&ids);
}
END_TEST

START_TEST(a_text_id_never_equals_a_number)
{
    struct random random = random_for(0);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t bytes = random_below(&random, INT64_MAX);
        int64_t id = id_of_text((struct text){(const char *)&bytes, sizeof bytes});
        ck_assert(id < 0 && id >= ID_MIN);
    }
}
END_TEST

START_TEST(only_two_known_kinds_disagree)
{
    enum id_kind trade = id_kind_parse(text_of("trade"));
    ck_assert(!id_kinds_agree(trade, id_kind_parse(text_of("aggTrade"))));
    ck_assert(id_kinds_agree(trade, trade) &&
              id_kinds_agree(trade, id_kind_parse(text_of("match"))));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, uniting_and_subtracting_agree_with_a_table_of_flags);
    tcase_add_test(tests, the_lowest_and_highest_ids_do_not_wrap);
    tcase_add_test(tests, equal_ids_of_two_venues_are_two_trades);
    tcase_add_test(tests, ids_without_a_venue_may_meet_those_of_any_venue_on_their_day);
    tcase_add_test(tests, a_day_gives_its_own_ranges_of_every_venue);
    tcase_add_test(tests, a_text_id_never_equals_a_number);
    tcase_add_test(tests, only_two_known_kinds_disagree);
}
