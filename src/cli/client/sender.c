#include "cli/client/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/log.h"
#include "base/memory.h"

#define WINDOW_BYTES (32 << 20) /* Unacknowledged. */
#define REPLY_MAX_BYTES 4096
#define BACK_OFF_MIN_NS (20 * MILLISECOND_NS)
#define BACK_OFF_MAX_NS (2 * SECOND_NS)

/* One connection. ERROR_NETWORK is the failure that another may not have. */
struct attempt {
    const struct sender_settings *settings;
    struct outbox *outbox;
    int fd;
    struct buffer opening, replies; /* The hello and header still to send; unread reply bytes. */
    size_t sent_bytes;              /* Of the outbox's waiting records. */
    bool ready, shut_down, finished, write_failed;
    struct buffer *done;
};

static int64_t value_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found == NULL ? 0 : strtoll(found + strlen(key), NULL, 10);
}

static bool resume(struct attempt *attempt, const char *reply, struct error *err)
{
    struct outbox *outbox = attempt->outbox;
    char *rest;
    int64_t count = strtoll(reply, &rest, 10);
    uint64_t hash = strtoull(rest, NULL, 16);
    if (count < outbox->dropped) {
        return error_set(err, ERROR_INPUT,
                         "the daemon has %" PRId64
                         " records, fewer than it acknowledged: run this again",
                         count);
    }
    for (outbox_drop(outbox, count); outbox->dropped < count && !outbox->ended;
         outbox_drop(outbox, count)) {
        if (!outbox_fill(outbox, err)) {
            return false;
        }
    }
    if (outbox->dropped < count || (count > 0 && outbox->dropped_hash != hash)) {
        return error_set(err, ERROR_INPUT,
                         "the stream has %" PRId64
                         " records already, and they are not the start of "
                         "this file: send it under another --stream name",
                         count);
    }
    attempt->ready = true;
    buffer_append_text(&attempt->opening, buffer_text(&outbox->heading));
    return true;
}

static bool take_reply(struct attempt *attempt, struct text line, struct error *err)
{
    struct text whole = line;
    if (text_skip(&line, "ready ")) {
        return resume(attempt, line.data, err);
    }
    if (text_skip(&line, "ack ")) {
        size_t dropped = outbox_drop(attempt->outbox, strtoll(line.data, NULL, 10));
        attempt->sent_bytes -= MIN(dropped, attempt->sent_bytes);
        return true;
    }
    if (text_skip(&line, "done ")) {
        buffer_append_text(attempt->done, whole);
        attempt->finished = true;
        return true;
    }
    if (!text_skip(&line, "error ")) {
        return error_set(err, ERROR_INPUT, "the answer '%s' is not candled's", SHOWN(whole));
    }
    struct text cause = line;
    bool passes = text_skip(&cause, "stopping") || text_skip(&cause, "busy:");
    return error_set(err, passes ? ERROR_NETWORK : ERROR_INPUT, "the daemon says: %.*s",
                     TEXT_ARGS(line));
}

static bool read_replies(struct attempt *attempt, struct error *err)
{
    char bytes[REPLY_MAX_BYTES];
    struct buffer *replies = &attempt->replies;
    ssize_t length = recv(attempt->fd, bytes, sizeof bytes, 0);
    if (length <= 0) {
        return length == 0 ? error_set(err, ERROR_NETWORK, "the daemon closed the connection")
                           : error_errno(err, ERROR_NETWORK, "read from the daemon");
    }
    buffer_append(replies, bytes, (size_t)length);
    for (const char *newline; (newline = memchr(replies->data, '\n', replies->length)) != NULL;) {
        if (!take_reply(attempt, text_between(replies->data, newline), err)) {
            return false;
        }
        buffer_consume(replies, (size_t)(newline + 1 - replies->data));
    }
    return replies->length < REPLY_MAX_BYTES ||
           error_set(err, ERROR_INPUT, "the answer is not candled's");
}

static struct text unsent(const struct attempt *attempt)
{
    if (attempt->opening.length > 0 || !attempt->ready) {
        return buffer_text(&attempt->opening);
    }
    return text_after(outbox_waiting(attempt->outbox), attempt->sent_bytes);
}

/* After a failed write the daemon's last line may still be there to read, and says more. */
static void write_some(struct attempt *attempt)
{
    struct text bytes = unsent(attempt);
    ssize_t length = send(attempt->fd, bytes.data, bytes.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (length < 0) {
        attempt->write_failed = errno != EAGAIN && errno != EINTR;
    } else if (attempt->opening.length > 0) {
        buffer_consume(&attempt->opening, (size_t)length);
    } else {
        attempt->sent_bytes += (size_t)length;
    }
    if (!attempt->settings->named && attempt->ready && unsent(attempt).length == 0) {
        attempt->sent_bytes -= outbox_drop(attempt->outbox, INT64_MAX);
    }
}

static bool step(struct attempt *attempt, struct error *err)
{
    struct outbox *outbox = attempt->outbox;
    bool idle = attempt->ready && unsent(attempt).length == 0 && !attempt->write_failed;
    if (idle && !outbox->ended && attempt->sent_bytes < WINDOW_BYTES) {
        return outbox_fill(outbox, err);
    }
    if (idle && outbox->ended && !attempt->shut_down) {
        attempt->shut_down = true;
        shutdown(attempt->fd, SHUT_WR);
    }
    bool writing = unsent(attempt).length > 0 && !attempt->write_failed;
    struct pollfd watched = {attempt->fd, (short)(POLLIN | (writing ? POLLOUT : 0)), 0};
    poll(&watched, 1, -1);
    if ((watched.revents & ~POLLOUT) != 0 && !read_replies(attempt, err)) {
        return false;
    }
    if ((watched.revents & POLLOUT) != 0) {
        write_some(attempt);
    }
    return true;
}

static bool try_once(struct attempt *attempt, struct error *err)
{
    if (!address_connect(attempt->settings->address, &attempt->fd, err)) {
        attempt->fd = -1;
        return false;
    }
    buffer_append_text(&attempt->opening, text_of(attempt->settings->hello));
    bool ok = attempt->settings->named || resume(attempt, "0", err);
    while (ok && !attempt->finished) {
        ok = step(attempt, err);
    }
    close(attempt->fd);
    buffer_release(&attempt->opening);
    buffer_release(&attempt->replies);
    return ok;
}

bool sender_run(const struct sender_settings *settings, struct outbox *outbox, struct buffer *done,
                bool *rejected, struct error *err)
{
    int64_t since_ns = clock_steady_ns();
    int64_t back_off_ns = 0;
    bool interrupted = false;
    for (;;) {
        struct attempt attempt = {settings, outbox, .done = done};
        if (try_once(&attempt, err)) {
            *rejected =
                value_after(done->data, interrupted ? " stream_rejected=" : " rejected=") > 0;
            return true;
        }
        if (attempt.ready) {
            interrupted = true;
            since_ns = clock_steady_ns();
            back_off_ns = 0;
        }
        if (err->kind != ERROR_NETWORK ||
            clock_steady_ns() - since_ns >= settings->retry_s * SECOND_NS) {
            return false;
        }
        if (interrupted && !settings->named) {
            return error_advise(err, "with --stream it could resume");
        }
        if (back_off_ns == 0) {
            log_warning("%s; retrying for up to %" PRId64 " s", err->text, settings->retry_s);
        }
        back_off_ns = MIN(2 * back_off_ns + BACK_OFF_MIN_NS, BACK_OFF_MAX_NS);
        clock_sleep(back_off_ns);
    }
}
