#include "broker/bookmark.h"

#include <inttypes.h>

#include "core/subject.h"

static void load(struct sql *sql, const struct share *share, struct bookmark *out)
{
    sqlite3_stmt *row = sql_query(
        sql,
        "SELECT id, lines, last_sequence, options, layout, accepted, rejected, duplicate, empty, "
        "filtered, outside FROM store_sequences JOIN store_sources ON id = source "
        "WHERE stream = ? AND created_ns = ? AND subject = ? ORDER BY last_sequence DESC LIMIT 1",
        "sis", share->stream, share->created_ns, share->subject);
    while (sql_row(sql, row)) {
        out->position.source_id = sqlite3_column_int64(row, 0);
        out->position.lines = sqlite3_column_int64(row, 1);
        out->sequence = sqlite3_column_int64(row, 2);
        buffer_append_text(&out->options, sql_text(row, 3));
        buffer_append_text(&out->layouts, sql_text(row, 4));
        for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            out->position.counts.of[verdict] = sqlite3_column_int64(row, 5 + verdict);
        }
    }
}

static bool check_others(struct sql *sql, const struct source *source, bool is_new,
                         struct error *err)
{
    const struct share *share = &source->share;
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT created_ns, subject, name, last_sequence FROM "
                                  "store_sequences JOIN store_sources ON id = source "
                                  "WHERE stream = ? AND first_sequence IS NOT NULL",
                                  "s", share->stream);
    bool ok = true;
    while (sql_row(sql, row)) {
        bool same_stream = sqlite3_column_int64(row, 0) == share->created_ns;
        struct text subject = sql_text(row, 1);
        if (!same_stream && is_new && text_is(sql_text(row, 2), source->name)) {
            ok =
                error_set(err, ERROR_INPUT,
                          "the stream %s was recreated after this source had read it to message "
                          "%" PRId64 ". Nothing is read, since the new one may repeat those ticks: "
                          "to read it from its start, give the source a new name",
                          share->stream, (int64_t)sqlite3_column_int64(row, 3));
        } else if (same_stream && !text_is(subject, share->subject) &&
                   subjects_overlap(subject, text_of(share->subject))) {
            ok = error_set(err, ERROR_INPUT,
                           "the subject %s overlaps %s, which this database has read. Nothing is "
                           "read, since ticks would be skipped or count twice: go back to that "
                           "subject and give others a [source] of their own, or use a new database",
                           share->subject, subject.data);
        }
    }
    return ok;
}

bool bookmark_find(struct store *store, const struct source *source, struct bookmark *out,
                   struct error *err)
{
    *out = (struct bookmark){0};
    struct sql *sql = store_begin_reading(store);
    load(sql, &source->share, out);
    bool ok = check_others(sql, source, out->position.source_id == 0, err);
    return store_end_reading(store, err) && ok;
}

void bookmark_release(struct bookmark *bookmark)
{
    buffer_release(&bookmark->options);
    buffer_release(&bookmark->layouts);
}

bool claims_add(struct claims *claims, struct claim *claim, struct error *err)
{
    const struct share *share = &claim->source->share;
    bool ok = true;
    pthread_mutex_lock(&claims->mutex);
    for (const struct claim *other = claims->first; ok && other != NULL; other = other->next) {
        const struct share *taken = &other->source->share;
        ok = taken->created_ns != share->created_ns || strcmp(taken->stream, share->stream) != 0 ||
             !subjects_overlap(text_of(taken->subject), text_of(share->subject)) ||
             error_set(err, ERROR_INPUT,
                       "the subject %s overlaps %s, which [source %s] is reading. Nothing is read "
                       "until it lets go, since ticks would count twice",
                       share->subject, taken->subject, other->source->name);
    }
    if (ok) {
        claim->next = claims->first;
        claims->first = claim;
    }
    pthread_mutex_unlock(&claims->mutex);
    return ok;
}

void claims_remove(struct claims *claims, struct claim *claim)
{
    pthread_mutex_lock(&claims->mutex);
    for (struct claim **link = &claims->first; *link != NULL; link = &(*link)->next) {
        if (*link == claim) {
            *link = claim->next;
            break;
        }
    }
    pthread_mutex_unlock(&claims->mutex);
}
