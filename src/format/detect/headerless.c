#include "format/detect/headerless.h"

#include <math.h>

#include "base/memory.h"

#define KNOWN_WIDTH_MAX 7

static const struct known_layout {
    int width;
    enum role roles[KNOWN_WIDTH_MAX];
} known_layouts[] = {
    {3, {ROLE_TIME, ROLE_PRICE, ROLE_SIZE}},
    {4, {ROLE_TIME, ROLE_SYMBOL, ROLE_PRICE, ROLE_SIZE}},
    {6, {ROLE_TIME, ROLE_OPEN, ROLE_HIGH, ROLE_LOW, ROLE_CLOSE, ROLE_SIZE}},
    {7, {ROLE_DATE, ROLE_TIME, ROLE_OPEN, ROLE_HIGH, ROLE_LOW, ROLE_CLOSE, ROLE_SIZE}},
};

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

static bool fits(const struct table *table, const struct known_layout *known)
{
    for (int column = 0; column < known->width; column++) {
        enum role role = known->roles[column];
        bool (*test)(struct text) = role == ROLE_SYMBOL ? is_name
                                    : role == ROLE_DATE ? is_bare_date
                                    : role == ROLE_TIME ? is_time_or_number
                                                        : number_is_any;
        bool unfilled = role != ROLE_TIME && role != ROLE_SYMBOL && table_is_missing(table, column);
        /* An unreadable time is left to the reader, which gives a better message. */
        bool odd_time = role == ROLE_TIME && column == 0;
        if (!unfilled && !odd_time && !table_mostly(table, column, test)) {
            return false;
        }
    }
    return true;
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

/* Whether the size column looks like an ask. A round lot may be near the price by chance, but it
 * would be a whole number and would not move with the price. */
static bool sizes_track_prices(const struct table *table, int price_column)
{
    double tolerance = table->rows >= 5 ? 0.05 : 0.002;
    int near = 0;
    int fractional = 0;
    int changes = 0;
    for (int row = 0; row < table->rows; row++) {
        double price = table_number(table, row, price_column);
        double size = table_number(table, row, price_column + 1);
        near += fabs(size - price) <= tolerance * fabs(price);
        fractional += size != floor(size) && size != price;
        changes += row > 0 && size != table_number(table, row - 1, price_column + 1);
    }
    return near * 10 >= table->rows * 9 && (fractional > 0 || changes >= 3);
}

/* Detects swapped columns: prices change in small steps, while sizes vary widely. */
static bool sizes_look_like_prices(const struct table *table, int price_column)
{
    int jumps = 0;
    int steps = 0;
    for (int row = 1; row < table->rows; row++) {
        double price =
            table_number(table, row, price_column) / table_number(table, row - 1, price_column);
        double size = table_number(table, row, price_column + 1) /
                      table_number(table, row - 1, price_column + 1);
        if (fabs(size - 1) > 0.02) {
            return false;
        }
        jumps += price > 1.5 || price < 1 / 1.5;
        steps += fabs(size - 1) > 0;
    }
    return steps >= 3 && jumps * 3 >= table->rows;
}

static const struct known_layout *find_known(const struct table *table, int width)
{
    for (size_t i = 0; i < COUNT_OF(known_layouts); i++) {
        if (known_layouts[i].width == width && fits(table, &known_layouts[i])) {
            return &known_layouts[i];
        }
    }
    return NULL;
}

bool headerless_recognise(const struct table *table, struct layout *layout, struct error *err)
{
    int width = headerless_width(table, false);
    const struct known_layout *known = find_known(table, headerless_width(table, true));
    known = known != NULL ? known : find_known(table, width);
    for (int column = 0; known != NULL && column < known->width; column++) {
        layout->column[known->roles[column]] = column;
    }
    int open = layout->column[ROLE_OPEN];
    if (known == NULL || (open >= 0 && !prices_form_ranges(table, open))) {
        return error_set(err, ERROR_INPUT,
                         "there is no header, and %s no known layout: give each column its role, "
                         "as in --columns time,-,price,size%s",
                         width == 1 ? "one column fits" : "the columns fit",
                         width == 1 ? ", or see --delimiter" : "");
    }
    const char *symbol = known->width == 4 ? "symbol," : "";
    if (open < 0 && sizes_look_like_prices(table, layout->column[ROLE_PRICE])) {
        return error_set(err, ERROR_INPUT,
                         "there is no header, and the last column moves as a price would: give "
                         "--columns time,%ssize,price or --columns time,%sprice,size",
                         symbol, symbol);
    }
    if (open < 0 && sizes_track_prices(table, layout->column[ROLE_PRICE])) {
        return error_set(err, ERROR_INPUT,
                         "there is no header, and the last column follows the price as an ask "
                         "would: give --columns time,%sbid,ask or --columns time,%sprice,size",
                         symbol, symbol);
    }
    return true;
}
