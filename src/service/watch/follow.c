#include "service/watch/follow.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/transcoder.h"
#include "ingest/files/report.h"

#define HEAVY_BYTES (8 << 20)
#define RETRY_NS SECOND_NS
/* A growing file is compared whole at most this often, and for at most a share of the time. */
#define CHECK_PAUSE_NS (2 * SECOND_NS)
#define CHECK_SHARE 50
#define TAIL_BYTES (LINE_MAX_BYTES + 2)

struct attempt {
    struct followed *file;
    struct file_terms terms;
    struct following following;
    bool has_records;
};

static bool has_rested(const struct followed *file, int64_t quiet_ns)
{
    return clock_steady_ns() - file->changed_ns >= quiet_ns;
}

static bool is_due_a_check(const struct followed *file)
{
    return clock_steady_ns() >= file->check_due_ns;
}

bool follow_look(struct followed *file, const struct stat *status, int64_t quiet_ns)
{
    int64_t now_ns = clock_steady_ns();
    int64_t modified_ns =
        MIN(status->st_mtim.tv_sec, TIME_MAX_S) * SECOND_NS + status->st_mtim.tv_nsec;
    if (status->st_size != file->size || modified_ns != file->modified_ns) {
        file->changed_ns =
            now_ns; /* The file's own time may be another machine's, or have been copied. */
        if (status->st_size <= file->size) { /* It was rewritten, so all of it must be compared. */
            file->taken_bytes = file->check_due_ns = 0;
            file->failing = false;
        }
        file->size = status->st_size;
        file->modified_ns = modified_ns;
        file->tried = file->settled = false;
    }
    bool has_news = !file->settled && (!file->tried || has_rested(file, quiet_ns));
    return file->size > 0 && now_ns >= file->retry_ns &&
           (has_news || (file->start_is_unchecked && is_due_a_check(file)));
}

bool follow_is_heavy(const struct followed *file, int fd)
{
    return file->size - (is_due_a_check(file) ? 0 : file->taken_bytes) > HEAVY_BYTES ||
           unpack_is_archive(fd);
}

/* Up to the end of the last whole record, or 0 if that cannot be told. */
static int64_t whole_bytes(const struct followed *file, int fd, const struct file_terms *terms)
{
    if (terms->request->given.format == FORMAT_F64) {
        return file->size - file->size % F64_RECORD_BYTES;
    }
    char mark[MARK_BYTES];
    char *tail = memory_new(TAIL_BYTES, 1);
    int64_t length = MIN(file->size, TAIL_BYTES);
    struct error ignored; /* It has shrunk, which the next look sees. */
    const char *newline = NULL;
    if (file_read_at(fd, mark, sizeof mark, 0, &ignored) &&
        file_read_at(fd, tail, (size_t)length, file->size - length, &ignored)) {
        newline = memrchr(tail, '\n', (size_t)length);
    }
    int64_t bytes = newline == NULL ? 0 : file->size - length + (newline + 1 - tail);
    free(tail);
    const char *encoding = bytes == 0
                               ? NULL
                               : transcoder_choose((struct text){mark, sizeof mark},
                                                   options_text(terms->options, OPTION_ENCODING));
    /* In these a newline's byte may be a part of another character. */
    return encoding != NULL &&
                   (strcasestr(encoding, "UTF") != NULL || strcasestr(encoding, "UCS") != NULL)
               ? 0
               : bytes;
}

static void say_once(struct followed *file, struct pipeline *pipeline, enum log_level level,
                     const char *text)
{
    size_t before = file->said.count;
    notices_add(&file->said, NOTICE_LAYOUT, text, "%s", "");
    if (file->said.count > before) {
        log_gated(pipeline_log_gate(pipeline), level, "%s", text);
    }
}

/* It passes by the gate, which might swallow the only word that a file's ticks are missing. */
void follow_complain(struct followed *file, const struct error *cause)
{
    uint64_t complaint = fingerprint_hash(text_of(cause->text));
    if (!file->failing && complaint != file->complaint) {
        log_error("%s: %s", file->path, cause->text);
        file->complaint = complaint;
    }
    file->failing = true;
}

static void on_said(void *context, enum channel channel, struct text text)
{
    struct attempt *attempt = context;
    if (channel == CHANNEL_INFO || channel == CHANNEL_WARNING) {
        char *line = memory_string(text.data, text.length);
        say_once(attempt->file, attempt->terms.pipeline,
                 channel == CHANNEL_INFO ? LEVEL_INFO : LEVEL_WARNING, line);
        free(line);
    }
}

static void note_success(struct attempt *attempt, struct file_job *job)
{
    struct followed *file = attempt->file;
    struct feed_state state = feed_state(job->feed);
    if (job->recognition.acquaintance < FILE_KNOWN && (file->source_id == 0 || file->failing)) {
        struct buffer counts = {0};
        counts_format(&state.counts, &counts);
        log_gated(pipeline_log_gate(attempt->terms.pipeline), LEVEL_INFO, "%s: %s", job->name,
                  counts.data);
        buffer_release(&counts);
    }
    report_file(job, false, &(struct import_client){.say = on_said, .context = attempt});
    const struct known_source *match = job->recognition.match;
    file->source_id = match == NULL                       ? state.position.source_id
                      : job->recognition.is_the_same_file ? match->position.source_id
                                                          : 0;
    file->failing = false;
    file->complaint = 0;
    attempt->has_records = true;
}

static bool take_member(struct attempt *attempt, int fd, int member, const char *name,
                        struct error *err)
{
    struct file_job *job = file_job_create(&attempt->terms, attempt->file->path,
                                           fcntl(fd, F_DUPFD_CLOEXEC, 0), member, name);
    file_job_run(job);
    bool ok = !job->failed;
    if (!ok) {
        *err = job->error;
    } else if (job->feed != NULL) {
        note_success(attempt, job);
    }
    file_job_destroy(job);
    return ok || (name[0] != '\0' && error_wrap(err, "%s", name));
}

static bool take_members(struct attempt *attempt, int fd, struct error *err)
{
    struct buffer names = {0};
    bool listed = unpack_list(fd, &names, err);
    bool ok = listed;
    int member = 0;
    for (size_t at = 0; listed && at < names.length; at += strlen(names.data + at) + 1) {
        ok &= take_member(attempt, fd, member++, names.data + at, err);
    }
    buffer_release(&names);
    return ok;
}

static bool find_former(struct attempt *attempt, struct layout *former, struct error *err)
{
    struct store *store = pipeline_store(attempt->terms.pipeline);
    struct buffer saved = {0};
    char name[1024];
    text_show(opening_unrotated(text_of(attempt->file->path)), name, sizeof name);
    bool ok = store_find_last_layout(store, name, attempt->terms.reading, &saved, err);
    layout_load(buffer_text(&saved), former);
    attempt->following.former = saved.length > 0 ? former : NULL;
    buffer_release(&saved);
    return ok;
}

static bool has_shrunk(const struct followed *file, int fd)
{
    return unpack_file_bytes(fd) < file->size;
}

void follow_take(struct followed *file, int fd, struct file_terms terms, const char *origin,
                 int64_t quiet_ns)
{
    bool rested = has_rested(file, quiet_ns);
    bool is_archive = unpack_is_archive(fd);
    int64_t bytes = rested || is_archive ? file->size : whole_bytes(file, fd, &terms);
    bool checks = is_due_a_check(file) || file->failing || file->source_id == 0;
    int64_t began_ns = clock_steady_ns();
    struct attempt attempt = {
        file, terms, {origin, bytes, is_archive ? 0 : file->source_id, checks}};
    struct layout former;
    struct error err;
    attempt.terms.following = &attempt.following;
    /* Even where it has grown, it may have been emptied and filled again since the last look. */
    bool ok =
        bytes == 0 || (find_former(&attempt, &former, &err) && take_members(&attempt, fd, &err));
    bool may_pass = !ok && (err.kind == ERROR_STORE || err.kind == ERROR_RESOURCE);
    /* An archive or a first record may still be on its way, and a file that shrank is looked at
     * afresh. */
    bool is_early = ok ? !attempt.has_records && !rested
                       : !may_pass && ((is_archive && !rested) || has_shrunk(file, fd));
    if (ok && !attempt.has_records && rested) {
        char line[1024];
        snprintf(line, sizeof line, "%s: there are no records", file->path);
        say_once(file, terms.pipeline, LEVEL_WARNING, line);
    }
    if (!ok && !is_early && !stop_is_requested(terms.stop)) {
        follow_complain(file, &err);
    }
    file->retry_ns = may_pass ? clock_steady_ns() + RETRY_NS : 0;
    file->tried = !may_pass;
    file->start_is_unchecked = !checks;
    if (checks) {
        int64_t now_ns = clock_steady_ns();
        file->check_due_ns = now_ns + MAX(CHECK_PAUSE_NS, CHECK_SHARE * (now_ns - began_ns));
    }
    if (!may_pass && !is_early) {
        file->taken_bytes = bytes;
        file->settled = bytes == file->size;
    }
}

void follow_release(struct followed *file)
{
    notices_truncate(&file->said, 0);
    free(file->path);
}
