#include "store/rows.h"

#include <stdlib.h>

#include "core/buffer.h"

#define KEY_COLUMNS "series, start_s, length_s, day"
#define KEY_COUNT 4
#define PLAIN_COLUMNS                                                                              \
    "open, high, low, close, notional, count, first_offset_ns, last_offset_ns, units, billionths"
#define PLAIN_COUNT 10
#define PLAIN_MARKS "?,?,?,?,?,?,?,?,?,?"
#define VALUE_COLUMNS                                                                              \
    PLAIN_COLUMNS ", buy_units, buy_billionths, sell_units, sell_billionths, first_id, last_id"
#define VALUE_COUNT 16
#define VALUE_MARKS PLAIN_MARKS ",?,?,?,?,?,?"
#define ROW_COLUMNS "(" KEY_COLUMNS ", " VALUE_COLUMNS ", date)"
#define ROW_MARKS "(?,?,?,?," VALUE_MARKS ",?)"
#define PLAIN_ROW_MARKS "(?,?,?,?," PLAIN_MARKS ")"

/* OR FAIL spares SQLite a copy of each page in case the statement must be undone on its own, and
 * naming the columns in the table's order spares it a copy of each value. */
#define INSERT_HISTORY "INSERT OR FAIL INTO store_history " ROW_COLUMNS " VALUES " ROW_MARKS
#define INSERT_PLAIN                                                                               \
    "INSERT OR FAIL INTO store_history (" KEY_COLUMNS ", " PLAIN_COLUMNS ") "                      \
    "VALUES " PLAIN_ROW_MARKS
#define READ_COLUMNS "start_s, length_s, day, " VALUE_COLUMNS
#define SELECT_BOTH(condition)                                                                     \
    "SELECT " READ_COLUMNS ", 0 FROM store_history WHERE series = ?1 AND " condition               \
    " UNION ALL SELECT " READ_COLUMNS ", id FROM store_live WHERE series = ?1 AND " condition

static uint64_t whole_units(struct volume volume, uint64_t *billionths)
{
    if (volume.high == 0) {
        *billionths = volume.low % BILLION;
        return volume.low / BILLION;
    }
    __uint128_t all = (__uint128_t)volume.high << 64 | volume.low;
    *billionths = (uint64_t)(all % BILLION);
    return (uint64_t)(all / BILLION);
}

bool row_fits(const struct row *row)
{
    return row->bar.volume.high < BILLION / 2;
}

void row_merge_later(struct row *row, struct bar later)
{
    struct bar *bar = &row->bar;
    if (later.first_ns == bar->first_ns && id_of_rank(bar->first_rank) < 0 &&
        id_of_rank(later.first_rank) >= 0) {
        later.first_rank = bar->first_rank;
    }
    if (later.last_ns == bar->last_ns && id_of_rank(bar->last_rank) < 0 &&
        id_of_rank(later.last_rank) >= 0) {
        later.last_rank = bar->last_rank;
    }
    bar_merge(bar, &later);
}

double rows_volume(struct volume volume)
{
    uint64_t billionths;
    uint64_t units = whole_units(volume, &billionths);
    return ((double)units * 1e9 + (double)billionths) / 1e9;
}

static void bind_volume(sqlite3_stmt *statement, int at, struct volume volume)
{
    uint64_t billionths;
    sqlite3_bind_int64(statement, at, (int64_t)whole_units(volume, &billionths));
    sqlite3_bind_int64(statement, at + 1, (int64_t)billionths);
}

static void bind_plain_values(sqlite3_stmt *statement, int at, const struct row *row)
{
    const struct bar *bar = &row->bar;
    sqlite3_bind_double(statement, at, bar->open);
    sqlite3_bind_double(statement, at + 1, bar->high);
    sqlite3_bind_double(statement, at + 2, bar->low);
    sqlite3_bind_double(statement, at + 3, bar->close);
    sqlite3_bind_double(statement, at + 4, bar->notional);
    sqlite3_bind_int64(statement, at + 5, bar->count);
    sqlite3_bind_int64(statement, at + 6, bar->first_ns - row->period.start_s * SECOND_NS);
    sqlite3_bind_int64(statement, at + 7, bar->last_ns - row->period.start_s * SECOND_NS);
    bind_volume(statement, at + 8, bar->volume);
}

static void bind_id(sqlite3_stmt *statement, int at, int64_t rank)
{
    if (id_of_rank(rank) < 0) {
        sqlite3_bind_null(statement, at);
    } else {
        sqlite3_bind_int64(statement, at, id_of_rank(rank));
    }
}

static void bind_values(sqlite3_stmt *statement, int at, const struct row *row)
{
    bind_plain_values(statement, at, row);
    bind_volume(statement, at + PLAIN_COUNT, row->bar.buy);
    bind_volume(statement, at + PLAIN_COUNT + 2, row->bar.sell);
    bind_id(statement, at + PLAIN_COUNT + 4, row->bar.first_rank);
    bind_id(statement, at + PLAIN_COUNT + 5, row->bar.last_rank);
}

/* Most rows need no date, sides or ids, and binding those is a tenth of an import's writing. */
static bool is_plain(const struct queued_row *item)
{
    const struct bar *bar = &item->row.bar;
    return item->owner.intraday && id_of_rank(bar->first_rank) < 0 &&
           id_of_rank(bar->last_rank) < 0 &&
           (bar->buy.low | bar->buy.high | bar->sell.low | bar->sell.high) == 0;
}

/* Returns the next parameter. */
static int bind_row(sqlite3_stmt *statement, int at, const struct queued_row *item, bool plain)
{
    const struct row *row = &item->row;
    sqlite3_bind_int64(statement, at, item->owner.series);
    sqlite3_bind_int64(statement, at + 1, row->period.start_s);
    sqlite3_bind_int64(statement, at + 2, row->period.end_s - row->period.start_s);
    sqlite3_bind_int64(statement, at + 3, row->period.date);
    at += KEY_COUNT;
    if (plain) {
        bind_plain_values(statement, at, row);
        return at + PLAIN_COUNT;
    }
    bind_values(statement, at, row);
    at += VALUE_COUNT;
    if (item->owner.intraday) {
        sqlite3_bind_null(statement, at);
    } else {
        sqlite3_bind_text(statement, at, date_format(row->period.date).text, -1, SQLITE_TRANSIENT);
    }
    return at + 1;
}

static void insert(struct sql *sql, const char *text, bool plain, const struct queued_row *items,
                   int count)
{
    sqlite3_stmt *statement = sql_query(sql, text, "");
    for (int i = 0, at = 1; statement != NULL && i < count; i++) {
        at = bind_row(statement, at, &items[i], plain);
    }
    sql_row(sql, statement);
}

void rows_enqueue(struct sql *sql, struct row_queue *queue, struct row_owner owner,
                  const struct row *row)
{
    queue->items[queue->count++] = (struct queued_row){owner, *row};
    if (queue->count < ROWS_PER_INSERT) {
        return;
    }
    bool plain = true;
    for (int i = 0; plain && i < queue->count; i++) {
        plain = is_plain(&queue->items[i]);
    }
    if (queue->statements[plain] == NULL) {
        struct buffer text = {0};
        buffer_printf(&text, "%s", plain ? INSERT_PLAIN : INSERT_HISTORY);
        for (int i = 1; i < ROWS_PER_INSERT; i++) {
            buffer_printf(&text, ",%s", plain ? PLAIN_ROW_MARKS : ROW_MARKS);
        }
        queue->statements[plain] = text.data;
    }
    insert(sql, queue->statements[plain], plain, queue->items, queue->count);
    queue->count = 0;
}

void rows_flush(struct sql *sql, struct row_queue *queue)
{
    for (int i = 0; i < queue->count; i++) {
        insert(sql, INSERT_HISTORY, false, &queue->items[i], 1);
    }
    queue->count = 0;
}

void rows_release_queue(struct row_queue *queue)
{
    free(queue->statements[false]);
    free(queue->statements[true]);
}

void rows_update_history(struct sql *sql, int64_t series, const struct row *row)
{
    sqlite3_stmt *statement = sql_query(sql,
                                        "UPDATE OR FAIL store_history SET (" VALUE_COLUMNS
                                        ") = (" VALUE_MARKS ") WHERE series = ? AND start_s = ?",
                                        "");
    if (statement != NULL) {
        bind_values(statement, 1, row);
        sqlite3_bind_int64(statement, VALUE_COUNT + 1, series);
        sqlite3_bind_int64(statement, VALUE_COUNT + 2, row->period.start_s);
    }
    sql_row(sql, statement);
}

void rows_write_live(struct sql *sql, struct row_owner owner, const struct row *row, int64_t *id)
{
    if (*id == 0) {
        insert(sql, "INSERT OR FAIL INTO store_live " ROW_COLUMNS " VALUES " ROW_MARKS, false,
               &(struct queued_row){owner, *row}, 1);
        *id = sqlite3_last_insert_rowid(sql->db);
        return;
    }
    sqlite3_stmt *statement = sql_query(
        sql, "UPDATE OR FAIL store_live SET (" VALUE_COLUMNS ") = (" VALUE_MARKS ") WHERE id = ?",
        "");
    if (statement != NULL) {
        bind_values(statement, 1, row);
        sqlite3_bind_int64(statement, VALUE_COUNT + 1, *id);
    }
    sql_row(sql, statement);
}

static struct volume read_volume(sqlite3_stmt *statement, int at)
{
    return volume_of((uint64_t)sqlite3_column_int64(statement, at),
                     (uint64_t)sqlite3_column_int64(statement, at + 1));
}

static int64_t read_rank(sqlite3_stmt *statement, int at)
{
    return sqlite3_column_type(statement, at) == SQLITE_NULL
               ? 0
               : rank_of_id(sqlite3_column_int64(statement, at));
}

bool rows_next(struct sql *sql, sqlite3_stmt *selection, struct row *out, int64_t *live_id)
{
    if (!sql_row(sql, selection)) {
        return false;
    }
    int64_t start_s = sqlite3_column_int64(selection, 0);
    out->period = (struct period){start_s, start_s + sqlite3_column_int64(selection, 1),
                                  sqlite3_column_int(selection, 2)};
    out->bar = (struct bar){
        .open = sqlite3_column_double(selection, 3),
        .high = sqlite3_column_double(selection, 4),
        .low = sqlite3_column_double(selection, 5),
        .close = sqlite3_column_double(selection, 6),
        .notional = sqlite3_column_double(selection, 7),
        .count = sqlite3_column_int64(selection, 8),
        .first_ns = start_s * SECOND_NS + sqlite3_column_int64(selection, 9),
        .last_ns = start_s * SECOND_NS + sqlite3_column_int64(selection, 10),
        .volume = read_volume(selection, 11),
        .buy = read_volume(selection, 13),
        .sell = read_volume(selection, 15),
        .first_rank = read_rank(selection, 17),
        .last_rank = read_rank(selection, 18),
    };
    if (live_id != NULL) {
        *live_id = sqlite3_column_int64(selection, 19);
    }
    return true;
}

static bool take_first(struct sql *sql, sqlite3_stmt *selection, struct row *out)
{
    bool found = rows_next(sql, selection, out, NULL);
    sqlite3_reset(selection);
    return found;
}

bool rows_find_history(struct sql *sql, int64_t series, int64_t start_s, struct row *out)
{
    return take_first(sql,
                      sql_query(sql,
                                "SELECT " READ_COLUMNS
                                " FROM store_history WHERE series = ? AND start_s = ?",
                                "ii", series, start_s),
                      out);
}

bool rows_find_before(struct sql *sql, int64_t series, int64_t to_s, struct row *out)
{
    return take_first(
        sql,
        sql_query(sql, SELECT_BOTH("start_s < ?2") " ORDER BY 1 DESC LIMIT 1", "ii", series, to_s),
        out);
}

sqlite3_stmt *rows_select_live(struct sql *sql, int64_t series)
{
    return sql_query(sql, "SELECT " READ_COLUMNS ", id FROM store_live WHERE series = ? ORDER BY 1",
                     "i", series);
}

sqlite3_stmt *rows_select(struct sql *sql, int64_t series, int64_t from_s, int64_t to_s)
{
    return sql_query(sql, SELECT_BOTH("start_s >= ?2 AND start_s < ?3") " ORDER BY 1", "iii",
                     series, from_s, to_s);
}

int64_t rows_count_ticks(struct sql *sql, int64_t series, int64_t from_s, int64_t to_s)
{
    return sql_integer(
        sql,
        sql_query(sql, "SELECT sum(count) FROM (" SELECT_BOTH("start_s >= ?2 AND start_s < ?3") ")",
                  "iii", series, from_s, to_s),
        0);
}
