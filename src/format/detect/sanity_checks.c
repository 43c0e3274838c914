#include "format/detect/sanity_checks.h"

#include <math.h>

#include "base/memory.h"
#include "format/detect/names.h"

#define FIXED_POINT_MIN 1e9

struct inquiry {
    const struct table *table;
    const struct layout *layout;
    int price; /* The column of the price, the close or one side of the quote. */
    struct buffer *warnings;
};

static bool is_priced(const struct inquiry *inquiry, int row)
{
    return !number_is_missing(table_cell(inquiry->table, row, inquiry->price));
}

/* Whether a record with a price has anything but `value` in the column. */
static bool has_other_than(const struct inquiry *inquiry, int column, struct text value)
{
    for (int row = 0; row < inquiry->table->rows; row++) {
        if (is_priced(inquiry, row) &&
            !text_equal(table_cell(inquiry->table, row, column), value)) {
            return true;
        }
    }
    return false;
}

static bool check_instruments(const struct inquiry *inquiry, int column, struct error *err)
{
    const struct table *table = inquiry->table;
    const struct layout *layout = inquiry->layout;
    const char *name = SHOWN(table_name(table, 0, column));
    int row = 0;
    while (row < table->rows && !is_priced(inquiry, row)) {
        row++;
    }
    if (row == table->rows || layout->column[ROLE_SYMBOL] >= 0 || layout->symbol[0] != '\0') {
        return true;
    }
    if (has_other_than(inquiry, column, table_cell(table, row, column))) {
        return error_set(err, ERROR_INPUT,
                         "'%s' may tell instruments apart: give --columns 'symbol=%s', or --symbol "
                         "if all records are of one",
                         name, name);
    }
    buffer_printf(inquiry->warnings,
                  "all records get one symbol; if '%s' tells instruments apart, give --columns "
                  "'symbol=%s'\n",
                  name, name);
    return true;
}

/* Orders and cancellations have a price and a size too. */
static bool check_events(const struct inquiry *inquiry, int column, struct error *err)
{
    const struct table *table = inquiry->table;
    if (inquiry->layout->shape != SHAPE_TRADE || layout_has(inquiry->layout, ROLE_WHERE) ||
        layout_has(inquiry->layout, ROLE_SECOND_PRICE)) {
        return true;
    }
    for (int row = 0; row < table->rows; row++) {
        struct text kind = table_cell(table, row, column);
        if (text_choice(kind, "t|trade") >= 0) {
            return !has_other_than(inquiry, column, kind) ||
                   error_set(err, ERROR_INPUT,
                             "not every record with a price is a trade: give --where '%s=%s'",
                             SHOWN(table_name(table, 0, column)), SHOWN(kind));
        }
    }
    return true;
}

static bool check_unused_columns(const struct inquiry *inquiry, struct error *err)
{
    const struct table *table = inquiry->table;
    const struct layout *layout = inquiry->layout;
    bool sized = layout->column[ROLE_SIZE] >= 0 || layout->shape == SHAPE_QUOTE;
    for (int column = 0; column < table->columns; column++) {
        struct text name = table_name(table, 0, column);
        enum name_hint hint = layout_uses_column(layout, column) ? HINT_NONE : names_hint(name);
        if ((hint == HINT_INSTRUMENT && !check_instruments(inquiry, column, err)) ||
            (hint == HINT_EVENT && !check_events(inquiry, column, err))) {
            return false;
        }
        if (hint == HINT_SIZE && !sized) {
            buffer_printf(inquiry->warnings,
                          "volumes are 0; if '%s' is the volume in the base asset, give --columns "
                          "'volume=%s'\n",
                          SHOWN(name), SHOWN(name));
            sized = true;
        }
    }
    return true;
}

static bool is_fixed_point(struct text cell)
{
    int64_t value;
    return text_to_integer(cell, &value) && fabs((double)value) >= FIXED_POINT_MIN;
}

static bool is_in_32nds(struct text cell)
{
    return memchr(cell.data, '\'', cell.length) != NULL &&
           memchr(cell.data, '.', cell.length) == NULL;
}

static bool has_one_sided_quote(const struct inquiry *inquiry)
{
    for (int row = 0; row < inquiry->table->rows; row++) {
        double bid = table_number(inquiry->table, row, inquiry->layout->column[ROLE_BID]);
        double ask = table_number(inquiry->table, row, inquiry->layout->column[ROLE_ASK]);
        if ((bid == 0 && ask > 0) || (ask == 0 && bid > 0)) {
            return true;
        }
    }
    return false;
}

static void check_prices(const struct inquiry *inquiry)
{
    const struct layout *layout = inquiry->layout;
    if (layout->price_scale[0] == '\0' &&
        table_mostly(inquiry->table, inquiry->price, is_fixed_point)) {
        buffer_printf(inquiry->warnings, "prices are whole numbers above a billion; if they are "
                                         "fixed-point, give --price-scale\n");
    }
    if (layout->decimal_mark == MARK_UNKNOWN &&
        table_mostly(inquiry->table, inquiry->price, is_in_32nds)) {
        buffer_printf(inquiry->warnings, "an apostrophe in a price is read as marking thousands; "
                                         "prices in 32nds must be converted first\n");
    }
    if (!layout->positive && has_one_sided_quote(inquiry)) {
        buffer_printf(inquiry->warnings, "a quote has a bid or ask of zero, which halves its mid; "
                                         "--positive rejects such quotes\n");
    }
}

static void check_stamping(const struct inquiry *inquiry)
{
    const struct layout *layout = inquiry->layout;
    int column = MAX(layout->column[ROLE_TIME], layout->column[ROLE_DATE]);
    if (layout->shape == SHAPE_RECORD && !layout->stamped_end && column >= 0 &&
        names_hint(table_name(inquiry->table, 0, column)) == HINT_END) {
        buffer_printf(inquiry->warnings,
                      "'%s' is read as each record's start; if it is the next one's, give "
                      "--stamped end\n",
                      SHOWN(table_name(inquiry->table, 0, column)));
    }
}

bool doubts_check(const struct request *request, const struct table *table,
                  const struct layout *layout, struct buffer *warnings, struct error *err)
{
    const int *column = layout->column;
    struct inquiry inquiry = {
        table, layout,
        MAX(MAX(column[ROLE_PRICE], column[ROLE_CLOSE]), MAX(column[ROLE_BID], column[ROLE_ASK])),
        warnings};
    check_prices(&inquiry);
    check_stamping(&inquiry);
    /* Roles by position say that the other columns are not wanted. */
    return request->positions > 0 || check_unused_columns(&inquiry, err);
}
