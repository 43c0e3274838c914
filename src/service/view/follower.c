#include "service/view/follower.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/fingerprint.h"
#include "service/view/range.h"

#define READ_BARS_MAX (2 * (size_t)FOLLOWED_BARS)
#define GRACE_NS (SECOND_NS / 4) /* For a bar's last ticks, which are still on their way. */
#define FAR_S (INT64_MAX / SECOND_NS - 400 * DAY_S)

struct mark {
    struct period period;
    uint64_t hash;
    bool closed;
};

struct update {
    struct follower *follower;
    struct query *query;
    int64_t now_ns;
    struct news *news;
    struct page page;
    int64_t newest_s; /* The start of the series' last bar. */
};

const char *bar_state_name(enum bar_state state)
{
    static const char *const names[] = {"open", "closed", "revised", "removed"};
    return names[state];
}

struct follower follower_begin(const char *symbol, struct interval interval, size_t first_bars,
                               int64_t resume_s)
{
    return (struct follower){symbol, interval, first_bars, .floor_s = resume_s};
}

void follower_release(struct follower *follower)
{
    free(follower->marks);
    *follower = (struct follower){0};
}

void news_release(struct news *news)
{
    free(news->changes);
    *news = (struct news){0};
}

static void tell(struct news *news, enum bar_state state, const struct row *row)
{
    RESERVE(news->changes, news->capacity, news->count + 1);
    news->changes[news->count++] = (struct change){state, *row};
}

/* Of all that is shown of it. */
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

/* Once a later bar has begun there is no more waiting, so that bars close and open in order. */
static struct mark mark_row(const struct update *update, const struct row *row)
{
    int64_t grace_ns = row->period.start_s < update->newest_s ? 0 : GRACE_NS;
    return (struct mark){row->period, hash_row(row),
                         closing_ns(row->period, grace_ns) <= update->now_ns};
}

static void remember(struct follower *follower, struct mark mark)
{
    RESERVE(follower->marks, follower->capacity, follower->count + 1);
    follower->marks[follower->count++] = mark;
}

static void forget_oldest(struct follower *follower)
{
    if (follower->count > FOLLOWED_BARS) {
        memmove(follower->marks, follower->marks + follower->count - FOLLOWED_BARS,
                FOLLOWED_BARS * sizeof *follower->marks);
        follower->count = FOLLOWED_BARS;
        follower->floor_s = follower->marks[0].period.start_s;
    }
}

static bool read_page(struct update *update, bool newest, int64_t from_s, int64_t to_s,
                      struct error *err)
{
    struct bars_wanted wanted = {update->follower->interval, from_s, to_s};
    struct page *page = &update->page;
    page->count = 0;
    page->more = false;
    if (update->news->market != NULL && from_s < to_s &&
        !(newest ? query_newest : query_oldest)(update->query, &wanted, page, err)) {
        return false;
    }
    if (page->count > 0) {
        update->newest_s = MAX(update->newest_s, page->rows[page->count - 1].period.start_s);
    }
    return true;
}

static void widen_stale(struct news *news, int64_t from_s, int64_t to_s)
{
    news->stale_from_s = MIN(news->stale_from_s, from_s);
    news->stale_to_s = MAX(news->stale_to_s, to_s);
}

static bool take_snapshot(struct update *update, struct error *err)
{
    struct follower *follower = update->follower;
    struct news *news = update->news;
    const struct page *page = &update->page;
    int64_t resume_s = follower->floor_s;
    update->page.limit = resume_s == NO_RESUME ? FOLLOWED_BARS : READ_BARS_MAX;
    if (!read_page(update, true, INT64_MIN, INT64_MAX, err)) {
        return false;
    }
    follower->floor_s = page->more ? page->next_s : INT64_MIN;
    follower->count = 0;
    follower->begun = news->is_snapshot = true;
    news->from_s = follower->floor_s;
    if (resume_s < follower->floor_s) {
        widen_stale(news, resume_s, follower->floor_s);
    }
    for (size_t i = 0; i < page->count; i++) {
        const struct row *row = &page->rows[i];
        struct mark mark = mark_row(update, row);
        remember(follower, mark);
        if (row->period.start_s >= resume_s || page->count - i <= follower->first_bars) {
            news->from_s =
                news->count == 0 && i > 0 ? MIN(row->period.start_s, resume_s) : news->from_s;
            tell(news, mark.closed ? BAR_CLOSED : BAR_OPEN, row);
        }
    }
    forget_oldest(follower);
    news->resume_s = follower->floor_s;
    return true;
}

/* `old` is NULL for a bar that was not there. */
static void judge(struct update *update, const struct row *row, const struct mark *old,
                  bool is_behind)
{
    struct mark mark = mark_row(update, row);
    bool was_closed = old != NULL ? old->closed : is_behind && mark.closed;
    mark.closed |= was_closed;
    if (old == NULL || old->hash != mark.hash || old->closed != mark.closed) {
        tell(update->news, was_closed ? BAR_REVISED : mark.closed ? BAR_CLOSED : BAR_OPEN, row);
    }
    remember(update->follower, mark);
}

/* For a mark that the page has no bar for. */
static void pass(struct update *update, const struct mark *mark, int64_t from_s, int64_t to_s)
{
    if (mark->period.start_s < from_s || mark->period.start_s >= to_s) {
        remember(update->follower, *mark);
        return;
    }
    struct bar gone = {.open = NAN, .high = NAN, .low = NAN, .close = NAN};
    tell(update->news, BAR_REMOVED, &(struct row){mark->period, gone});
}

/* The page holds the bars that start in [from_s, to_s). */
static void compare(struct update *update, int64_t from_s, int64_t to_s)
{
    struct follower *follower = update->follower;
    struct mark *old = follower->marks;
    size_t count = follower->count;
    size_t at = 0;
    follower->marks = NULL;
    follower->count = follower->capacity = 0;
    RESERVE(follower->marks, follower->capacity, count + update->page.count + 1);
    for (size_t i = 0; i < update->page.count; i++) {
        const struct row *row = &update->page.rows[i];
        while (at < count && old[at].period.start_s < row->period.start_s) {
            pass(update, &old[at++], from_s, to_s);
        }
        bool is_known = at < count && old[at].period.start_s == row->period.start_s;
        judge(update, row, is_known ? &old[at] : NULL, at < count);
        at += is_known;
    }
    while (at < count) {
        pass(update, &old[at++], from_s, to_s);
    }
    free(old);
    forget_oldest(follower);
}

/* There are no marks to tell which of several such bars changed or vanished. */
static bool look_below_floor(struct update *update, int64_t from_s, int64_t to_s, struct error *err)
{
    const struct page *page = &update->page;
    update->page.limit = 1;
    if (!read_page(update, false, from_s, to_s, err)) {
        return false;
    }
    if (page->count == 1 && page->rows->period.start_s == from_s &&
        page->rows->period.end_s >= to_s) {
        tell(update->news, BAR_REVISED, page->rows);
    } else {
        widen_stale(update->news, from_s, to_s);
    }
    return true;
}

static int64_t first_start_s(const struct update *update, int64_t time_ns)
{
    const struct market *market = update->news->market;
    int64_t time_s = floor_div(time_ns, SECOND_NS);
    if (market == NULL || llabs(time_s) > FAR_S) {
        return time_s < 0 || market == NULL ? INT64_MIN : time_s;
    }
    struct period session = {0};
    bool is_closing_print = market_locate(market, time_ns, &session) && time_s == session.end_s;
    return range_start_of_bar(market, update->follower->interval, time_s - is_closing_print);
}

static bool find_changes(struct update *update, struct time_range changed, struct error *err)
{
    struct follower *follower = update->follower;
    bool any = changed.from_ns <= changed.to_ns;
    int64_t from_s = any ? first_start_s(update, changed.from_ns) : INT64_MAX;
    int64_t to_s = any ? floor_div(changed.to_ns, SECOND_NS) + 1 : INT64_MIN;
    if (from_s < follower->floor_s &&
        !look_below_floor(update, from_s, MIN(to_s, follower->floor_s), err)) {
        return false;
    }
    for (size_t i = 0; i < follower->count; i++) {
        const struct mark *mark = &follower->marks[i];
        update->newest_s = MAX(update->newest_s, mark->period.start_s);
        if (!mark->closed && closing_ns(mark->period, 0) <= update->now_ns) {
            from_s = MIN(from_s, mark->period.start_s);
            to_s = MAX(to_s, mark->period.end_s);
        }
    }
    from_s = MAX(from_s, follower->floor_s);
    update->page.limit = READ_BARS_MAX;
    if (!read_page(update, false, from_s, to_s, err)) {
        return false;
    }
    if (update->page.more) {
        if (update->news->count > 0) {
            widen_stale(update->news, update->news->changes->row.period.start_s, from_s);
        }
        update->news->count = 0;
        return take_snapshot(update, err);
    }
    compare(update, from_s, to_s);
    return true;
}

bool follower_update(struct follower *follower, struct query *query, struct time_range changed,
                     int64_t now_ns, struct news *out, struct error *err)
{
    bool known = query_choose(query, follower->symbol, err);
    if (!known && err->kind != ERROR_INPUT) {
        return false;
    }
    *out = (struct news){.changes = out->changes,
                         .capacity = out->capacity,
                         .stale_from_s = INT64_MAX,
                         .stale_to_s = INT64_MIN,
                         .resume_s = follower->floor_s,
                         .market = known ? query_market(query) : NULL};
    struct update update = {follower, query, now_ns, out, .newest_s = INT64_MIN};
    bool ok = follower->begun ? find_changes(&update, changed, err) : take_snapshot(&update, err);
    page_release(&update.page);
    return ok;
}

int64_t follower_due_ns(const struct follower *follower)
{
    int64_t due_ns = follower->begun ? INT64_MAX : 0;
    for (size_t i = follower->count; i > 0 && !follower->marks[i - 1].closed; i--) {
        due_ns = closing_ns(follower->marks[i - 1].period, GRACE_NS);
    }
    return due_ns;
}
