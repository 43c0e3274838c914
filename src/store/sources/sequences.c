#include "store/sources/sequences.h"

#include "base/memory.h"
#include "model/subject.h"

void sequences_save(struct sql *sql, int64_t id, const struct source *source,
                    const struct batch *batch)
{
    const struct message_range *range = &batch->messages;
    const struct stream_mark *mark = &range->mark;
    if (range->last_sequence != 0) {
        sql_run(
            sql,
            "INSERT INTO store_sequences (source, stream, subject, " SEQUENCES_RANGE_COLUMNS
            ") VALUES (?1, ?2, ?3, nullif(?4, 0), ?5, ?6, ?7, ?8, ?9, ?10) "
            "ON CONFLICT DO UPDATE SET first_sequence = coalesce(first_sequence, nullif(?4, 0)), "
            "first_ns = iif(coalesce(first_sequence, ?4) = ?4, ?6, first_ns), "
            "last_sequence = max(last_sequence, ?5), "
            "(created_ns, seen_ns, mark_sequence, mark_ns) = (?7, ?8, ?9, ?10)",
            "issiiiiiii", id, source->share.stream, source->share.subject, range->first_sequence,
            range->last_sequence, range->first_ns, mark->created_ns, mark->seen_ns, mark->sequence,
            mark->time_ns);
    }
    if (batch->layouts.length > 0) {
        sql_run(sql, "UPDATE store_sources SET (options, layout) = (?, ?) WHERE id = ?", "sti",
                source->options, buffer_text(&batch->layouts), id);
    }
    sql_run(sql, "UPDATE store_sources SET name = ?1 WHERE id = ?2 AND name != ?1", "si",
            source->name, id);
}

struct message_range sequences_read_range(sqlite3_stmt *row, int column)
{
    return (struct message_range){
        .first_sequence = sqlite3_column_int64(row, column),
        .last_sequence = sqlite3_column_int64(row, column + 1),
        .first_ns = sqlite3_column_int64(row, column + 2),
        .mark = {sqlite3_column_int64(row, column + 3), sqlite3_column_int64(row, column + 4),
                 sqlite3_column_int64(row, column + 5), sqlite3_column_int64(row, column + 6)},
    };
}

/* Within one stream a sequence has one time, and later sequences have later times. */
static bool may_share_stream(int64_t a, int64_t a_ns, int64_t b, int64_t b_ns)
{
    return a_ns == 0 || b_ns == 0 ||
           (a == b  ? a_ns == b_ns
            : a < b ? a_ns <= b_ns + SEQUENCES_SLACK_NS
                    : b_ns <= a_ns + SEQUENCES_SLACK_NS);
}

static bool fits_range(int64_t sequence, int64_t time_ns, const struct message_range *range)
{
    return may_share_stream(sequence, time_ns, range->first_sequence, range->first_ns) &&
           may_share_stream(sequence, time_ns, range->mark.sequence, range->mark.time_ns);
}

/* A recreated stream begins after the old one was last seen. */
static bool began_by(const struct message_range *range, int64_t seen_ns)
{
    int64_t created_ns = range->mark.created_ns;
    int64_t began_ns = range->first_ns == 0 ? created_ns : MIN(created_ns, range->first_ns);
    return seen_ns != 0 && began_ns <= seen_ns + SEQUENCES_SLACK_NS;
}

static bool are_of_one_stream(const struct message_range *a, const struct message_range *b)
{
    return a->mark.created_ns == b->mark.created_ns ||
           (began_by(a, b->mark.seen_ns) && began_by(b, a->mark.seen_ns) &&
            fits_range(a->first_sequence, a->first_ns, b) &&
            fits_range(a->mark.sequence, a->mark.time_ns, b));
}

static void check_share(struct merge *merge, struct text stream, struct text subject,
                        const struct message_range *range)
{
    sqlite3_stmt *met = sql_query(
        &merge->out,
        "SELECT source, subject, max(first_sequence, ?2), min(last_sequence, "
        "?3), " SEQUENCES_RANGE_COLUMNS
        " FROM store_sequences WHERE stream = ?1 AND last_sequence >= ?2 AND first_sequence <= ?3",
        "tii", stream, range->first_sequence, range->last_sequence);
    while (sql_row(&merge->out, met)) {
        struct message_range earlier = sequences_read_range(met, 4);
        if (subjects_overlap(sql_text(met, 1), subject) && are_of_one_stream(&earlier, range)) {
            merge_refuse(merge, merge_shard_of(merge, sqlite3_column_int64(met, 0)),
                         "they share records of the JetStream stream %.*s: both read its "
                         "messages %s to %s, as %s and as %.*s",
                         TEXT_ARGS(stream), sql_string(met, 2), sql_string(met, 3),
                         sql_string(met, 1), TEXT_ARGS(subject));
        }
    }
}

void sequences_check_shard(struct merge *merge)
{
    sqlite3_stmt *row = sql_query(&merge->shard,
                                  "SELECT stream, subject, " SEQUENCES_RANGE_COLUMNS
                                  " FROM store_sequences WHERE first_sequence IS NOT NULL",
                                  "");
    while (sql_row(&merge->shard, row)) {
        struct message_range range = sequences_read_range(row, 2);
        check_share(merge, sql_text(row, 0), sql_text(row, 1), &range);
    }
}
