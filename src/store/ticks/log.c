#include "store/ticks/log.h"

#include <stdlib.h>

#include "base/memory.h"

static struct logged_symbol *add_symbol(struct tick_log *log, struct text symbol)
{
    size_t known = log->symbols.count;
    uint32_t id = symbols_intern(&log->symbols, symbol);
    if (id == known) {
        RESERVE(log->items, log->capacity, known + 1);
        log->items[id] = (struct logged_symbol){0};
    }
    return &log->items[id];
}

/* False if the groups are damaged. */
static bool add_groups(struct tick_log *log, struct text groups, int64_t row_id, int64_t arrived_s,
                       struct text only)
{
    for (struct text symbol, segments; group_next(&groups, &symbol, &segments);) {
        if (only.data != NULL && !text_equal(symbol, only)) {
            continue;
        }
        struct logged_symbol *logged = add_symbol(log, symbol);
        if (row_id > logged->moved_id) {
            buffer_append_text(&logged->segments, segments);
            logged->arrived_s = arrived_s;
            log->bytes += segments.length;
        }
    }
    return groups.length == 0;
}

static void count_row(struct tick_log *log, int64_t id, int64_t arrived_s)
{
    log->oldest_s = log->rows++ == 0 ? arrived_s : log->oldest_s;
    log->last_id = id;
}

void tick_log_load(struct tick_log *log, struct sql *sql, struct text symbol)
{
    sqlite3_stmt *row =
        symbol.data == NULL
            ? sql_query(sql, "SELECT symbol, log_id FROM store_tick_marks", "")
            : sql_query(sql, "SELECT symbol, log_id FROM store_tick_marks WHERE symbol = ?", "t",
                        symbol);
    while (sql_row(sql, row)) {
        add_symbol(log, sql_text(row, 0))->moved_id = sql_int(row, 1);
    }
    row = sql_query(sql, "SELECT id, arrived_s, data FROM store_tick_log ORDER BY id", "");
    while (sql_row(sql, row)) {
        count_row(log, sql_int(row, 0), sql_int(row, 1));
        if (!add_groups(log, sql_blob(row, 2), log->last_id, sql_int(row, 1), symbol)) {
            blocks_fail_damaged(sql);
        }
    }
}

void tick_log_release(struct tick_log *log)
{
    for (size_t i = 0; i < log->symbols.count; i++) {
        buffer_release(&log->items[i].segments);
    }
    free(log->items);
    symbols_release(&log->symbols);
    *log = (struct tick_log){0};
}

void tick_log_add(struct tick_log *log, struct text groups, int64_t arrived_s)
{
    add_groups(log, groups, INT64_MAX, arrived_s, (struct text){0});
}

void tick_log_write(struct tick_log *log, struct sql *sql, struct text groups, int64_t arrived_s)
{
    count_row(log, log->last_id + 1, arrived_s);
    sql_run(sql, "INSERT INTO store_tick_log VALUES (?, ?, ?)", "iib", log->last_id, arrived_s,
            groups);
    tick_log_add(log, groups, arrived_s);
}

struct logged_symbol *tick_log_find(const struct tick_log *log, struct text symbol)
{
    uint32_t id = symbols_find(&log->symbols, symbol);
    return id == SYMBOL_NONE || log->items[id].segments.length == 0 ? NULL : &log->items[id];
}

size_t tick_log_move(struct tick_log *log, struct sql *sql, struct block_coder *coder,
                     struct text symbol, const struct market *market)
{
    struct logged_symbol *logged = tick_log_find(log, symbol);
    if (logged == NULL) {
        return 0;
    }
    size_t bytes = logged->segments.length;
    blocks_append(sql, coder, &(struct block_source){symbol, market, true, logged->arrived_s},
                  buffer_text(&logged->segments));
    sql_run(sql, "INSERT OR REPLACE INTO store_tick_marks VALUES (?, ?)", "ti", symbol,
            log->last_id);
    buffer_release(&logged->segments);
    log->bytes -= bytes;
    return bytes;
}

void tick_log_trim(struct tick_log *log, struct sql *sql, int64_t last_id)
{
    sql_run(sql, "DELETE FROM store_tick_log WHERE id <= ?", "i", last_id);
    sql_run(sql, "DELETE FROM store_tick_marks WHERE log_id <= ?", "i", last_id);
    struct tick_log old = *log;
    log->symbols = (struct symbols){0};
    log->items = NULL;
    log->capacity = 0;
    for (uint32_t id = 0; id < old.symbols.count; id++) {
        if (old.items[id].segments.length > 0) {
            *add_symbol(log, symbols_name(&old.symbols, id)) = old.items[id];
        }
    }
    free(old.items);
    symbols_release(&old.symbols);
}
