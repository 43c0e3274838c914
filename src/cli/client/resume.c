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
#define OFFSET_HEADER "Candled-Reach"
#define NUMBERS_MAX 6

#define PIPE_ADVICE "`cat FILE | candled send ... -`"

void resume_init(struct resume *out, const struct options *options, const struct batcher *batcher)
{
    struct buffer text = {0};
    *out = (struct resume){0};
    buffer_printf(&text, "%s\n%s\n%" PRIx64, batcher->layout->prefix, batcher->layout->symbol,
                  batcher->buffer->first_hash);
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
    free(resume->offsets);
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

static bool read_checkpoint(natsMsg *message, struct checkpoint *out, struct error *err)
{
    int64_t n[NUMBERS_MAX];
    if (!link_read_numbers(message, CHECKPOINT_HEADER, n, COUNT_OF(n)) || n[0] <= 0 || n[3] < 0 ||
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

static bool find_last(struct resume *resume, struct broker_link *link, struct error *err)
{
    natsMsg *message;
    resume->last = (struct checkpoint){0};
    bool ok = link_find_last(link, resume->subject.data, &message, err) &&
              (message == NULL || read_checkpoint(message, &resume->last, err));
    natsMsg_Destroy(message);
    return ok;
}

/* Finds an upper bound on the times of the messages that the stream has dropped. */
static bool find_dropped_until(struct broker_link *link, const struct stream_info *info,
                               int64_t *out_ns, struct error *err)
{
    if (info->first_sequence > info->last_sequence) {
        *out_ns = info->last_ns != 0 ? info->last_ns : INT64_MAX;
        return true;
    }
    /* If the stream was once empty, the last dropped message may be much older than the oldest
     * remaining one. A checkpoint's header gives the exact time. */
    natsMsg *oldest;
    int64_t previous[2];
    bool ok = link_find_message(link, info->first_sequence, &oldest, err);
    bool has_previous = oldest != NULL && link_read_numbers(oldest, PREVIOUS_HEADER, previous, 2) &&
                        previous[0] == info->first_sequence - 1 && previous[1] != 0;
    *out_ns = has_previous ? previous[1] : info->first_ns;
    natsMsg_Destroy(oldest);
    return ok;
}

/* A file without a checkpoint is new, unless the stream may have dropped its checkpoint. */
static bool check_new(struct broker_link *link, const struct stream_info *info, int64_t file_ns,
                      struct error *err)
{
    int64_t dropped_until_ns;
    if (info->first_sequence <= 1) {
        return true;
    }
    if (!find_dropped_until(link, info, &dropped_until_ns, err)) {
        return false;
    }
    if (file_ns <= dropped_until_ns) {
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

static bool check_known(const struct resume *resume, const struct file_digest *digest,
                        struct error *err)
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

static void note_offset(struct resume *resume, natsMsg *message)
{
    int64_t numbers[2];
    if (link_read_numbers(message, OFFSET_HEADER, numbers, 2) &&
        numbers[0] == resume->last.sequence) {
        uint32_t id = symbols_intern(&resume->subjects, text_of(natsMsg_GetSubject(message)));
        RESERVE(resume->offsets, resume->offset_capacity, (size_t)id + 1);
        resume->offsets[id] = (size_t)numbers[1];
    }
}

/* Every subject is read, since only a gap in the sequences shows that a message is gone. */
static bool read_round(struct resume *resume, struct consumer *consumer, int64_t last_sequence,
                       struct error *err)
{
    for (int64_t next = resume->last.sequence + 1; next <= last_sequence;) {
        struct consumer_result consumed;
        if (!consumer_next(consumer, LINK_TIMEOUT_MS, &consumed, err)) {
            return false;
        }
        if (consumed.kind == CONSUMED_MESSAGE && consumed.sequence == next) {
            note_offset(resume, consumer->held);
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

static bool recover_round(struct resume *resume, struct broker_link *link,
                          const struct stream_info *info, struct error *err)
{
    const struct checkpoint *last = &resume->last;
    symbols_clear(&resume->subjects);
    if (last->first_record == last->end_record) {
        return true;
    }
    struct consumer consumer;
    bool ok = consumer_open(&consumer, link, NULL, last->sequence + 1, err) &&
              read_round(resume, &consumer, info->last_sequence, err);
    consumer_close(&consumer);
    return ok;
}

bool resume_recover(struct resume *resume, struct broker_link *link, struct send_buffer *buffer,
                    struct error *err)
{
    struct stream_info info;
    struct file_digest digest;
    if (!find_last(resume, link, err) ||
        !send_buffer_digest(buffer, resume->last.file_bytes, &digest, err) ||
        !link_describe_stream(link, &info, err)) {
        return false;
    }
    resume->own.file_bytes = digest.bytes;
    resume->own.file_hash = digest.hash;
    return resume->last.sequence == 0
               ? check_new(link, &info, buffer->created_ns, err)
               : check_known(resume, &digest, err) && recover_round(resume, link, &info, err);
}

size_t resume_offset(const struct resume *resume, struct text subject)
{
    uint32_t id = symbols_find(&resume->subjects, subject);
    return id == SYMBOL_NONE ? 0 : resume->offsets[id];
}

static bool publish_checkpoint(const struct resume *resume, struct broker_link *link,
                               const struct stream_info *info, const struct checkpoint *next,
                               const char *id, struct publish_ack *out, struct error *err)
{
    const int64_t previous[] = {info->last_sequence, info->last_ns};
    natsMsg *message = NULL;
    natsMsg *answer = NULL;
    natsStatus status = natsMsg_Create(&message, resume->subject.data, NULL, NULL, 0);
    status = status == NATS_OK ? link_set_message_id(link, message, id) : status;
    status = status == NATS_OK ? write_checkpoint(message, next) : status;
    status = status == NATS_OK ? write_numbers(message, PREVIOUS_HEADER, previous, 2) : status;
    if (status == NATS_OK) {
        status = write_numbers(message, "Nats-Expected-Last-Subject-Sequence",
                               &resume->last.sequence, 1);
    }
    if (status == NATS_OK) {
        status = natsConnection_RequestMsg(&answer, link->connection, message, LINK_TIMEOUT_MS);
    }
    bool ok = link_read_ack(link, status, answer, out, err);
    natsMsg_Destroy(answer);
    natsMsg_Destroy(message);
    return ok;
}

/* Called when the subject's last message is not the expected one. Gives that message's sequence if
 * it is an earlier attempt at this checkpoint, or 0 if the subject is now empty. Fails
 * otherwise. */
static bool explain_conflict(const struct resume *resume, struct broker_link *link, const char *id,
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

bool resume_advance(struct resume *resume, struct broker_link *link, const struct stream_info *info,
                    struct checkpoint next, const char *id, struct error *err)
{
    struct publish_ack ack;
    bool ok = publish_checkpoint(resume, link, info, &next, id, &ack, err);
    if (!ok && ack.code == JSStreamWrongLastSequenceErr) {
        ok = explain_conflict(resume, link, id, &ack.sequence, err);
    }
    if (ok && ack.sequence == 0) {
        resume->last.sequence = 0;
        ok = publish_checkpoint(resume, link, info, &next, id, &ack, err);
    }
    if (ok) {
        resume->last = next;
        resume->last.sequence = ack.sequence;
        symbols_clear(&resume->subjects);
    }
    return ok;
}

natsStatus resume_label(const struct resume *resume, natsMsg *message, size_t offset)
{
    return write_numbers(message, OFFSET_HEADER,
                         (int64_t[]){resume->last.sequence, (int64_t)offset}, 2);
}
