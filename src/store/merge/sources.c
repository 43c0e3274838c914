/* Carries a shard's sources over, unless an earlier shard has counted the same records. */
#include <sys/param.h>

#include "model/subject.h"
#include "store/merge/internal.h"
#include "store/sources/positions.h"

/* The shard that a source of the result came from. */
static size_t shard_of(const struct merge *merge, int64_t source_id)
{
    size_t shard = merge->at;
    while (shard > 0 && merge->source_offsets[shard] >= source_id) {
        shard--;
    }
    return shard;
}

static bool share_first_tick(struct merge *merge, int64_t earlier_id, int64_t id)
{
    bool shared = false;
    sqlite3_stmt *own = sql_query(&merge->shard,
                                  "SELECT name, first_ns FROM store_file_spans JOIN store_symbols "
                                  "ON id = symbol WHERE source = ?",
                                  "i", id);
    while (sql_row(&merge->shard, own)) {
        sqlite3_stmt *same = sql_query(
            &merge->out,
            "SELECT 1 FROM store_file_spans JOIN store_symbols ON id = symbol WHERE source = "
            "? AND name = ? AND first_ns = ?",
            "iti", earlier_id, sql_text(own, 0), sql_int(own, 1));
        shared |= sql_integer(&merge->out, same, 0) != 0;
    }
    return shared;
}

/* Files of one key begin with the same record, which may be only a feed's greeting. They count as
 * one file if their content is equal, or if a symbol's first tick has the same time in both. */
static void compare_files(struct merge *merge, const struct known_source *earlier,
                          const struct known_source *own)
{
    size_t other = shard_of(merge, earlier->position.source_id);
    if (text_equal(buffer_text(&earlier->fingerprint.block_hashes),
                   buffer_text(&own->fingerprint.block_hashes))) {
        merge_refuse(merge, other, "they share a file, imported as %s and as %s", earlier->name,
                     own->name);
    } else if (!merge->add &&
               share_first_tick(merge, earlier->position.source_id, own->position.source_id)) {
        merge_refuse(merge, other, "they share a file's start: %s begins as %s does", own->name,
                     earlier->name);
    }
}

static void check_files(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard, "SELECT DISTINCT key FROM store_sources WHERE kind = 'file'", "");
    while (sql_row(&merge->shard, row)) {
        uint64_t key = (uint64_t)sql_int(row, 0);
        struct known_sources earlier = {0};
        struct known_sources own = {0};
        positions_find(&merge->out, SOURCE_FILE, key, &earlier);
        if (earlier.count > 0) {
            positions_find(&merge->shard, SOURCE_FILE, key, &own);
        }
        for (size_t i = 0; i < earlier.count * own.count; i++) {
            compare_files(merge, &earlier.items[i / own.count], &own.items[i % own.count]);
        }
        known_sources_release(&earlier);
        known_sources_release(&own);
    }
}

static void check_streams(struct merge *merge)
{
    sqlite3_stmt *row =
        sql_query(&merge->shard, "SELECT name FROM store_sources WHERE kind = 'stream'", "");
    while (sql_row(&merge->shard, row)) {
        int64_t earlier_id = sql_scalar(
            &merge->out, 0, "SELECT id FROM store_sources WHERE name = ? AND kind = 'stream'", "t",
            sql_text(row, 0));
        if (earlier_id != 0) {
            merge_refuse(merge, shard_of(merge, earlier_id),
                         "they share the first records of the stream %s", sql_string(row, 0));
        }
    }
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

static void check_messages(struct merge *merge, struct text stream, struct text subject,
                           const struct message_range *range)
{
    sqlite3_stmt *row = sql_query(
        &merge->out,
        "SELECT source, subject, max(first_sequence, ?2), min(last_sequence, "
        "?3), " MESSAGE_RANGE_COLUMNS
        " FROM store_sequences WHERE stream = ?1 AND last_sequence >= ?2 AND first_sequence <= ?3",
        "tii", stream, range->first_sequence, range->last_sequence);
    while (sql_row(&merge->out, row)) {
        struct message_range earlier = positions_read_messages(row, 4);
        if (subjects_overlap(sql_text(row, 1), subject) && are_of_one_stream(&earlier, range)) {
            merge_refuse(merge, shard_of(merge, sql_int(row, 0)),
                         "they share records of the JetStream stream %.*s: both read its "
                         "messages %s to %s, as %s and as %.*s",
                         TEXT_ARGS(stream), sql_string(row, 2), sql_string(row, 3),
                         sql_string(row, 1), TEXT_ARGS(subject));
        }
    }
}

static void check_jetstream_sources(struct merge *merge)
{
    sqlite3_stmt *row = sql_query(&merge->shard,
                                  "SELECT stream, subject, " MESSAGE_RANGE_COLUMNS
                                  " FROM store_sequences WHERE first_sequence IS NOT NULL",
                                  "");
    while (sql_row(&merge->shard, row)) {
        struct message_range range = positions_read_messages(row, 2);
        check_messages(merge, sql_text(row, 0), sql_text(row, 1), &range);
    }
}

void merge_sources(struct merge *merge)
{
    struct sql *out = &merge->out;
    int64_t offset = positions_last_id(out);
    merge->source_offsets[merge->at] = offset;
    check_files(merge);
    check_streams(merge);
    check_jetstream_sources(merge);
    sql_copy_table(out, &merge->shard, "store_sources", offset);
    sql_copy_table(out, &merge->shard, "store_sequences", offset);
    sql_copy_table(out, &merge->shard, "store_prints", offset);
    sql_copy_table(out, &merge->shard, "store_blocks", offset);
    sql_copy_table(out, &merge->shard, "store_lost_days", offset);
    sql_copy_table(out, &merge->shard, "store_rejects",
                   sql_scalar(out, 0, "SELECT max(id) FROM store_rejects", ""));
    positions_trim_rejects(out);
}
