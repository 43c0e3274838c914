/* The bytes in which ticks are kept. */
#include <stdio.h>

#include "model/segment.h"
#include "support.h"

static double random_price(struct random *random, int style)
{
    static const double odd[] = {0.0, -0.0, 1e-300, 9e279, -37.63, 0.1 + 0.2, 1.0 / 3, 5e-324};
    double cents = (double)random_below(random, 100000) / 100;
    return style == 0 ? cents : style == 1 ? (cents + 97000.01) / 2 : RANDOM_ITEM(random, odd);
}

static void add_random_tick(struct random *random, int style, struct tick_list *list)
{
    static const char *const venues[] = {"", "N", "XNAS"};
    double price = random_price(random, style);
    int64_t time_ns = style == 2 ? random_below(random, INT64_MAX) - INT64_MAX / 2
                                 : (1736121600000 + random_below(random, 1000)) * 1000000;
    uint64_t units = (uint64_t)random_below(random, style == 2 ? INT64_MAX : 100);
    struct tick tick = {time_ns, random_below(random, 4) == 0 ? rank_reversed(1) : 1,
                        .close = price,
                        volume_of(units, style == 0 ? 0 : (uint64_t)random_below(random, BILLION)),
                        .side = (uint32_t)random_below(random, 3)};
    struct kept_tick *kept = tick_list_keep(list, &tick, (uint32_t)list->count);
    kept->id_status = style == 0 ? ID_ABSENT : (uint8_t)random_below(random, 3);
    if (kept->id_status == ID_ABSENT) {
        return;
    }
    int64_t venue = random_below(random, 3);
    kept->numbering = tick_list_add_numbering(
        list, (struct numbering){venue << 60, ID_KIND_TRADE, text_of(venues[venue]), text_of("7")});
    kept->id = random_below(random, ID_MAX);
    if (random_below(random, 3) == 0) {
        char text[32];
        snprintf(text, sizeof text, "id-%lx", (unsigned long)kept->id);
        kept->id = id_of_text(text_of(text));
        kept->id_text = tick_list_add_id_text(list, text_of(text));
    } else if (kept->id_status == ID_CHECKED) {
        kept->tie_order = TIE_BY_ID;
    }
}

static bool are_same(const struct tick_list *a, const struct tick_list *b, size_t i)
{
    const struct kept_tick *x = &a->items[i], *y = &b->items[i];
    return x->time_ns == y->time_ns && x->price == y->price &&
           signbit(x->price) == signbit(y->price) && x->size.low == y->size.low &&
           x->size.high == y->size.high && x->side == y->side && x->tie_order == y->tie_order &&
           x->id_status == y->id_status && x->id == y->id &&
           (x->id >= 0 ||
            text_equal(tick_list_id_text(a, x->id_text), tick_list_id_text(b, y->id_text))) &&
           (x->id_status == ID_ABSENT || text_equal(symbols_name(&a->numberings, x->numbering),
                                                    symbols_name(&b->numberings, y->numbering)));
}

START_TEST(every_bit_of_a_tick_comes_back)
{
    static const size_t counts[] = {1, 2, 100, SEGMENT_TICKS_MAX, 2 * SEGMENT_TICKS_MAX + 1};
    struct random random = random_for(_i);
    struct segment_coder *coder = segment_coder_create();
    struct tick_list ticks = {0}, decoded = {0};
    struct buffer bytes = {0};
    while (ticks.count < counts[_i / 3]) {
        add_random_tick(&random, _i % 3, &ticks);
    }
    segments_encode(coder, &ticks, NULL, ticks.count, &bytes);
    ck_assert(segments_decode(coder, buffer_text(&bytes), &decoded));
    ck_assert_uint_eq(decoded.count, ticks.count);
    for (size_t i = 0; i < ticks.count; i++) {
        ck_assert_msg(are_same(&ticks, &decoded, i), "tick %zu differs", i);
    }
    tick_list_release(&ticks);
    tick_list_release(&decoded);
    buffer_release(&bytes);
    segment_coder_destroy(coder);
}
END_TEST

START_TEST(cut_bytes_are_refused_and_changed_ones_stay_within_bounds)
{
    struct random random = random_for(_i);
    struct segment_coder *coder = segment_coder_create();
    struct tick_list ticks = {0};
    struct buffer bytes = {0};
    while (ticks.count < 20) {
        add_random_tick(&random, _i, &ticks);
    }
    segments_encode(coder, &ticks, NULL, ticks.count, &bytes);
    for (size_t at = 1; at < bytes.length; at++) {
        tick_list_clear(&ticks);
        ck_assert(!segments_decode(coder, (struct text){bytes.data, at}, &ticks));
        char was = bytes.data[at];
        bytes.data[at] = (char)random_below(&random, 256);
        ck_assert(!segments_decode(coder, buffer_text(&bytes), &ticks) || ticks.count >= 20);
        bytes.data[at] = was;
    }
    tick_list_release(&ticks);
    buffer_release(&bytes);
    segment_coder_destroy(coder);
}
END_TEST

/* Databases hold these bytes, so they must be read in the same way for ever. */
START_TEST(the_stored_form_of_two_ticks_is_fixed)
{
    static const char stored[] = "\x02\xd0\x0f\x64\x0d" /* 2 ticks, from 1000 to 1100 ns. */
                                 "\x01\x07"             /* 1 decimal; time, price and size. */
                                 "\x02\x00\x02"         /* 10^2 times 0 and +1. */
                                 "\x00\xd2\x01\x01"     /* 105 and -1. */
                                 "\x09\x06\x08\x00";    /* 10^9 times 3 and 4. No numberings. */
    struct segment_coder *coder = segment_coder_create();
    struct tick_list ticks = {0};
    struct buffer bytes = {0};
    tick_list_keep(&ticks, &(struct tick){1000, 1, .close = 10.5, volume_of(3, 0)}, 0);
    tick_list_keep(&ticks, &(struct tick){1100, 2, .close = 10.4, volume_of(4, 0)}, 1);
    segments_encode(coder, &ticks, NULL, ticks.count, &bytes);
    ck_assert_uint_eq(bytes.length, sizeof stored - 1);
    ck_assert_mem_eq(bytes.data, stored, bytes.length);
    tick_list_release(&ticks);
    buffer_release(&bytes);
    segment_coder_destroy(coder);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_bit_of_a_tick_comes_back, 0, 15);
    tcase_add_loop_test(tests, cut_bytes_are_refused_and_changed_ones_stay_within_bounds, 0, 3);
    tcase_add_test(tests, the_stored_form_of_two_ticks_is_fixed);
}
