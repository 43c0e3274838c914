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

void add_tests(TCase *tests)
{
    tcase_add_test(tests, uniting_and_subtracting_agree_with_a_table_of_flags);
}
