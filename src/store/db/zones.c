#include "store/db/zones.h"

#include <sys/param.h>

#include "base/log.h"
#include "model/date.h"
#include "model/fingerprint.h"
#include "model/zone.h"
#include "store/bars/catalog.h"

/* Keeps the last stored day's close before the splice, whether clocks move forward or back. */
#define SPLICE_DELAY_S 60

#define SELECT_ZONES                                                                               \
    "SELECT name, tzdata_hash FROM store_zones UNION SELECT zone, 0 FROM store_markets WHERE "     \
    "zone NOT IN (SELECT name FROM store_zones)"

static int64_t hash_of(const struct zone *zone)
{
    struct buffer saved = {0};
    zone_save(zone, &saved);
    int64_t hash = (int64_t)fingerprint_hash(buffer_text(&saved));
    buffer_release(&saved);
    return hash;
}

struct zone *zones_read(struct sql *sql, const char *name)
{
    struct zone *zone = NULL;
    sqlite3_stmt *row = sql_query(sql, "SELECT changes FROM store_zones WHERE name = ?", "s", name);
    while (sql_row(sql, row)) {
        zone = zone_load(name, sql_text(row, 0));
    }
    return zone;
}

void zones_keep(struct sql *sql, const struct zone *zone)
{
    struct buffer saved = {0};
    zone_save(zone, &saved);
    sql_run(sql, "INSERT OR IGNORE INTO store_zones VALUES (?, ?, ?)", "sti", zone->name,
            buffer_text(&saved), hash_of(zone));
    buffer_release(&saved);
}

/* The first stored zone that has changed in the system's tzdata, as it is there; or NULL. */
static struct zone *find_stale(struct sql *sql)
{
    sqlite3_stmt *row = sql_query(sql, SELECT_ZONES, "");
    for (struct zone *zone; sql_row(sql, row);) {
        if (!tzdata_load(sql_string(row, 0), &zone, &(struct error){0})) {
            continue; /* tzdata no longer has it, so the stored copy stays in use. */
        }
        if (hash_of(zone) != sql_int(row, 1)) {
            sqlite3_reset(row);
            return zone;
        }
        zone_destroy(zone);
    }
    return NULL;
}

/* INT64_MIN if no symbol of the zone has bars. */
static int64_t end_of_stored_days(struct sql *sql, const char *name)
{
    struct catalog catalog = CATALOG_EMPTY;
    int64_t end_s = INT64_MIN;
    catalog_load(&catalog, sql, NULL);
    for (size_t id = 0; !sql->failed && id < catalog.names.count; id++) {
        const struct stored_symbol *symbol = &catalog.symbols[id];
        for (size_t i = 0;
             strcmp(symbol->market->zone->name, name) == 0 && i < symbol->series_count; i++) {
            struct row row;
            if (rows_find_before(sql, symbol->series[i]->id, INT64_MAX, &row)) {
                int32_t date = market_day(symbol->market, row.bar.last_ns, &(struct period){0});
                end_s = MAX(end_s, market_usual_session(symbol->market, date).end_s);
            }
        }
    }
    catalog_release(&catalog);
    return end_s;
}

static void update(struct sql *sql, const struct zone *system)
{
    struct zone *stored = zones_read(sql, system->name);
    int64_t end_s = stored == NULL ? INT64_MIN : end_of_stored_days(sql, system->name);
    struct zone *zone = end_s == INT64_MIN ? zone_copy(system)
                                           : zone_splice(stored, system, end_s + SPLICE_DELAY_S);
    if (!zone_equal(zone, system)) {
        log_warning("tzdata has changed the past of %s. Stored days keep their times, and the new "
                    "rules apply after %s UTC",
                    zone->name, date_format_time(end_s, ' ').text);
    }
    sql_run(sql, "DELETE FROM store_zones WHERE name = ?", "s", zone->name);
    zones_keep(sql, zone);
    sql_run(sql, "UPDATE store_zones SET tzdata_hash = ? WHERE name = ?", "is", hash_of(system),
            zone->name);
    zone_destroy(zone);
    zone_destroy(stored);
}

/* A week or a month that reaches past the stored days ends by the new rules. */
static void correct_open_bars(struct sql *sql, const struct stored_symbol *symbol)
{
    for (size_t i = 0; i < symbol->series_count; i++) {
        const struct series *series = symbol->series[i];
        struct row last;
        if (interval_seconds(series->interval) > DAY_S &&
            rows_find_before(sql, series->id, INT64_MAX, &last)) {
            int64_t start_s = last.period.start_s;
            int64_t length_s =
                market_bar(symbol->market, series->interval, &last.period, 0).end_s - start_s;
            rows_set_length(sql, series->id, start_s, length_s);
        }
    }
}

void zones_update(struct sql *sql)
{
    struct zone *system = find_stale(sql);
    if (system == NULL) {
        return;
    }
    sql_script(sql, "BEGIN IMMEDIATE");
    for (; system != NULL; system = find_stale(sql)) {
        update(sql, system);
        zone_destroy(system);
    }
    struct catalog catalog = CATALOG_EMPTY;
    catalog_load(&catalog, sql, NULL);
    for (size_t id = 0; !sql->failed && id < catalog.names.count; id++) {
        correct_open_bars(sql, &catalog.symbols[id]);
    }
    catalog_release(&catalog);
    sql_script(sql, "COMMIT");
}
