#include "service/view/follower.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/fingerprint.h"
#include "service/view/range.h"

#define READ_BARS_MAX (2 * (size_t)FOLLOWED_BARS)
#define GRACE_NS (SECOND_NS / 4) /* For a bar's last ticks, which are still on their way. */
#define FAR_S (INT64_MAX / SECOND_NS - 400 * DAY_S)

struct known_bar {
    struct period period;
    uint64_t hash;
    bool closed;
};

struct follower_pass {
    struct follower *follower;
    struct query *query;
    int64_t now_ns;
    struct bar_changes *result;
    struct page page;
    int64_t newest_s; /* The start of the series' last bar. */
};

const char *bar_state_name(enum bar_state state)
{
    static const char *const names[] = {"open", "closed", "revised", "removed"};
    return names[state];
}

void follower_release(struct follower *follower)
{
    free(follower->known);
    *follower = (struct follower){0};
}

void bar_changes_release(struct bar_changes *result)
{
    free(result->changes);
    *result = (struct bar_changes){0};
}

static void add_change(struct bar_changes *result, enum bar_state state, const struct row *row)
{
    RESERVE(result->changes, result->capacity, result->count + 1);
    result->changes[result->count++] = (struct bar_change){state, *row};
}

/* Hashes every field that readers see. */
static uint64_t hash_row(const struct row *row)
{
    uint64_t hash = (uint64_t)row->period.end_s;
    FOR_EACH_BAR_FIELD (field) {
        if (field->name != NULL && field->type != BAR_DERIVED) {
            struct text value = {(const char *)&row->bar + field->offset,
                                 field->type == BAR_VOLUME ? sizeof(struct volume)
                                                           : sizeof(int64_t)};
            hash = hash * 31 + fingerprint_hash(value);
        }
    }
    return hash;
}

static int64_t closing_ns(struct period period, int64_t grace_ns)
{
    return period.end_s > FAR_S ? INT64_MAX : period.end_s * SECOND_NS + grace_ns;
}

/* The grace period ends once a later bar has begun, so that bars close and open in order. */
static struct known_bar summarize_row(const struct follower_pass *pass, const struct row *row)
{
    int64_t grace_ns = row->period.start_s < pass->newest_s ? 0 : GRACE_NS;
    return (struct known_bar){row->period, hash_row(row),
                              closing_ns(row->period, grace_ns) <= pass->now_ns};
}

static void remember(struct follower *follower, struct known_bar bar)
{
    RESERVE(follower->known, follower->capacity, follower->count + 1);
    follower->known[follower->count++] = bar;
}

static void forget_oldest(struct follower *follower)
{
    if (follower->count > FOLLOWED_BARS) {
        memmove(follower->known, follower->known + follower->count - FOLLOWED_BARS,
                FOLLOWED_BARS * sizeof *follower->known);
        follower->count = FOLLOWED_BARS;
        follower->floor_s = follower->known[0].period.start_s;
    }
}

static bool read_page(struct follower_pass *pass, bool newest, int64_t from_s, int64_t to_s,
                      struct error *err)
{
    struct bars_wanted wanted = {pass->follower->interval, from_s, to_s};
    struct page *page = &pass->page;
    page->count = 0;
    page->more = false;
    if (pass->result->market != NULL && from_s < to_s &&
        !(newest ? query_newest : query_oldest)(pass->query, &wanted, page, err)) {
        return false;
    }
    if (page->count > 0) {
        pass->newest_s = MAX(pass->newest_s, page->rows[page->count - 1].period.start_s);
    }
    return true;
}

static void widen_stale(struct bar_changes *result, int64_t from_s, int64_t to_s)
{
    result->stale_from_s = MIN(result->stale_from_s, from_s);
    result->stale_to_s = MAX(result->stale_to_s, to_s);
}

static bool take_snapshot(struct follower_pass *pass, struct error *err)
{
    struct follower *follower = pass->follower;
    struct bar_changes *result = pass->result;
    const struct page *page = &pass->page;
    int64_t resume_s = follower->floor_s;
    pass->page.limit = resume_s == NO_RESUME ? FOLLOWED_BARS : READ_BARS_MAX;
    if (!read_page(pass, true, INT64_MIN, INT64_MAX, err)) {
        return false;
    }
    follower->floor_s = page->more ? page->next_s : INT64_MIN;
    follower->count = 0;
    follower->begun = result->is_snapshot = true;
    result->from_s = follower->floor_s;
    if (resume_s < follower->floor_s) {
        widen_stale(result, resume_s, follower->floor_s);
    }
    for (size_t i = 0; i < page->count; i++) {
        const struct row *row = &page->rows[i];
        struct known_bar bar = summarize_row(pass, row);
        remember(follower, bar);
        if (row->period.start_s >= resume_s || page->count - i <= follower->first_bars) {
            result->from_s =
                result->count == 0 && i > 0 ? MIN(row->period.start_s, resume_s) : result->from_s;
            add_change(result, bar.closed ? BAR_CLOSED : BAR_OPEN, row);
        }
    }
    forget_oldest(follower);
    result->resume_s = follower->floor_s;
    return true;
}

/* `old` is NULL for a bar that was not there. */
static void compare_row(struct follower_pass *pass, const struct row *row,
                        const struct known_bar *old, bool is_behind)
{
    struct known_bar bar = summarize_row(pass, row);
    bool was_closed = old != NULL ? old->closed : is_behind && bar.closed;
    bar.closed |= was_closed;
    if (old == NULL || old->hash != bar.hash || old->closed != bar.closed) {
        add_change(pass->result,
                   was_closed   ? BAR_REVISED
                   : bar.closed ? BAR_CLOSED
                                : BAR_OPEN,
                   row);
    }
    remember(pass->follower, bar);
}

/* Handles a known bar that is not in the page: it was removed, unless it is outside the range that
 * was read. */
static void handle_absent(struct follower_pass *pass, const struct known_bar *bar, int64_t from_s,
                          int64_t to_s)
{
    if (bar->period.start_s < from_s || bar->period.start_s >= to_s) {
        remember(pass->follower, *bar);
        return;
    }
    struct bar gone = {.open = NAN, .high = NAN, .low = NAN, .close = NAN};
    add_change(pass->result, BAR_REMOVED, &(struct row){bar->period, gone});
}

/* The page holds the bars that start in [from_s, to_s). */
static void compare(struct follower_pass *pass, int64_t from_s, int64_t to_s)
{
    struct follower *follower = pass->follower;
    struct known_bar *old = follower->known;
    size_t count = follower->count;
    size_t at = 0;
    follower->known = NULL;
    follower->count = follower->capacity = 0;
    RESERVE(follower->known, follower->capacity, count + pass->page.count + 1);
    for (size_t i = 0; i < pass->page.count; i++) {
        const struct row *row = &pass->page.rows[i];
        while (at < count && old[at].period.start_s < row->period.start_s) {
            handle_absent(pass, &old[at++], from_s, to_s);
        }
        bool is_known = at < count && old[at].period.start_s == row->period.start_s;
        compare_row(pass, row, is_known ? &old[at] : NULL, at < count);
        at += is_known;
    }
    while (at < count) {
        handle_absent(pass, &old[at++], from_s, to_s);
    }
    free(old);
    forget_oldest(follower);
}

/* Bars before `floor_s` are not remembered. A change within one such bar is reported as a revision,
 * and any wider change as a stale range. */
static bool check_below_floor(struct follower_pass *pass, int64_t from_s, int64_t to_s,
                              struct error *err)
{
    const struct page *page = &pass->page;
    pass->page.limit = 1;
    if (!read_page(pass, false, from_s, to_s, err)) {
        return false;
    }
    if (page->count == 1 && page->rows->period.start_s == from_s &&
        page->rows->period.end_s >= to_s) {
        add_change(pass->result, BAR_REVISED, page->rows);
    } else {
        widen_stale(pass->result, from_s, to_s);
    }
    return true;
}

static int64_t first_start_s(const struct follower_pass *pass, int64_t time_ns)
{
    const struct market *market = pass->result->market;
    int64_t time_s = floor_div(time_ns, SECOND_NS);
    if (market == NULL || llabs(time_s) > FAR_S) {
        return time_s < 0 || market == NULL ? INT64_MIN : time_s;
    }
    struct period session = {0};
    bool is_closing_print = market_locate(market, time_ns, &session) && time_s == session.end_s;
    return range_start_of_bar(market, pass->follower->interval, time_s - is_closing_print);
}

static bool find_changes(struct follower_pass *pass, struct time_range changed, struct error *err)
{
    struct follower *follower = pass->follower;
    bool any = changed.from_ns <= changed.to_ns;
    int64_t from_s = any ? first_start_s(pass, changed.from_ns) : INT64_MAX;
    int64_t to_s = any ? floor_div(changed.to_ns, SECOND_NS) + 1 : INT64_MIN;
    if (from_s < follower->floor_s &&
        !check_below_floor(pass, from_s, MIN(to_s, follower->floor_s), err)) {
        return false;
    }
    for (size_t i = 0; i < follower->count; i++) {
        const struct known_bar *bar = &follower->known[i];
        pass->newest_s = MAX(pass->newest_s, bar->period.start_s);
        if (!bar->closed && closing_ns(bar->period, 0) <= pass->now_ns) {
            from_s = MIN(from_s, bar->period.start_s);
            to_s = MAX(to_s, bar->period.end_s);
        }
    }
    from_s = MAX(from_s, follower->floor_s);
    pass->page.limit = READ_BARS_MAX;
    if (!read_page(pass, false, from_s, to_s, err)) {
        return false;
    }
    if (pass->page.more) {
        if (pass->result->count > 0) {
            widen_stale(pass->result, pass->result->changes->row.period.start_s, from_s);
        }
        pass->result->count = 0;
        return take_snapshot(pass, err);
    }
    compare(pass, from_s, to_s);
    return true;
}

bool follower_update(struct follower *follower, struct query *query, struct time_range changed,
                     int64_t now_ns, struct bar_changes *out, struct error *err)
{
    bool is_stored = query_choose(query, follower->symbol, err);
    if (!is_stored && err->kind != ERROR_INPUT) {
        return false;
    }
    *out = (struct bar_changes){.changes = out->changes,
                                .capacity = out->capacity,
                                .stale_from_s = INT64_MAX,
                                .stale_to_s = INT64_MIN,
                                .resume_s = follower->floor_s,
                                .market = is_stored ? query_market(query) : NULL};
    struct follower_pass pass = {follower, query, now_ns, out, .newest_s = INT64_MIN};
    bool ok = follower->begun ? find_changes(&pass, changed, err) : take_snapshot(&pass, err);
    page_release(&pass.page);
    return ok;
}

int64_t follower_due_ns(const struct follower *follower)
{
    int64_t due_ns = follower->begun ? INT64_MAX : 0;
    for (size_t i = follower->count; i > 0 && !follower->known[i - 1].closed; i--) {
        due_ns = closing_ns(follower->known[i - 1].period, GRACE_NS);
    }
    return due_ns;
}
