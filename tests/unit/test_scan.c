/* Each backend's scan against the general reader, on valid lines and on mutations of them. */
#include "backends.h"
#include "base/memory.h"
#include "format/read/keyed.h"
#include "format/read/learn_pattern.h"
#include "kernels/cpu/cpu.h"
#include "model/cuts.h"
#include "model/date.h"
#include "model/zone.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define ROUNDS 600
#define LINES_MAX 1500
#define NOW_NS (INT64_C(1800000000) * SECOND_NS)
#define CLOCK_CHANGE_S 1730599200 /* 02:00 on the day that New York's clocks went back in 2024. */

struct trial {
    struct random random;
    struct layout layout;
    struct zone *zone;
    int time_style, decimals;
    int64_t time_s, id;
    bool crlf, mutated;
    uint64_t styles;    /* Bits that choose how each column of JSON or line protocol is written. */
    struct buffer text; /* With SCAN_SLACK_BYTES on each side of the lines. */
    char context[64];
};

static int64_t below(struct trial *trial, int64_t limit)
{
    return random_below(&trial->random, limit);
}

static void place_role(struct trial *trial, enum role role)
{
    struct layout *layout = &trial->layout;
    int column = (int)below(trial, ++layout->fields);
    for (int other = 0; other < ROLE_COUNT; other++) {
        layout->column[other] += layout->column[other] >= column;
    }
    if (role != ROLE_NONE) {
        layout->column[role] = column;
    }
}

static void make_layout(struct trial *trial, enum format format)
{
    static const enum role prices[][2] = {
        {ROLE_PRICE, ROLE_PRICE}, {ROLE_BID, ROLE_ASK}, {ROLE_OPEN, ROLE_CLOSE}};
    struct layout *layout = &trial->layout;
    *layout = layout_default();
    layout->format = format;
    layout->shape = (int)below(trial, 3);
    layout->delimiter = RANDOM_ITEM(&trial->random, ((int[]){',', ',', ';', '\t', '|'}));
    layout->decimal_mark = (int)below(trial, 2);
    text_copy(text_of(trial->mutated ? "3|-1" : ""), layout->missing_id, sizeof layout->missing_id);
    layout->positive = below(trial, 4) == 0;
    text_copy(text_of("ONE"), layout->symbol, sizeof layout->symbol);
    text_copy(text_of(below(trial, 4) == 0 ? "0.0001" : ""), layout->price_scale,
              sizeof layout->price_scale);
    if (layout->shape == SHAPE_RECORD && below(trial, 2) == 0) {
        layout->span = (struct interval){1, UNIT_MINUTE};
        layout->stamped_end = true;
    }
    place_role(trial, ROLE_TIME);
    for (enum role role = prices[layout->shape][0]; role <= prices[layout->shape][1]; role++) {
        place_role(trial, role);
    }
    const enum role optional[] = {ROLE_SYMBOL,
                                  ROLE_SIZE,
                                  ROLE_SIDE + below(trial, 3),
                                  ROLE_ID,
                                  ROLE_NONE,
                                  ROLE_NONE,
                                  format == FORMAT_CSV ? ROLE_NONE : ROLE_WHERE};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (below(trial, 3) > 0) {
            place_role(trial, optional[i]);
        }
    }
    layout->fields_min = layout->fields;
}

static void write_digits(struct trial *trial, int64_t count)
{
    while (count-- > 0) {
        buffer_printf(&trial->text, "%d", (int)below(trial, 10));
    }
}

static void write_fraction(struct trial *trial, int64_t digits)
{
    buffer_printf(&trial->text, "%s", digits > 0 ? "." : "");
    write_digits(trial, digits);
}

/* Styles 0 to 3 are epochs by unit, 4 seconds with a fraction, and the rest ISO by suffix. */
static void write_time(struct trial *trial)
{
    static const char *const suffixes[] = {"Z", "+05:30", "-08:00", ""};
    int style = trial->time_style;
    trial->time_s += below(trial, 5);
    if (style < 5) {
        buffer_printf(&trial->text, "%lld", (long long)trial->time_s);
        (style < 4 ? write_digits : write_fraction)(trial,
                                                    style < 4 ? 3 * style : below(trial, 10));
        return;
    }
    buffer_printf(&trial->text, "%s", date_format_time(trial->time_s, style % 2 ? 'T' : ' ').text);
    write_fraction(trial, trial->decimals < 0 ? below(trial, 10) : trial->decimals);
    buffer_printf(&trial->text, "%s", suffixes[style - 5]);
}

static void write_field(struct trial *trial, enum role role)
{
    static const char *const symbols[] = {
        "A", "BRK.B", "SIXTEEN-BYTES-ID", "SIXTEEN-BYTES-ID2", "BTC-27DEC24-100000-C", "ES H5"};
    static const char *const sides[] = {"buy",  "SELL",  "Buy",  "sell",
                                        "true", "False", "True", "FALSE"};
    if (role == ROLE_TIME) {
        write_time(trial);
    } else if (role == ROLE_SYMBOL) {
        bool is_tag = trial->layout.format == FORMAT_LINE; /* Which cannot hold a space. */
        buffer_printf(&trial->text, "%s",
                      symbols[below(trial, (int64_t)COUNT_OF(symbols) - is_tag)]);
    } else if (role >= ROLE_SIDE && role <= ROLE_BUYER_MAKER) {
        buffer_printf(&trial->text, "%s", sides[4 * (role == ROLE_BUYER_MAKER) + below(trial, 4)]);
    } else if (role == ROLE_ID) {
        trial->id += below(trial, 20) == 0 ? 1 + below(trial, 3) : 1;
        buffer_printf(&trial->text, "%lld", (long long)trial->id);
    } else if (role == ROLE_WHERE) {
        buffer_printf(&trial->text, "trade");
    } else if (role == ROLE_COUNT && trial->layout.format != FORMAT_CSV) {
        static const char *const values[] = {
            "0",    "-7",    "0.25", "-0.5",
            "true", "false", "null", "1234567890123456789012345678901234567890"};
        buffer_printf(&trial->text, "%s", RANDOM_ITEM(&trial->random, values));
    } else if (role == ROLE_COUNT) {
        write_digits(trial, below(trial, 12));
    } else {
        int thousands = role == ROLE_HIGH ? 2 : role == ROLE_OPEN || role == ROLE_CLOSE;
        buffer_printf(&trial->text, "%d", (int)(1 + below(trial, 999)) + 1000 * thousands);
        write_fraction(trial, trial->decimals < 0 ? below(trial, 10) : trial->decimals);
    }
}

static enum role role_in(const struct layout *layout, int column)
{
    enum role role = 0;
    while (role < ROLE_COUNT && layout->column[role] != column) {
        role++;
    }
    return role;
}

static bool has_style(const struct trial *trial, int column, int style)
{
    return (trial->styles >> (4 * column + style) & 1) != 0;
}

enum { STYLE_QUOTED, STYLE_NESTED, STYLE_SPACED, STYLE_LONG_KEY };

static const char *key_prefix(const struct trial *trial, int column)
{
    return has_style(trial, column, STYLE_LONG_KEY) ? "a_key_that_is_longer_than_one_vector_c"
                                                    : "c";
}

/* In line protocol, the symbol is the measurement or a tag, and all else are fields. */
static void name_keys(struct trial *trial)
{
    struct layout *layout = &trial->layout;
    strcpy(layout->wanted[0], "trade");
    for (int column = 0; column < layout->fields; column++) {
        enum role role = role_in(layout, column);
        bool nested = has_style(trial, column, STYLE_NESTED);
        if (layout->format == FORMAT_LINE && role == ROLE_SYMBOL && nested) {
            strcpy(layout->keys[role], KEY_MEASUREMENT);
        } else if (role != ROLE_COUNT) {
            snprintf(layout->keys[role], KEYS_BYTES, "%s%d%s", key_prefix(trial, column), column,
                     nested && layout->format == FORMAT_JSON ? ".0.v" : "");
        }
    }
}

static void write_value(struct trial *trial, int column)
{
    enum role role = role_in(&trial->layout, column);
    bool is_text = role == ROLE_SYMBOL || (role >= ROLE_SIDE && role <= ROLE_BUYER_MAKER) ||
                   role == ROLE_WHERE || (role == ROLE_TIME && trial->time_style >= 5);
    bool quoted = is_text || has_style(trial, column, STYLE_QUOTED);
    buffer_append(&trial->text, "\"", quoted);
    write_field(trial, role);
    buffer_append(&trial->text, "\"", quoted);
}

static void write_json(struct trial *trial)
{
    for (int column = 0; column < trial->layout.fields; column++) {
        bool nested = has_style(trial, column, STYLE_NESTED);
        buffer_printf(&trial->text, "%s\"%s%d\":%s%s", column == 0 ? "{" : ",",
                      key_prefix(trial, column), column,
                      has_style(trial, column, STYLE_SPACED) ? " " : "", nested ? "[{\"v\":" : "");
        write_value(trial, column);
        buffer_printf(&trial->text, "%s", nested ? "}]" : "");
    }
    buffer_printf(&trial->text, "}");
}

static void write_line_protocol(struct trial *trial)
{
    const struct layout *layout = &trial->layout;
    int symbol = layout->column[ROLE_SYMBOL];
    if (symbol < 0 || !has_style(trial, symbol, STYLE_NESTED)) {
        buffer_printf(&trial->text,
                      "trades,%s=", symbol < 0 ? "unused" : layout->keys[ROLE_SYMBOL]);
    }
    write_field(trial, ROLE_SYMBOL);
    for (int column = 0, written = 0; column < layout->fields; column++) {
        if (column != symbol) {
            buffer_printf(&trial->text, "%c%s%d=", written++ == 0 ? ' ' : ',',
                          key_prefix(trial, column), column);
            write_value(trial, column);
            bool typed = role_in(layout, column) != ROLE_COUNT &&
                         has_style(trial, column, STYLE_SPACED) &&
                         is_digit(trial->text.data[trial->text.length - 1]);
            buffer_append(&trial->text, "i", typed);
        }
    }
}

static void write_delimited(struct trial *trial)
{
    for (int column = 0; column < trial->layout.fields; column++) {
        buffer_append(&trial->text, &(char){(char)trial->layout.delimiter}, column > 0);
        write_field(trial, role_in(&trial->layout, column));
    }
}

static void mutate(struct trial *trial, size_t line_start)
{
    static const char *const insertions[] = {"0",        "9",        ".",
                                             "-",        "+",        ",",
                                             ";",        "\t",       "|",
                                             " ",        "\"",       "\r",
                                             "\n",       "e5",       ":",
                                             "T",        "Z",        "/",
                                             "K",        "\xa0",     "\xc2\xa0",
                                             "\x7f",     "\x01",     "nan",
                                             "00000000", "99999999", "9007199254740993",
                                             "\\",       "#",        "=",
                                             "i",        "{",        "}",
                                             "null",     "\\\"",     "\\u0041",
                                             ",\"c0\":1"};
    struct buffer *text = &trial->text;
    size_t at = line_start + (size_t)below(trial, (int64_t)(text->length - line_start) + 1);
    size_t removed = (size_t)below(trial, below(trial, 4) == 0 ? 20 : 2);
    struct buffer rest = {0};
    buffer_append_text(&rest, text_after(buffer_text(text), MIN(at + removed, text->length)));
    text->length = at;
    int64_t kind = below(trial, 10);
    if (kind < 5) {
        buffer_printf(text, "%s", RANDOM_ITEM(&trial->random, insertions));
    } else if (kind < 8) {
        write_digits(trial, 1);
    } else if (kind == 8) {
        buffer_append(text, &(char){(char)below(trial, 256)}, 1);
    }
    buffer_append_text(text, buffer_text(&rest));
    buffer_release(&rest);
}

static struct text make_text(struct trial *trial)
{
    int64_t rarity = RANDOM_ITEM(&trial->random, ((int64_t[]){2, 30, 500}));
    buffer_printf(&trial->text, "%0*d", SCAN_SLACK_BYTES, 1);
    for (int64_t lines = 1 + below(trial, LINES_MAX); lines > 0; lines--) {
        size_t start = trial->text.length;
        enum format format = trial->layout.format;
        (format == FORMAT_JSON   ? write_json
         : format == FORMAT_LINE ? write_line_protocol
                                 : write_delimited)(trial);
        while (trial->mutated && below(trial, rarity) == 0) {
            mutate(trial, start);
        }
        buffer_printf(&trial->text, trial->crlf ? "\r\n" : "\n");
    }
    size_t length = trial->text.length - SCAN_SLACK_BYTES;
    buffer_printf(&trial->text, "%0*d", SCAN_SLACK_BYTES, 1);
    return (struct text){trial->text.data + SCAN_SLACK_BYTES, length};
}

/* An invalid line first, so that JSON goes to the parser and not to the template of the last line.
 */
static bool read_afresh(struct reader *reader, struct text line, struct read_record *out)
{
    reader_read(reader, text_of("?"), out);
    return reader_read(reader, line, out);
}

/* Folds the lines that the scan kept, each of which the reader must accept. */
static void read_kept(struct trial *trial, const struct scan_job *job,
                      const struct scan_result *result, struct partials *out)
{
    struct reader *reader = reader_create();
    reader_begin(reader, &(struct reader_setting){&trial->layout, trial->zone, .now_ns = NOW_NS},
                 &out->symbols);
    size_t handed_back = 0;
    int64_t lines = 0;
    struct text rest = job->text;
    for (struct text line; text_line(&rest, &line); lines++) {
        struct read_record reading;
        int64_t offset = line.data - job->text.data;
        if (handed_back < result->count && result->handed_back[handed_back] == offset) {
            handed_back++;
            continue;
        }
        struct trade_id id = {.number = -1};
        if (!read_afresh(reader, line, &reading) || reading.verdict != VERDICT_ACCEPTED ||
            reading.local_kind != LOCAL_UNIQUE ||
            (job->plan.column[FIELD_ID] >= 0 && !reader_read_id(reader, &reading, &id))) {
            ck_abort_msg("%s: the scan took '%s'", trial->context,
                         text_show(line, (char[256]){0}, 256));
        }
        reading.tick.rank = id.number >= 0 ? rank_of_id(id.number) : job->plan.first_rank + offset;
        cpu_fold_tick(job->grid, &(struct cell){0}, &reading.tick, out);
    }
    ck_assert_msg(handed_back == result->count && lines == result->lines, "%s", trial->context);
    reader_destroy(reader);
}

static const struct market *find_market(const void *market, struct text symbol)
{
    (void)symbol;
    return market;
}

/* Folds every line that the reader accepts, with or without a plan for plain values. */
static void read_all(struct trial *trial, const struct scan_job *job, const struct scan_plan *plan,
                     struct partials *out)
{
    struct reader *reader = reader_create();
    struct market *utc = market_create_utc();
    reader_begin(reader,
                 &(struct reader_setting){&trial->layout, trial->zone, NOW_NS, false, find_market,
                                          utc, plan},
                 &out->symbols);
    struct text rest = job->text;
    for (struct text line; text_line(&rest, &line);) {
        struct read_record reading;
        if ((plan != NULL ? reader_read : read_afresh)(reader, line, &reading) &&
            reading.verdict == VERDICT_ACCEPTED) {
            struct tick *tick = &reading.tick;
            tick->rank = 1 + (line.data - job->text.data);
            bar_add(partials_bar(out, tick->symbol, grid_cell(job->grid, tick->time_ns).key), tick);
        }
    }
    reader_destroy(reader);
    market_destroy(utc);
}

static void compare(const struct trial *trial, struct partials *got, const struct partials *want)
{
    ck_assert_msg(got->count == want->count, "%s: %zu bars for %zu", trial->context, got->count,
                  want->count);
    for (size_t i = 0; i < want->count; i++) {
        const struct bar *bar = &want->items[i].bar;
        uint32_t symbol =
            symbols_intern(&got->symbols, symbols_name(&want->symbols, want->items[i].symbol));
        double scale = (fabs(bar->high) + fabs(bar->low) + fabs(bar->notional)) *
                       (1 + volume_to_double(bar->volume));
        assert_same_bar(partials_bar(got, symbol, want->items[i].cell), bar, scale, trial->context);
    }
}

/* Sets `repeats` if a bar has an id twice. */
static struct ids ids_in(const struct partials *partials, bool *repeats)
{
    struct ids ids = {0};
    for (size_t i = 0; i < partials->run_count; i++) {
        const struct id_run *run = &partials->runs[i];
        const struct partial *partial = &partials->items[run->item];
        uint64_t symbol = ids_key(symbols_name(&partials->symbols, partial->symbol));
        ids_add(&ids, (struct id_range){{symbol, .venue = partial->cell}, run->first, run->last});
    }
    *repeats = ids_settle(&ids);
    return ids;
}

/* A device must decline a text that repeats an id in a bar, and no other. */
static void compare_ids(const struct trial *trial, const struct partials *got,
                        const struct partials *want, bool declined)
{
    bool got_repeats, want_repeats;
    struct ids got_ids = ids_in(got, &got_repeats);
    struct ids want_ids = ids_in(want, &want_repeats);
    int64_t total = ids_total(&got_ids);
    ids_subtract(&got_ids, &want_ids);
    ck_assert_msg(total == ids_total(&want_ids) && got_ids.count == 0 &&
                      got_repeats == want_repeats && (!declined || want_repeats),
                  "%s: other ids", trial->context);
    ids_release(&got_ids);
    ids_release(&want_ids);
}

static bool plan_job(struct trial *trial, struct scan_job *job, struct learned_pattern *learned)
{
    const struct layout *layout = &trial->layout;
    bool with_ids = layout_has(layout, ROLE_ID);
    job->plan = layout_scan_plan(layout);
    job->plan.latest_ns = reader_latest_ns(NOW_NS);
    job->plan.first_rank = 1;
    job->plan.zone = trial->zone->table;
    job->plan.zone_count = (uint32_t)trial->zone->count;
    if (layout->format != FORMAT_CSV) {
        struct reader *reader = reader_create();
        pattern_learn(reader, &(struct reader_setting){layout, trial->zone, NOW_NS}, job->text,
                      with_ids, &job->plan, learned);
        reader_destroy(reader);
    } else if (with_ids) {
        layout_plan_ids(layout, layout->column[ROLE_ID], &job->plan);
    }
    return job->plan.shape != SCAN_NOTHING;
}

static void check_scan(struct trial *trial, struct lane *lane, const struct scan_job *job)
{
    struct partials got = {0};
    struct partials want = {0};
    struct scan_result result = {0};
    struct error err;
    if (!layout_has(&trial->layout, ROLE_SYMBOL)) {
        symbols_intern(&got.symbols, text_of(trial->layout.symbol));
    }
    ck_assert_msg(lane->scan_start(lane, job, &err) &&
                      lane->scan_finish(lane, job, &got, &result, &err),
                  "%s: %s", trial->context, err.text);
    ck_assert_msg(trial->mutated || (!result.declined && result.count == 0),
                  "%s: plain lines were handed back", trial->context);
    bool declined = result.declined;
    if (declined) {
        cpu_scan_lines(job, job->text, &got, &result);
    }
    read_kept(trial, job, &result, &want);
    compare_ids(trial, &got, &want, declined);
    compare(trial, &got, &want);
    partials_release(&got);
    partials_release(&want);
    scan_result_release(&result);
}

static void check_plain_values(struct trial *trial, const struct scan_job *job)
{
    struct partials got = {0};
    struct partials want = {0};
    read_all(trial, job, &job->plan, &got);
    read_all(trial, job, NULL, &want);
    compare(trial, &got, &want);
    partials_release(&got);
    partials_release(&want);
}

static void run_trial(struct trial *trial, enum format format, struct lane *lane,
                      const struct grid *grid)
{
    make_layout(trial, format);
    trial->styles = (uint64_t)below(trial, INT64_C(1) << 48);
    if (format != FORMAT_CSV) {
        name_keys(trial);
    }
    trial->time_style = (int)below(trial, 9);
    trial->decimals = (int)below(trial, 12) - 2;
    trial->time_s = CLOCK_CHANGE_S + (trial->mutated ? -below(trial, 8000) : DAY_S);
    trial->id = RANDOM_ITEM(&trial->random, ((int64_t[]){0, 4000000000, ID_MAX - 3 * LINES_MAX}));
    trial->crlf = below(trial, 3) == 0;
    struct scan_job job = {.grid = grid, .text = make_text(trial)};
    struct learned_pattern learned;
    if (plan_job(trial, &job, &learned)) {
        check_scan(trial, lane, &job);
    } else {
        ck_assert_msg(trial->mutated && format != FORMAT_CSV, "%s: no plan", trial->context);
    }
    check_plain_values(trial, &job);
    buffer_release(&trial->text);
}

static void run_trials(int which, bool mutated)
{
    struct backend backend;
    struct zone *zone;
    struct grid grid = backend_grid(mutated ? 1 : 600, mutated);
    ck_assert(tzdata_load("America/New_York", &zone, &(struct error){0}));
    backend_open(&backend, which);
    for (int round = 0; round < (mutated ? ROUNDS : ROUNDS / 4); round++) {
        struct trial trial = {random_for(round), .zone = zone, .mutated = mutated};
        snprintf(trial.context, sizeof trial.context, "%s, round %d", backend.name, round);
        run_trial(&trial, (enum format[]){FORMAT_CSV, FORMAT_JSON, FORMAT_LINE}[round % 3],
                  backend.lane, &grid);
    }
    backend_close(&backend);
    zone_destroy(zone);
    cuts_release_grid(&grid);
}

START_TEST(plain_lines_of_any_layout_are_all_scanned_as_the_reader_reads_them)
{
    run_trials(_i, false);
}
END_TEST

START_TEST(a_mutated_line_is_read_alike_or_handed_back)
{
    run_trials(_i, true);
}
END_TEST

void add_tests(TCase *tests)
{
    backends_add_test(tests, plain_lines_of_any_layout_are_all_scanned_as_the_reader_reads_them);
    backends_add_test(tests, a_mutated_line_is_read_alike_or_handed_back);
}
