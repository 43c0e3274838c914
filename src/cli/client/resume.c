#include "cli/client/resume.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "config/settings.h"
#include "model/fingerprint.h"
#include "service/nats/consumer.h"

#define CHECKPOINT_HEADER "Candled-Checkpoint"
#define PREVIOUS_HEADER "Candled-Previous" /* The sequence and time of the message before. */
#define REACH_HEADER "Candled-Reach"
#define NUMBERS_MAX 6

#define PIPE_ADVICE "`cat FILE | candled send ... -`"

void resume_init(struct resume *out, const struct options *options, const struct sorter *sorter)
{
    struct buffer text = {0};
    *out = (struct resume){0};
    buffer_printf(&text, "%s\n%s\n%" PRIx64, sorter->layout->prefix, sorter->layout->symbol,
                  sorter->outbox->first_hash);
    buffer_printf(&out->subject, "%s.0.%%file-%016" PRIx64, options_text(options, OPTION_SUBJECT),
                  fingerprint_hash(buffer_text(&text)));
    buffer_clear(&text);
    settings_describe_reading(options, false, &text);
    buffer_printf(&text, "partitions=%" PRId64, options_number(options, OPTION_PARTITIONS));
    out->own.options_hash = fingerprint_hash(buffer_text(&text));
    buffer_release(&text);
}

void resume_release(struct resume *resume)
{
    buffer_release(&resume->subject);
    symbols_release(&resume->subjects);
    free(resume->reaches);
}

static natsStatus write_numbers(natsMsg *message, const char *key, const int64_t *numbers,
                                size_t count)
{
    char text[NUMBERS_MAX * sizeof " -9223372036854775808"];
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        length += (size_t)snprintf(text + length, sizeof text - length, " %" PRId64, numbers[i]);
    }
    return natsMsgHeader_Set(message, key, text + 1);
}

static bool read_numbers(natsMsg *message, const char *key, int64_t *numbers, size_t count)
{
    const char *value;
    if (natsMsgHeader_Get(message, key, &value) != NATS_OK) {
        return false;
    }
    struct text rest = text_of(value);
    struct text word;
    size_t at = 0;
    while (at < count && text_split(&rest, ' ', &word) && text_to_integer(word, &numbers[at])) {
        at++;
    }
    return at == count;
}

static bool read_checkpoint(natsMsg *message, struct checkpoint *out, struct error *err)
{
    int64_t n[NUMBERS_MAX];
    if (!read_numbers(message, CHECKPOINT_HEADER, n, COUNT_OF(n)) || n[0] <= 0 || n[3] < 0 ||
        n[4] < n[3]) {
        return error_set(err, ERROR_INPUT,
                         "the last message on %s is not a checkpoint of `candled send`: delete it",
                         natsMsg_GetSubject(message));
    }
    *out = (struct checkpoint){n[0],
                               (uint64_t)n[1],
                               (uint64_t)n[2],
                               n[3],
                               n[4],
                               n[5] != 0,
                               (int64_t)natsMsg_GetSequence(message)};
    return true;
}

static natsStatus write_checkpoint(natsMsg *message, const struct checkpoint *checkpoint)
{
    const int64_t numbers[NUMBERS_MAX] = {
        checkpoint->file_bytes,   (int64_t)checkpoint->file_hash, (int64_t)checkpoint->options_hash,
        checkpoint->first_record, checkpoint->end_record,         checkpoint->is_last,
    };
    return write_numbers(message, CHECKPOINT_HEADER, numbers, COUNT_OF(numbers));
}

static bool find_last(struct resume *resume, struct link *link, struct error *err)
{
    natsMsg *message;
    resume->last = (struct checkpoint){0};
    bool ok = link_find_last(link, resume->subject.data, &message, err) &&
              (message == NULL || read_checkpoint(message, &resume->last, err));
    natsMsg_Destroy(message);
    return ok;
}

/* No message that the stream has dropped is later than `*out_ns`. */
static bool find_horizon(struct link *link, const struct stream_facts *facts, int64_t *out_ns,
                         struct error *err)
{
    if (facts->first_sequence > facts->last_sequence) {
        *out_ns = facts->last_ns != 0 ? facts->last_ns : INT64_MAX;
        return true;
    }
    /* A stream that had run empty may have dropped its last message long before this one. */
    natsMsg *oldest;
    int64_t previous[2];
    bool ok = link_find_message(link, facts->first_sequence, &oldest, err);
    bool tells = oldest != NULL && read_numbers(oldest, PREVIOUS_HEADER, previous, 2) &&
                 previous[0] == facts->first_sequence - 1 && previous[1] != 0;
    *out_ns = tells ? previous[1] : facts->first_ns;
    natsMsg_Destroy(oldest);
    return ok;
}

/* A file without a checkpoint is new, unless the stream has dropped that. */
static bool check_new(struct link *link, const struct stream_facts *facts, int64_t file_ns,
                      struct error *err)
{
    int64_t horizon_ns;
    if (facts->first_sequence <= 1) {
        return true;
    }
    if (!find_horizon(link, facts, &horizon_ns, err)) {
        return false;
    }
    if (file_ns <= horizon_ns) {
        return error_set(
            err, ERROR_INPUT,
            "the stream %s has dropped messages since this file was made, so it cannot "
            "say whether the file was published before. If it was not, send a new "
            "copy of it, made by `cp`, or use " PIPE_ADVICE,
            link->stream);
    }
    log_info("the file is newer than all that the stream has dropped, so it is taken as new; if it "
             "is a copy of one that was published before then, its ticks count again");
    return true;
}

static bool check_known(const struct resume *resume, const struct digest *digest, struct error *err)
{
    const struct checkpoint *last = &resume->last;
    if (digest->bytes < last->file_bytes || digest->prefix_hash != last->file_hash) {
        return error_set(
            err, ERROR_INPUT,
            "it begins as a file that was published did, and then differs or ends "
            "sooner. To count all of its ticks, also those that the two share, use " PIPE_ADVICE);
    }
    if (last->options_hash != resume->own.options_hash) {
        return error_set(err, ERROR_INPUT,
                         "it was published with other --partitions or options for reading. Give "
                         "those, or to count all of its ticks again, use " PIPE_ADVICE);
    }
    return !last->is_last || !digest->prefix_cuts_line ||
           error_set(err, ERROR_INPUT,
                     "it has grown in the middle of record %" PRId64 ", which was published cut "
                     "short. Put the records that the stream lacks in a file of their own",
                     last->end_record);
}

static void note_reach(struct resume *resume, natsMsg *message)
{
    int64_t numbers[2];
    if (read_numbers(message, REACH_HEADER, numbers, 2) && numbers[0] == resume->last.sequence) {
        uint32_t id = symbols_intern(&resume->subjects, text_of(natsMsg_GetSubject(message)));
        RESERVE(resume->reaches, resume->reach_capacity, (size_t)id + 1);
        resume->reaches[id] = (size_t)numbers[1];
    }
}

/* Every subject is read, since only a gap in the sequences shows that a message is gone. */
static bool read_round(struct resume *resume, struct consumer *consumer, int64_t last_sequence,
                       struct error *err)
{
    for (int64_t next = resume->last.sequence + 1; next <= last_sequence;) {
        struct consumed consumed;
        if (!consumer_next(consumer, LINK_TIMEOUT_MS, &consumed, err)) {
            return false;
        }
        if (consumed.kind == CONSUMED_MESSAGE && consumed.sequence == next) {
            note_reach(resume, consumer->held);
            next++;
        } else if (consumed.sequence >= next) {
            return error_set(
                err, ERROR_INPUT,
                "the stream has dropped message %" PRId64 ", so it cannot say which "
                "of the records %" PRId64 " to %" PRId64 " were published. Those before "
                "were, and those after were not: put the ones to add in a file of their "
                "own, and use " PIPE_ADVICE,
                next, resume->last.first_record + 1, resume->last.end_record);
        }
    }
    return true;
}

static bool recover_round(struct resume *resume, struct link *link,
                          const struct stream_facts *facts, struct error *err)
{
    const struct checkpoint *last = &resume->last;
    symbols_clear(&resume->subjects);
    if (last->first_record == last->end_record) {
        return true;
    }
    struct consumer consumer;
    bool ok = consumer_open_headers(&consumer, link, last->sequence + 1, err) &&
              read_round(resume, &consumer, facts->last_sequence, err);
    consumer_close(&consumer);
    return ok;
}

bool resume_recover(struct resume *resume, struct link *link, struct outbox *outbox,
                    struct error *err)
{
    struct stream_facts facts;
    struct digest digest;
    if (!find_last(resume, link, err) ||
        !outbox_digest(outbox, resume->last.file_bytes, &digest, err) ||
        !link_describe_stream(link, &facts, err)) {
        return false;
    }
    resume->own.file_bytes = digest.bytes;
    resume->own.file_hash = digest.hash;
    return resume->last.sequence == 0
               ? check_new(link, &facts, outbox->made_ns, err)
               : check_known(resume, &digest, err) && recover_round(resume, link, &facts, err);
}

size_t resume_reach(const struct resume *resume, struct text subject)
{
    uint32_t id = symbols_find(&resume->subjects, subject);
    return id == SYMBOL_NONE ? 0 : resume->reaches[id];
}

static bool offer(const struct resume *resume, struct link *link, const struct stream_facts *facts,
                  const struct checkpoint *next, const char *id, struct receipt *out,
                  struct error *err)
{
    const int64_t previous[] = {facts->last_sequence, facts->last_ns};
    natsMsg *message = NULL;
    natsMsg *answer = NULL;
    natsStatus status = natsMsg_Create(&message, resume->subject.data, NULL, NULL, 0);
    status = status == NATS_OK ? link_identify(link, message, id) : status;
    status = status == NATS_OK ? write_checkpoint(message, next) : status;
    status = status == NATS_OK ? write_numbers(message, PREVIOUS_HEADER, previous, 2) : status;
    if (status == NATS_OK) {
        status = write_numbers(message, "Nats-Expected-Last-Subject-Sequence",
                               &resume->last.sequence, 1);
    }
    if (status == NATS_OK) {
        status = natsConnection_RequestMsg(&answer, link->connection, message, LINK_TIMEOUT_MS);
    }
    bool ok = link_read_receipt(link, status, answer, out, err);
    natsMsg_Destroy(answer);
    natsMsg_Destroy(message);
    return ok;
}

/* The subject's last message is not the expected one. Gives its sequence if it is an earlier try of
 * this checkpoint, and 0 if the stream has dropped them all. */
static bool explain_conflict(const struct resume *resume, struct link *link, const char *id,
                             int64_t *sequence, struct error *err)
{
    natsMsg *message;
    const char *found_id;
    if (!link_find_last(link, resume->subject.data, &message, err)) {
        return false;
    }
    bool ok = message == NULL ||
              (natsMsgHeader_Get(message, "Nats-Msg-Id", &found_id) == NATS_OK &&
               strcmp(found_id, id) == 0) ||
              error_set(err, ERROR_INPUT,
                        "another `candled send` is publishing this file, or one that begins alike");
    *sequence = message == NULL ? 0 : (int64_t)natsMsg_GetSequence(message);
    natsMsg_Destroy(message);
    return ok;
}

bool resume_advance(struct resume *resume, struct link *link, const struct stream_facts *facts,
                    struct checkpoint next, const char *id, struct error *err)
{
    struct receipt receipt;
    bool ok = offer(resume, link, facts, &next, id, &receipt, err);
    if (!ok && receipt.code == JSStreamWrongLastSequenceErr) {
        ok = explain_conflict(resume, link, id, &receipt.sequence, err);
    }
    if (ok && receipt.sequence == 0) {
        resume->last.sequence = 0;
        ok = offer(resume, link, facts, &next, id, &receipt, err);
    }
    if (ok) {
        resume->last = next;
        resume->last.sequence = receipt.sequence;
        symbols_clear(&resume->subjects);
    }
    return ok;
}

natsStatus resume_label(const struct resume *resume, natsMsg *message, size_t reach)
{
    return write_numbers(message, REACH_HEADER, (int64_t[]){resume->last.sequence, (int64_t)reach},
                         2);
}
