#include "config/holidays.h"

#include "base/memory.h"
#include "base/transcoder.h"
#include "format/read/spelling.h"
#include "model/date.h"

#define HOLIDAYS_MAX_BYTES (1 << 20)

/* One parsed line. A line that is not fully understood is refused, because a misread early close
 * would shut the market for the whole day. */
struct holiday_line {
    int32_t date;
    int64_t close_s;    /* 0 for none. Midnight means none too: spreadsheets append it to dates. */
    int stray_numbers;  /* Numbers that are neither the date nor the closing time. */
    bool has_two_dates; /* As in a date range, which is not supported. */
};

static bool is_clock_character(char c)
{
    return strchr("0123456789:.+-", c) != NULL;
}

/* Takes a clock with its AM or PM, an ordinal as in "July 4th", or a stray number. */
static void take_clock(struct text *rest, struct holiday_line *entry)
{
    struct text clock = text_take_while(rest, is_clock_character);
    struct text after = *rest;
    bool spaced =
        text_skip(&after, " ") || text_skip(&after, "\u00a0") || text_skip(&after, "\u202f");
    bool dotted = text_skip(&after, "a.m.") || text_skip(&after, "p.m.");
    struct text word = text_take_while(&after, is_letter);
    if (!spaced && text_choice(word, "st|nd|rd|th") >= 0) {
        return;
    }
    bool has_am_pm = dotted || text_choice(word, "am|pm") >= 0;
    bool is_clock = has_am_pm || text_contains(clock, ':');
    if (has_am_pm || text_choice(word, "z|utc|gmt|a|p") >= 0) {
        clock = text_between(clock.data, after.data);
        *rest = after;
    }
    struct stamp close = {0};
    if (!is_clock || !time_syntax_add_clock(clock, 0, &close) ||
        (close.written_ns > 0 && (close.kind != STAMP_LOCAL || entry->close_s > 0))) {
        entry->stray_numbers++;
    } else if (close.written_ns > 0) {
        entry->close_s = close.written_ns / SECOND_NS;
    }
}

static struct holiday_line read_entry(struct text rest, enum date_order order)
{
    struct holiday_line entry = {.date = NO_DATE};
    while (rest.length > 0) {
        struct text after = rest;
        int32_t date;
        if (time_syntax_take_date(&after, order, &date) == STAMP_OK) {
            entry.has_two_dates |= entry.date != NO_DATE && entry.date != date;
            entry.date = date;
            rest = after;
        } else if (is_digit(rest.data[0])) {
            take_clock(&rest, &entry);
        } else if (text_take_while(&rest, is_letter).length == 0) {
            rest = text_after(rest, 1);
        }
    }
    return entry;
}

static bool mentions_early_close(struct text line)
{
    static const char *const phrases[] = {"early clos",   "early_clos", "close early",
                                          "closes early", "half day",   "half-day"};
    char words[256];
    text_copy((struct text){line.data, MIN(line.length, sizeof words - 1)}, words, sizeof words);
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (strcasestr(words, phrases[i]) != NULL) {
            return true;
        }
    }
    return false;
}

/* NULL, or what is wrong with the line. */
static const char *check_entry(const struct holiday_line *entry, struct text line)
{
    if (entry->date == NO_DATE) {
        return "has no date like 2025-12-25";
    }
    if (entry->has_two_dates) {
        return "has several dates: give each a line of its own";
    }
    if (entry->stray_numbers > 0) {
        return "has a number that is not its one local closing time, like 13:00; a remark with "
               "numbers goes after a #";
    }
    return entry->close_s == 0 && mentions_early_close(line)
               ? "needs the time of its early close, like 13:00"
               : NULL;
}

static void append(const struct holiday_line *entry, struct buffer *list)
{
    buffer_printf(list, "%s%s", list->length > 0 ? "," : "", date_format(entry->date).text);
    if (entry->close_s > 0) {
        int close_s = (int)entry->close_s;
        buffer_printf(list, "@%02d:%02d:%02d", close_s / 3600, close_s / 60 % 60, close_s % 60);
    }
}

static bool has_words(struct text line)
{
    while (line.length > 0 && !is_letter(line.data[0]) && !is_digit(line.data[0])) {
        line = text_after(line, 1);
    }
    return line.length > 0;
}

/* The result of parsing the file with one order of day and month. */
struct holiday_list {
    struct buffer list;
    int failed_line; /* 0 if none did. */
    struct error error;
};

static void parse(struct text text, enum date_order order, struct holiday_list *out)
{
    int number = 1;
    for (struct text line, content; text_line(&text, &line); number++) {
        text_split(&line, '#', &content);
        content = text_trim(content);
        struct holiday_line entry = read_entry(content, order);
        /* Skip headings. A heading may contain a year, but a line that starts with a digit or has
         * several numbers is more likely a misspelt date. */
        if (!has_words(content) || (out->list.length == 0 && entry.date == NO_DATE &&
                                    entry.stray_numbers <= 1 && !is_digit(content.data[0]))) {
            continue;
        }
        const char *fault = check_entry(&entry, content);
        if (fault != NULL) {
            out->failed_line = number;
            error_set(&out->error, ERROR_CONFIG, "line %d: '%s' %s", number, SHOWN(content), fault);
            return;
        }
        append(&entry, &out->list);
    }
}

/* One date such as 25/12/2025 settles the order for the whole file. */
static bool choose_date_order(const struct holiday_list *dmy, const struct holiday_list *mdy,
                              struct options *options, struct error *err)
{
    if (dmy->failed_line != 0 && mdy->failed_line != 0) {
        *err = dmy->failed_line > mdy->failed_line ? dmy->error : mdy->error;
        return false;
    }
    struct text list = buffer_text(dmy->failed_line == 0 ? &dmy->list : &mdy->list);
    if (mdy->failed_line == 0 && !text_equal(list, buffer_text(&mdy->list))) {
        return error_set(err, ERROR_CONFIG,
                         "its dates could have the day or the month first: write them like "
                         "2025-12-25");
    }
    return list.length > 0 ? options_set(options, OPTION_HOLIDAY_LIST, list, err)
                           : error_set(err, ERROR_CONFIG, "it has no date like 2025-12-25");
}

bool holidays_load(struct options *options, struct error *err)
{
    const char *path = options_text(options, OPTION_HOLIDAYS);
    if (path == NULL) {
        return true;
    }
    struct buffer text = {0};
    struct holiday_list dmy = {0};
    struct holiday_list mdy = {0};
    bool ok = transcoder_read_file(path, HOLIDAYS_MAX_BYTES, &text, err);
    if (ok) {
        parse(buffer_text(&text), ORDER_DMY, &dmy);
        parse(buffer_text(&text), ORDER_MDY, &mdy);
        ok = choose_date_order(&dmy, &mdy, options, err) || error_wrap(err, "%s", path);
    }
    buffer_release(&text);
    buffer_release(&dmy.list);
    buffer_release(&mdy.list);
    return ok || error_wrap(err, "holidays");
}
