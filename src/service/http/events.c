#include "service/http/events.h"

#include <inttypes.h>

#include "service/view/columns.h"

#define ID_OF_ALL "start"

bool events_parse_id(struct text id, int64_t *resume_s, struct error *err)
{
    *resume_s = text_is(id, ID_OF_ALL) ? INT64_MIN : NO_RESUME;
    return id.length == 0 || *resume_s == INT64_MIN || text_to_integer(id, resume_s) ||
           error_set(err, ERROR_CONFIG, "'%s' is no event's id", SHOWN(id));
}

static yajl_gen begin_event(struct buffer *out, const char *name, int64_t resume_s)
{
    buffer_printf(out, "event: %s\n", name);
    if (resume_s == INT64_MIN) {
        buffer_printf(out, "id: " ID_OF_ALL "\ndata: ");
    } else {
        buffer_printf(out, "id: %" PRId64 "\ndata: ", resume_s);
    }
    return json_begin(out);
}

static void end_event(struct buffer *out, yajl_gen json)
{
    json_end(json, out);
    buffer_printf(out, "\n");
}

static void write_change(const struct follower *follower, const struct bar_change *change,
                         yajl_gen json)
{
    columns_write_bar(
        (struct bar_label){follower->symbol, follower->interval, bar_state_name(change->state)},
        &change->row, (struct columns_sink){.json = json});
}

static void write_start(yajl_gen json, int64_t from_s)
{
    json_object(json, NULL);
    if (from_s == INT64_MIN) {
        json_string(json, "from_s", NULL);
    } else {
        json_integer(json, "from_s", from_s);
    }
}

void events_write(const struct follower *follower, const struct bar_changes *result,
                  struct buffer *out)
{
    if (result->stale_from_s < result->stale_to_s) {
        /* With this id, a client that disconnects now gets the event again. */
        yajl_gen json = begin_event(out, "stale", result->stale_from_s);
        write_start(json, result->stale_from_s);
        json_integer(json, "to_s", result->stale_to_s);
        yajl_gen_map_close(json);
        end_event(out, json);
    }
    if (result->is_snapshot) {
        yajl_gen json = begin_event(out, "snapshot", result->resume_s);
        write_start(json, result->from_s);
        json_array(json, "bars");
        for (size_t i = 0; i < result->count; i++) {
            write_change(follower, &result->changes[i], json);
        }
        yajl_gen_array_close(json);
        yajl_gen_map_close(json);
        end_event(out, json);
    }
    for (size_t i = 0; !result->is_snapshot && i < result->count; i++) {
        yajl_gen json = begin_event(out, "bar", result->resume_s);
        write_change(follower, &result->changes[i], json);
        end_event(out, json);
    }
}
