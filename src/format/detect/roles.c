#include "format/detect/roles.h"

#include <stdio.h>
#include <strings.h>

#include "base/memory.h"
#include "format/detect/headerless.h"
#include "format/detect/time_columns.h"
#include "format/read/keyed.h"
#include "format/read/reader.h"
#include "model/ids.h"

#define BY_NAME_ADVICE "name the columns, as in --columns time=NAME,price=NAME,size=NAME"

struct casting {
    const struct request *request;
    const struct table *table;
    struct layout *layout;
    struct meaning meanings[FIELDS_MAX];
    struct buffer *warnings;
};

static bool has(const struct casting *casting, enum role role)
{
    return casting->layout->column[role] >= 0 || casting->layout->keys[role][0] != '\0';
}

static bool is_free(const struct casting *casting, int column)
{
    return !layout_uses_column(casting->layout, column);
}

static bool was_requested(const struct casting *casting, enum role role)
{
    const struct layout *given = &casting->request->given;
    return given->column[role] >= 0 || given->keys[role][0] != '\0';
}

static bool is_word(struct text cell)
{
    return is_letter(cell.data[0]) && !stamp_is_any(cell);
}

static bool is_side(struct text cell)
{
    return !number_is_any(cell) && reader_parse_side(ROLE_SIDE, cell) >= 0;
}

/* Feeds use s for the size, the symbol or the side, and t for the time or the type. */
static struct meaning mean_column(const struct table *table, int column)
{
    struct text name = table_name(table, 0, column);
    if (names_is_letter(name, 's')) {
        enum role role = table_mostly(table, column, number_is_any) ? ROLE_SIZE
                         : table_mostly(table, column, is_side)     ? ROLE_SIDE
                                                                    : ROLE_SYMBOL;
        return (struct meaning){role,
                                .rank = RANK_LETTER_S + (name.length > 1 ? RANK_DECORATED : 0)};
    }
    if (text_is(name, "x")) { /* Binance's X is something else. */
        return (struct meaning){ROLE_VENUE, .rank = RANK_DECORATED};
    }
    bool is_type = names_is_letter(name, 't') && table_mostly(table, column, is_word);
    return is_type ? (struct meaning){.role = ROLE_NONE} : names_meaning(name);
}

static void read_meanings(struct casting *casting, struct roles_findings *findings)
{
    const struct table *table = casting->table;
    for (int column = 0; column < table->columns; column++) {
        casting->meanings[column] = mean_column(table, column);
    }
    /* pandas puts the name of the index, and a level of tickers, in rows of their own. */
    for (int row = 1; row < table->header_rows; row++) {
        struct meaning label = names_meaning(table_name(table, row, 0));
        if (label.role == ROLE_SYMBOL) {
            findings->symbol = table_name(table, row, 1);
        } else if (label.role == ROLE_TIME || label.role == ROLE_DATE) {
            casting->meanings[0] = label;
        }
        for (int column = 1; column < table->columns && label.role != ROLE_SYMBOL; column++) {
            if (table_name(table, 0, column).length == 0) {
                casting->meanings[column] = names_meaning(table_name(table, row, column));
            }
        }
    }
    if (casting->meanings[0].role == ROLE_PRICE && findings->symbol.length > 0) {
        casting->meanings[0].role = ROLE_NONE; /* The name of a level, not of a column. */
    }
}

/* An exact name goes before one that differs in case, since Binance has both t and T. */
static int find_named(const struct table *table, const char *keys)
{
    for (int exact = 1; exact >= 0; exact--) {
        struct text rest = text_of(keys);
        for (struct text key; text_split(&rest, '|', &key);) {
            for (int i = 0; i < table->columns * table->header_rows; i++) {
                struct text name = table_name(table, i / table->columns, i % table->columns);
                if (exact ? text_equal(key, name) : names_match(key, name)) {
                    return i % table->columns;
                }
            }
        }
    }
    return -1;
}

static bool cast_requested(struct casting *casting, struct error *err)
{
    struct layout *layout = casting->layout;
    for (int role = 0; role < ROLE_COUNT; role++) {
        int64_t position;
        if (layout->keys[role][0] == '\0') {
            continue;
        }
        layout->column[role] = find_named(casting->table, layout->keys[role]);
        if (layout->column[role] >= 0 || layout->format != FORMAT_CSV) {
            continue;
        }
        if (!text_to_integer(text_of(layout->keys[role]), &position) || position < 1 ||
            position > FIELDS_MAX) {
            return error_set(err, ERROR_INPUT, "%s names the column '%s', %s",
                             role >= ROLE_WHERE ? "--where" : "--columns", layout->keys[role],
                             casting->table->header_rows > 0 ? "which the header lacks"
                                                             : "but there is no header");
        }
        layout->column[role] = (int)position - 1;
    }
    return true;
}

static bool is_base_asset(const struct casting *casting, const char *asset)
{
    int column = casting->layout->column[ROLE_SYMBOL];
    struct text symbol = column >= 0 && casting->table->rows > 0
                             ? table_cell(casting->table, 0, column)
                             : text_of(casting->layout->symbol);
    size_t length = strlen(asset);
    return length > 0 && symbol.length > length && strncasecmp(symbol.data, asset, length) == 0;
}

/* Lower is better; negative if the column cannot play the role. */
static int rank_for(const struct casting *casting, int column, enum role role)
{
    const struct meaning *meaning = &casting->meanings[column];
    if (meaning->role != role || !is_free(casting, column)) {
        return -1;
    }
    if (role == ROLE_SIZE && is_base_asset(casting, meaning->asset)) {
        return meaning->rank - 1;
    }
    return meaning->note == NOTE_QUOTE_VOLUME ? -1 : meaning->rank;
}

/* The index in a path such as data.0.price, or NULL. */
static const char *find_first_index(struct text key)
{
    const char *inner = memmem(key.data, key.length, ".0.", 3);
    return inner != NULL                                           ? inner + 1
           : text_skip(&(struct text){key.data, key.length}, "0.") ? key.data
                                                                   : NULL;
}

static bool cast_by_name(struct casting *casting, enum role role, struct error *err)
{
    const struct table *table = casting->table;
    int best = -1;
    int twin = -1;
    for (int column = 0; column < table->columns; column++) {
        int rank = rank_for(casting, column, role);
        if (rank >= 0 && (best < 0 || rank < rank_for(casting, best, role))) {
            best = column;
            twin = -1;
        } else if (rank >= 0 && rank == rank_for(casting, best, role)) {
            twin = column;
        }
    }
    /* "Volume ETH, Volume BTC" has the base first; two closes are two instruments. */
    bool two_assets =
        twin >= 0 && strcmp(casting->meanings[best].asset, casting->meanings[twin].asset) != 0;
    bool must_choose =
        (role >= ROLE_PRICE && role <= ROLE_CLOSE && !two_assets) ||
        (role == ROLE_TIME && twin >= 0 && names_is_letter(table_name(table, 0, twin), 't'));
    if (twin >= 0 && must_choose && find_first_index(table_name(table, 0, best)) == NULL) {
        return error_set(err, ERROR_INPUT,
                         "columns %d ('%s') and %d ('%s') could both be the %.*s: choose with "
                         "--columns",
                         best + 1, SHOWN(table_name(table, 0, best)), twin + 1,
                         SHOWN(table_name(table, 0, twin)), TEXT_ARGS(role_name(role)));
    }
    casting->layout->column[role] = best;
    return true;
}

static void settle_time(struct casting *casting)
{
    struct layout *layout = casting->layout;
    const struct table *table = casting->table;
    if (layout->format == FORMAT_LINE && !was_requested(casting, ROLE_TIME)) {
        layout_drop(layout, ROLE_DATE);
        if (layout->column[ROLE_TIME] < 0 ||
            text_is(table_name(table, 0, layout->column[ROLE_TIME]), KEY_TIMESTAMP)) {
            snprintf(layout->keys[ROLE_TIME], KEYS_BYTES, KEY_TIMESTAMP);
        }
    } else if (!has(casting, ROLE_TIME) && !has(casting, ROLE_DATE)) {
        layout->column[ROLE_TIME] = timing_find_unnamed(table, layout);
    } else if (has(casting, ROLE_TIME) && !was_requested(casting, ROLE_DATE) &&
               (table_mostly(table, layout->column[ROLE_TIME], timing_is_whole_stamp) ||
                table_is_void(table, layout->column[ROLE_DATE]))) {
        layout_drop(layout, ROLE_DATE);
    }
}

static void move_role(struct layout *layout, enum role from, enum role to)
{
    layout->column[to] = layout->column[from];
    memcpy(layout->keys[to], layout->keys[from], KEYS_BYTES);
    layout_drop(layout, from);
}

static bool has_quotes(const struct casting *casting)
{
    enum quote quote = (enum quote)casting->layout->quote;
    return (quote == QUOTE_ASK || has(casting, ROLE_BID)) &&
           (quote == QUOTE_BID || has(casting, ROLE_ASK));
}

static bool choose_shape(struct casting *casting, struct error *err)
{
    struct layout *layout = casting->layout;
    bool price_requested = was_requested(casting, ROLE_PRICE);
    bool quotes_requested = was_requested(casting, ROLE_BID) || was_requested(casting, ROLE_ASK) ||
                            layout->quote != QUOTE_MID;
    bool ranged = has(casting, ROLE_OPEN) && has(casting, ROLE_HIGH) && has(casting, ROLE_LOW);
    if (ranged && (has(casting, ROLE_CLOSE) || has(casting, ROLE_PRICE)) &&
        (!price_requested || was_requested(casting, ROLE_OPEN))) {
        if (!has(casting, ROLE_CLOSE)) {
            move_role(layout, ROLE_PRICE, ROLE_CLOSE);
        }
        layout->shape = SHAPE_RECORD;
    } else if (has_quotes(casting) && !price_requested &&
               (quotes_requested || !has(casting, ROLE_PRICE) ||
                table_is_void(casting->table, layout->column[ROLE_PRICE]))) {
        layout->shape = SHAPE_QUOTE;
    } else if (has(casting, ROLE_PRICE)) {
        layout->shape = SHAPE_TRADE;
    } else if (has(casting, ROLE_CLOSE) && !has(casting, ROLE_HIGH) && !has(casting, ROLE_LOW)) {
        move_role(layout, ROLE_CLOSE, ROLE_PRICE);
        layout->shape = SHAPE_TRADE;
    } else {
        return error_set(err, ERROR_INPUT,
                         "found no price, no bid and ask, and no open, high, low "
                         "and close: " BY_NAME_ADVICE);
    }
    return true;
}

static bool shape_uses(const struct layout *layout, enum role role)
{
    bool quotes = layout->shape == SHAPE_QUOTE;
    switch (role) {
    case ROLE_PRICE:
        return layout->shape == SHAPE_TRADE;
    case ROLE_SIZE:
        return !quotes;
    case ROLE_BID:
        return quotes && layout->quote != QUOTE_ASK;
    case ROLE_ASK:
        return quotes && layout->quote != QUOTE_BID;
    default:
        return role >= ROLE_OPEN && role <= ROLE_CLOSE         ? layout->shape == SHAPE_RECORD
               : role >= ROLE_SIDE && role <= ROLE_BUYER_MAKER ? layout->shape == SHAPE_TRADE
                                                               : true;
    }
}

static int find_note(const struct casting *casting, enum name_note note)
{
    for (int column = 0; column < casting->table->columns; column++) {
        if (casting->meanings[column].role == ROLE_SIZE && casting->meanings[column].note == note) {
            return column;
        }
    }
    return -1;
}

static void settle_size(struct casting *casting)
{
    struct layout *layout = casting->layout;
    int ticks = find_note(casting, NOTE_TICK_VOLUME);
    if (was_requested(casting, ROLE_SIZE) || casting->request->positions > 0 ||
        layout->shape == SHAPE_QUOTE) {
        return;
    }
    if (ticks >= 0 && table_is_void(casting->table, layout->column[ROLE_SIZE])) {
        layout->column[ROLE_SIZE] = ticks;
    }
}

static void settle_side(struct casting *casting)
{
    struct layout *layout = casting->layout;
    bool requested = was_requested(casting, ROLE_SIDE) || was_requested(casting, ROLE_MAKER_SIDE) ||
                     was_requested(casting, ROLE_BUYER_MAKER);
    bool chosen = false;
    for (enum role role = ROLE_BUYER_MAKER; role >= ROLE_SIDE; role--) {
        int column = layout->column[role];
        int unknown = 0;
        for (int row = 0; row < casting->table->rows && column >= 0; row++) {
            unknown += reader_parse_side(role, table_cell(casting->table, row, column)) < 0;
        }
        if (!requested && unknown * 10 > casting->table->rows) {
            buffer_printf(casting->warnings,
                          "the values of '%s' are not sides, so buy and sell volumes are 0\n",
                          SHOWN(table_name(casting->table, 0, column)));
            layout_drop(layout, role);
        } else if (chosen || (requested && !was_requested(casting, role))) {
            layout_drop(layout, role);
        }
        chosen |= has(casting, role);
    }
}

/* Binance's archives call the column agg_trade_id in one kind of file. In the other it is trade_id,
 * or id beside is_buyer_maker. */
static void infer_id_kind(const struct casting *casting)
{
    struct layout *layout = casting->layout;
    if (layout->id_kind != ID_KIND_UNKNOWN || layout->column[ROLE_ID] < 0 ||
        casting->table->header_rows == 0) {
        return;
    }
    struct text name = table_name(casting->table, 0, layout->column[ROLE_ID]);
    if (names_match(name, text_of("aggtradeid"))) {
        layout->id_kind = ID_KIND_AGGREGATE;
    } else if (names_match(name, text_of("tradeid")) ||
               (names_match(name, text_of("id")) && has(casting, ROLE_BUYER_MAKER))) {
        layout->id_kind = ID_KIND_TRADE;
    }
}

/* Keys that a later record may bring although the first ones lack them. */
static void add_usual_keys(const struct casting *casting)
{
    struct layout *layout = casting->layout;
    for (enum role role = 0; role < ROLE_WHERE; role++) {
        bool settled =
            role == ROLE_SIDE && (layout_side_role(layout) != ROLE_NONE ||
                                  find_named(casting->table, names_usual_keys(role)) >= 0);
        if (layout->keys[role][0] == '\0' && shape_uses(layout, role) && !settled) {
            bool by_measurement =
                role == ROLE_SYMBOL && layout->format == FORMAT_LINE && layout->symbol[0] == '\0';
            snprintf(layout->keys[role], KEYS_BYTES, "%s%s", names_usual_keys(role),
                     by_measurement ? "|" KEY_MEASUREMENT : "");
        }
    }
}

/* A line gives one tick, so one whose array has a second must not pass for read. */
static void watch_for_batches(struct layout *layout)
{
    const char *key = layout->keys[layout->shape == SHAPE_RECORD ? ROLE_CLOSE : ROLE_PRICE];
    const char *index = find_first_index(text_of(key));
    if (layout->format == FORMAT_JSON && index != NULL && strchr(key, '|') == NULL) {
        memcpy(layout->keys[ROLE_SECOND_PRICE], key, KEYS_BYTES);
        layout->keys[ROLE_SECOND_PRICE][index - key] = '1';
    }
}

static void name_columns(const struct casting *casting)
{
    struct layout *layout = casting->layout;
    for (int role = 0; role < ROLE_COUNT; role++) {
        int column = layout->column[role];
        if (column >= 0 && layout->format == FORMAT_CSV) {
            text_show(table_name(casting->table, 0, column), layout->keys[role], KEYS_BYTES);
        } else if (column >= 0 && layout->keys[role][0] == '\0') {
            struct text name = table_name(casting->table, 0, column);
            text_copy(text_is_printable(name) ? name : text_of(""), layout->keys[role], KEYS_BYTES);
        }
    }
}

/* Short rows are accepted only where the first records show that they are this file's habit. */
static bool count_fields(const struct casting *casting, struct error *err)
{
    struct layout *layout = casting->layout;
    const struct table *table = casting->table;
    int needed = 0;
    int narrowest = FIELDS_MAX;
    int short_rows = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        needed = MAX(needed, layout->column[role] + 1);
    }
    layout->fields = table->header_width > 0 ? table->header_width : headerless_width(table, false);
    int usual = headerless_width(table, true);
    if (usual > layout->fields && casting->request->positions == 0 && table->rows > 1) {
        return error_set(err, ERROR_INPUT,
                         "the header has %d fields and the records have %d: give each column its "
                         "role, as in --columns time,-,price,size",
                         layout->fields, usual);
    }
    layout->fields = casting->request->positions > 0 ? MAX(layout->fields, usual) : layout->fields;
    if (layout->fields < needed) {
        return error_set(err, ERROR_INPUT,
                         "--columns or --where needs %d columns, but there are %d", needed,
                         layout->fields);
    }
    for (int row = 0; row < table->rows; row++) {
        int width = table->widths[row];
        bool can_end = width < layout->fields && width > 1;
        for (int role = ROLE_TIME; role <= ROLE_CLOSE && can_end; role++) {
            can_end = layout->column[role] < width;
        }
        short_rows += can_end;
        narrowest = can_end ? MIN(narrowest, width) : narrowest;
    }
    bool habit = short_rows == table->rows || (short_rows > 1 && short_rows * 10 > table->rows);
    layout->fields_min = habit ? MIN(narrowest, layout->fields) : layout->fields;
    while (layout->fields_min > needed && table->header_width > 0 &&
           table_name(table, 0, layout->fields_min - 1).length == 0) {
        layout->fields_min--;
    }
    return true;
}

static bool cast(struct casting *casting, struct error *err)
{
    struct layout *layout = casting->layout;
    if (!cast_requested(casting, err)) {
        return false;
    }
    if (casting->request->positions > 0) {
        return layout->format == FORMAT_CSV ||
               error_set(err, ERROR_INPUT, "--columns by position is for CSV: " BY_NAME_ADVICE);
    }
    if (casting->table->header_rows == 0) {
        return casting->request->named || headerless_recognise(casting->table, layout, err);
    }
    for (enum role role = 0; role < ROLE_WHERE; role++) {
        if (!has(casting, role) && !cast_by_name(casting, role, err)) {
            return false;
        }
    }
    settle_time(casting);
    if (layout->format == FORMAT_CSV) {
        timing_pair_date_and_clock(casting->table, layout);
    }
    /* One record, which is all that a socket shows, may just be a bad one. */
    if (!was_requested(casting, ROLE_SYMBOL) && layout->format == FORMAT_CSV &&
        casting->table->rows > 1 && table_is_blank(casting->table, layout->column[ROLE_SYMBOL])) {
        layout_drop(layout, ROLE_SYMBOL);
    }
    return true;
}

bool roles_assign(const struct request *request, const struct table *table, struct layout *layout,
                  struct roles_findings *findings, struct buffer *warnings, struct error *err)
{
    struct casting casting = {request, table, layout, .warnings = warnings};
    *findings = (struct roles_findings){0};
    read_meanings(&casting, findings);
    if (!cast(&casting, err) || !choose_shape(&casting, err)) {
        return false;
    }
    if (!has(&casting, ROLE_TIME) && !has(&casting, ROLE_DATE)) {
        return error_set(err, ERROR_INPUT, "found no time: " BY_NAME_ADVICE);
    }
    for (enum role role = 0; role < ROLE_WHERE; role++) {
        if (!shape_uses(layout, role)) {
            layout_drop(layout, role);
        }
    }
    settle_size(&casting);
    settle_side(&casting);
    infer_id_kind(&casting);
    findings->zone = timing_find_zone(table, layout);
    name_columns(&casting);
    if (layout->format != FORMAT_CSV) {
        add_usual_keys(&casting);
        watch_for_batches(layout);
        return true;
    }
    return count_fields(&casting, err);
}
