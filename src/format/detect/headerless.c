#include "format/detect/headerless.h"

#include <math.h>

#include "base/memory.h"
#include "column_names.h"

int headerless_width(const struct table *table, bool trimmed)
{
    int rows_of[FIELDS_MAX + 1] = {0};
    int best = 0;
    for (int row = 0; row < table->rows; row++) {
        int width = table->widths[row];
        while (trimmed && width > 0 && table_cell(table, row, width - 1).length == 0) {
            width--;
        }
        best = ++rows_of[width] > rows_of[best] ? width : best;
    }
    return best;
}

static bool is_time_or_number(struct text cell)
{
    return number_is_any(cell) || stamp_is_any(cell);
}

static bool is_name(struct text cell)
{
    return !is_time_or_number(cell) && text_choice(cell, "buy|sell|true|false") < 0;
}

static bool is_bare_date(struct text cell)
{
    return stamp_is_any(cell) && cell.length <= 11 && !text_contains(cell, ':') &&
           (cell.length == 8 || !number_is_any(cell));
}

/* Whether the first `width` columns can have the roles "a|b|c". Sets those in `layout` either way.
 */
static bool fits(const struct table *table, int width, struct text roles, struct layout *layout)
{
    int column = 0;
    bool ok = true;
    for (struct text word; text_split(&roles, '|', &word); column++) {
        enum role role = role_parse(word);
        bool (*test)(struct text) = role == ROLE_SYMBOL ? is_name
                                    : role == ROLE_DATE ? is_bare_date
                                    : role == ROLE_TIME ? is_time_or_number
                                                        : number_is_any;
        bool unfilled = role != ROLE_TIME && role != ROLE_SYMBOL && table_is_missing(table, column);
        /* An unreadable time is left to the reader, which gives a better message. */
        ok = ok &&
             (unfilled || (role == ROLE_TIME && column == 0) || table_mostly(table, column, test));
        layout->column[role] = column;
    }
    return ok && column == width;
}

static bool prices_form_ranges(const struct table *table, int open)
{
    int balance = 0;
    for (int row = 0; row < table->rows; row++) {
        double first = table_number(table, row, open);
        double last = table_number(table, row, open + 3);
        if (!isnan(first)) {
            bool inside = table_number(table, row, open + 1) >= MAX(first, last) &&
                          table_number(table, row, open + 2) <= MIN(first, last);
            balance += inside ? 1 : -4;
        }
    }
    return balance >= 0;
}

bool headerless_recognise(const struct table *table, struct layout *layout, struct error *err)
{
    static const char *const known[] = {HEADERLESS_LAYOUTS};
    int widths[] = {headerless_width(table, true), headerless_width(table, false)};
    for (size_t i = 0; i < 2 * COUNT_OF(known); i++) {
        struct layout tried = *layout;
        if (fits(table, widths[i / COUNT_OF(known)], text_of(known[i % COUNT_OF(known)]), &tried) &&
            (tried.column[ROLE_OPEN] < 0 || prices_form_ranges(table, tried.column[ROLE_OPEN]))) {
            *layout = tried;
            return true;
        }
    }
    return error_set(err, ERROR_INPUT,
                     "there is no header, and %s no known layout: give each column its role, "
                     "as in --columns time,-,price,size%s",
                     widths[1] == 1 ? "one column fits" : "the columns fit",
                     widths[1] == 1 ? ", or see --delimiter" : "");
}
