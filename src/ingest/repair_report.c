#include "ingest/repair_report.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/json.h"
#include "model/date.h"

#define SYMBOLS_SHOWN 20

void preview_write_text(const struct repair_preview *plan, const char *verb, bool dry,
                        struct buffer *out)
{
    for (uint32_t id = 0; id < MIN(plan->symbols.count, SYMBOLS_SHOWN); id++) {
        const struct previewed_symbol *item = &plan->items[id];
        buffer_printf(out, dry ? "would %s" : "%sd", verb);
        buffer_printf(out, " %s %s: %" PRId64 " day%s, %" PRId64 " ticks",
                      symbols_name(&plan->symbols, id).data,
                      date_format_range(item->first_date, item->last_date).text, item->days,
                      item->days == 1 ? "" : "s", item->stored_ticks);
        if (item->new_ticks > 0) {
            buffer_printf(out, " before and %" PRId64 " after", item->new_ticks);
        }
        if (item->new_days > 0) {
            buffer_printf(out, " (%" PRId64 " of those days had none)", item->new_days);
        }
        buffer_printf(out, "\n");
    }
    if (plan->symbols.count > SYMBOLS_SHOWN) {
        buffer_printf(out, "and %zu more symbols, which --output json lists\n",
                      plan->symbols.count - SYMBOLS_SHOWN);
    } else if (plan->symbols.count == 0) {
        buffer_printf(out, "there is no day to %s\n", verb);
    }
}

void preview_write_json(const struct repair_preview *plan, const char *verb, bool dry,
                        struct buffer *out)
{
    yajl_gen json = json_begin(out);
    json_object(json, NULL);
    json_string(json, "action", verb);
    json_boolean(json, "dry_run", dry);
    json_array(json, "symbols");
    for (uint32_t id = 0; id < plan->symbols.count; id++) {
        const struct previewed_symbol *item = &plan->items[id];
        json_object(json, NULL);
        json_string(json, "symbol", symbols_name(&plan->symbols, id).data);
        json_integer(json, "days", item->days);
        json_string(json, "first_day", date_format(item->first_date).text);
        json_string(json, "last_day", date_format(item->last_date).text);
        json_integer(json, "stored_ticks", item->stored_ticks);
        json_integer(json, "new_ticks", item->new_ticks);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    json_end(json, out);
}
