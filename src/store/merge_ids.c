/* Unites a shard's trade ids with those of the shards before it, which must have none of them. */
#include <inttypes.h>

#include "core/memory.h"
#include "store/database.h"
#include "store/merge_internal.h"
#include "store/seen.h"

static bool has_id(const char *path, struct text symbol, int32_t day, int64_t id)
{
    struct sql sql;
    struct ids found = {0};
    if (database_open_reader(&sql, path, &(struct error){0})) {
        seen_find(&sql, symbol, &(struct ids){&(struct id_range){0, day, id, id}, 1}, &found);
    }
    sql_close(&sql);
    bool has = found.count > 0;
    ids_release(&found);
    return has;
}

static void refuse(struct merge *merge, struct text symbol, int32_t day, int64_t id)
{
    size_t other = 0;
    while (other + 1 < merge->at && !has_id(merge->paths[other], symbol, day, id)) {
        other++;
    }
    merge_refuse(merge, other, "they share the trade id %" PRId64 " of %s on %s", id, symbol.data,
                 date_format(day).text);
}

static void add_range(struct merge *merge, struct text symbol, int64_t symbol_id,
                      struct id_range range)
{
    struct id_range next;
    sqlite3_stmt *selection = seen_select(&merge->out, symbol_id, range.day, range.first);
    bool is_shared = seen_next(&merge->out, selection, &next) && next.first <= range.last;
    sqlite3_reset(selection);
    if (is_shared) {
        refuse(merge, symbol, range.day, MAX(range.first, next.first));
    } else {
        seen_join(&merge->out, symbol_id, range);
    }
}

void merge_ids(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard,
                  "SELECT day, first_id, last_id, name FROM store_trade_ids CROSS JOIN "
                  "store_symbols ON id = symbol",
                  "");
    for (struct id_range range; !merge->out.failed && seen_next(&merge->shard, row, &range);) {
        const struct listing *listing = catalog_find(&merge->catalog, sql_text(row, 3));
        if (listing != NULL) {
            add_range(merge, sql_text(row, 3), listing->id, range);
        }
    }
}
