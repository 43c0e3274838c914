#include "config/holidays.h"

#include "core/date.h"
#include "format/spelling.h"
#include "system/transcoder.h"

#define HOLIDAYS_MAX_BYTES (1 << 20)
#define SEPARATORS " \t,;|\""

static void skip_separators(struct text *text)
{
    while (text->length > 0 && strchr(SEPARATORS, text->data[0]) != NULL) {
        *text = text_after(*text, 1);
    }
}

/* The first word with a digit and a colon, with its AM or PM. */
static struct text find_clock(struct text rest)
{
    const char *colon = rest.data;
    while ((colon = memchr(colon, ':', (size_t)(text_end(rest) - colon))) != NULL &&
           (colon == rest.data || !is_digit(colon[-1]))) {
        colon++;
    }
    if (colon == NULL) {
        return (struct text){0};
    }
    const char *start = colon;
    const char *end = colon;
    while (start > rest.data && is_digit(start[-1])) {
        start--;
    }
    while (end < text_end(rest) && (is_digit(*end) || *end == ':')) {
        end++;
    }
    const char *half = end + (end < text_end(rest) && *end == ' ');
    bool has_half = text_end(rest) - half >= 2 && text_choice((struct text){half, 2}, "am|pm") >= 0;
    return text_between(start, has_half ? half + 2 : end);
}

static bool add_holiday(struct text line, struct buffer *list, struct error *err)
{
    int32_t date;
    struct text rest = line;
    if (spelling_take_date(&rest, ORDER_UNKNOWN, &date) != STAMP_OK) {
        return error_set(err, ERROR_CONFIG, "'%s' does not begin with a date like 2025-12-25",
                         SHOWN(line));
    }
    buffer_printf(list, "%s%s", list->length > 0 ? "," : "", date_format(date).text);
    struct text clock = find_clock(rest);
    struct stamp close = {0};
    skip_separators(&rest);
    if (clock.data == NULL && (rest.length == 0 || !is_digit(rest.data[0]))) {
        return true;
    }
    if (!spelling_add_clock(clock, 0, &close) ||
        memchr(text_end(clock), ':', (size_t)(text_end(rest) - text_end(clock))) != NULL) {
        return error_set(err, ERROR_CONFIG, "'%s' needs one time, of its early close, like 13:00",
                         SHOWN(line));
    }
    /* A spreadsheet writes a date as its midnight. */
    if (close.written_ns > 0) {
        buffer_printf(list, "@%s",
                      date_format_time(close.written_ns / SECOND_NS, ' ').text +
                          sizeof "1970-01-01");
    }
    return true;
}

static bool has_digit(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (is_digit(text.data[i])) {
            return true;
        }
    }
    return false;
}

static bool parse(struct text text, struct buffer *list, struct error *err)
{
    int number = 1;
    for (struct text line, entry; text_line(&text, &line); number++) {
        text_split(&line, '#', &entry);
        skip_separators(&entry);
        bool is_heading = list->length == 0 && !has_digit(entry);
        if (entry.length > 0 && !is_heading && !add_holiday(entry, list, err)) {
            return error_wrap(err, "line %d", number);
        }
    }
    return true;
}

bool holidays_load(struct options *options, struct error *err)
{
    const char *path = options_text(options, OPTION_HOLIDAYS);
    struct buffer text = {0};
    struct buffer list = {0};
    bool ok =
        path == NULL ||
        (transcoder_read_file(path, HOLIDAYS_MAX_BYTES, &text, err) &&
         (parse(buffer_text(&text), &list, err) || error_wrap(err, "%s", path)) &&
         (list.length == 0 || options_set(options, OPTION_HOLIDAY_LIST, buffer_text(&list), err)));
    buffer_release(&text);
    buffer_release(&list);
    return ok;
}
