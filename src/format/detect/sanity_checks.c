#include "format/detect/sanity_checks.h"

#include <math.h>

#include "base/memory.h"
#include "format/detect/names.h"

#define FIXED_POINT_MIN 1e9

struct sanity_check {
    const struct table *table;
    const struct layout *layout;
    int price; /* The column of the price, the close or one side of the quote. */
    struct buffer *warnings;
};

static bool is_priced(const struct sanity_check *check, int row)
{
    return !number_is_missing(table_cell(check->table, row, check->price));
}

/* Whether a record with a price has anything but `value` in the column. */
static bool has_other_than(const struct sanity_check *check, int column, struct text value)
{
    for (int row = 0; row < check->table->rows; row++) {
        if (is_priced(check, row) && !text_equal(table_cell(check->table, row, column), value)) {
            return true;
        }
    }
    return false;
}

static bool check_instruments(const struct sanity_check *check, int column, struct error *err)
{
    const struct table *table = check->table;
    const struct layout *layout = check->layout;
    const char *name = SHOWN(table_name(table, 0, column));
    int row = 0;
    while (row < table->rows && !is_priced(check, row)) {
        row++;
    }
    if (row == table->rows || layout->column[ROLE_SYMBOL] >= 0 || layout->symbol[0] != '\0') {
        return true;
    }
    if (has_other_than(check, column, table_cell(table, row, column))) {
        return error_set(err, ERROR_INPUT,
                         "'%s' may tell instruments apart: give --columns 'symbol=%s', or --symbol "
                         "if all records are of one",
                         name, name);
    }
    buffer_printf(check->warnings,
                  "all records get one symbol; if '%s' tells instruments apart, give --columns "
                  "'symbol=%s'\n",
                  name, name);
    return true;
}

/* Orders and cancellations have a price and a size too. */
static bool check_events(const struct sanity_check *check, int column, struct error *err)
{
    const struct table *table = check->table;
    if (check->layout->shape != SHAPE_TRADE || layout_has(check->layout, ROLE_WHERE)) {
        return true;
    }
    for (int row = 0; row < table->rows; row++) {
        struct text kind = table_cell(table, row, column);
        if (text_choice(kind, "t|trade") >= 0) {
            return !has_other_than(check, column, kind) ||
                   error_set(err, ERROR_INPUT,
                             "not every record with a price is a trade: give --where '%s=%s'",
                             SHOWN(table_name(table, 0, column)), SHOWN(kind));
        }
    }
    return true;
}

static bool check_unused_columns(const struct sanity_check *check, struct error *err)
{
    const struct table *table = check->table;
    const struct layout *layout = check->layout;
    bool sized = layout->column[ROLE_SIZE] >= 0 || layout->shape == SHAPE_QUOTE;
    for (int column = 0; column < table->columns; column++) {
        struct text name = table_name(table, 0, column);
        enum name_hint hint = layout_uses_column(layout, column) ? HINT_NONE : names_hint(name);
        if ((hint == HINT_INSTRUMENT && !check_instruments(check, column, err)) ||
            (hint == HINT_EVENT && !check_events(check, column, err))) {
            return false;
        }
        if (hint == HINT_SIZE && !sized) {
            buffer_printf(check->warnings,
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
    return text_contains(cell, '\'') && !text_contains(cell, '.');
}

static bool has_one_sided_quote(const struct sanity_check *check)
{
    for (int row = 0; row < check->table->rows; row++) {
        double bid = table_number(check->table, row, check->layout->column[ROLE_BID]);
        double ask = table_number(check->table, row, check->layout->column[ROLE_ASK]);
        if ((bid == 0 && ask > 0) || (ask == 0 && bid > 0)) {
            return true;
        }
    }
    return false;
}

static void check_prices(const struct sanity_check *check)
{
    const struct layout *layout = check->layout;
    if (layout->price_scale[0] == '\0' &&
        table_mostly(check->table, check->price, is_fixed_point)) {
        buffer_printf(check->warnings, "prices are whole numbers above a billion; if they are "
                                       "fixed-point, give --price-scale\n");
    }
    if (layout->decimal_mark == MARK_UNKNOWN &&
        table_mostly(check->table, check->price, is_in_32nds)) {
        buffer_printf(check->warnings, "an apostrophe in a price is read as marking thousands; "
                                       "prices in 32nds must be converted first\n");
    }
    if (!layout->positive && has_one_sided_quote(check)) {
        buffer_printf(check->warnings, "a quote has a bid or ask of zero, which halves its mid; "
                                       "--positive rejects such quotes\n");
    }
}

static void check_end_stamps(const struct sanity_check *check)
{
    const struct layout *layout = check->layout;
    int column = MAX(layout->column[ROLE_TIME], layout->column[ROLE_DATE]);
    if (layout->shape == SHAPE_RECORD && !layout->stamped_end && column >= 0 &&
        names_hint(table_name(check->table, 0, column)) == HINT_END) {
        buffer_printf(check->warnings,
                      "'%s' is read as each record's start; if it is the next one's, give "
                      "--stamped end\n",
                      SHOWN(table_name(check->table, 0, column)));
    }
}

bool sanity_check_layout(const struct layout_request *request, const struct table *table,
                         const struct layout *layout, struct buffer *warnings, struct error *err)
{
    const int *column = layout->column;
    struct sanity_check check = {
        table, layout,
        MAX(MAX(column[ROLE_PRICE], column[ROLE_CLOSE]), MAX(column[ROLE_BID], column[ROLE_ASK])),
        warnings};
    check_prices(&check);
    check_end_stamps(&check);
    /* With --columns by position, the user has skipped the other columns on purpose. */
    return request->positions > 0 || check_unused_columns(&check, err);
}
