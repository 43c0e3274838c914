#include "ingest/import.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "config/settings.h"
#include "ingest/files/report.h"

#define PARALLEL_FILES_MAX 16
#define OPEN_FILES_MAX 48 /* Those, and the ones that wait for their commit. */
#define PROGRESS_NS (200 * MILLISECOND_NS)

struct import {
    struct file_settings settings;
    const struct import_client *client;
    struct running_file {
        struct file_job *job;
        pthread_t thread;
        bool has_thread;
        size_t bars;         /* The most that it held, once it has been read. */
        int64_t share_bytes; /* The file's size, divided evenly among an archive's members. */
    } running[OPEN_FILES_MAX];
    size_t count;
    size_t read_count, read_bars; /* Of the oldest files, which have been read whole. */
    int64_t done_bytes, progress_due_ns;
    int status;
    struct import_totals totals;
};

void import_say(const struct import_client *client, enum channel channel, const char *format, ...)
{
    char text[2048];
    FORMAT_INTO(text, format);
    client->say(client->context, channel, text_of(text));
}

static void report_progress(const struct import *import)
{
    int64_t bytes = import->done_bytes;
    for (size_t i = 0; i < import->count; i++) {
        int64_t progress = file_job_progress(import->running[i].job);
        bytes += import->running[i].share_bytes < 0 ? progress
                                                    : MIN(progress, import->running[i].share_bytes);
    }
    import_say(import->client, CHANNEL_PROGRESS, "%" PRId64, bytes);
}

/* Waits for the oldest file's commit, and reports the file. */
static void end_oldest(struct import *import)
{
    struct running_file oldest = import->running[0];
    bool as_json = options_choice(import->settings.options, OPTION_REPORT, 0) == 1;
    file_job_wait(oldest.job);
    import->status = status_worse(
        import->status, report_file(oldest.job, as_json, &import->totals, import->client));
    import->done_bytes += MAX(oldest.share_bytes, 0);
    file_job_destroy(oldest.job);
    import->read_count--;
    import->read_bars -= oldest.bars;
    memmove(import->running, import->running + 1, --import->count * sizeof oldest);
}

/* Reports the files that have been committed. Waits for more while too much is held. */
static void end_committed(struct import *import)
{
    size_t bars_max = (size_t)pipeline_settings(import->settings.pipeline).commit_bars;
    while (import->read_count > 0) {
        struct feed *feed = import->running[0].job->session.feed;
        if (feed != NULL && !feed_state(feed).ended && import->count < OPEN_FILES_MAX &&
            import->read_bars < bars_max) {
            break;
        }
        end_oldest(import);
    }
    if (clock_steady_ns() >= import->progress_due_ns) {
        report_progress(import);
        import->progress_due_ns = clock_steady_ns() + PROGRESS_NS;
    }
}

/* Waits until only `left` files are still being read. */
static void wait_for_reading(struct import *import, size_t left)
{
    for (end_committed(import); import->count - import->read_count > left; end_committed(import)) {
        struct running_file *file = &import->running[import->read_count];
        struct feed *feed = file->job->session.feed;
        if (feed != NULL && !feed_wait_until_merged(feed, import->progress_due_ns)) {
            continue;
        }
        if (file->has_thread) {
            pthread_join(file->thread, NULL);
        }
        file->bars = feed == NULL ? 0 : feed_state(feed).peak_bars;
        import->read_bars += file->bars;
        import->read_count++;
    }
}

static enum dedup dedup_of(const struct file_job *job)
{
    return layout_dedup(&job->opened.detection.layout, job->opened.reading.request.dedup);
}

/* A file's ids may count only because an earlier file has made its symbol keep ids. */
static bool depends_on_earlier(const struct import *import, const struct file_job *job)
{
    bool earlier_keeps_ids = false;
    for (size_t i = 0; i < import->count; i++) {
        earlier_keeps_ids |= dedup_of(import->running[i].job) == DEDUP_IF_GIVEN;
    }
    return earlier_keeps_ids && !job->failed && dedup_of(job) == DEDUP_BY_SYMBOL &&
           layout_has(&job->opened.detection.layout, ROLE_ID);
}

static void end_all(struct import *import)
{
    wait_for_reading(import, 0);
    while (import->count > 0) {
        end_oldest(import);
    }
}

static void import_member(struct import *import, const char *path, int fd, int member,
                          const char *name, int64_t share_bytes)
{
    int threads = engine_sizes(pipeline_engine(import->settings.pipeline))->threads;
    size_t parallel = MIN((size_t)threads, PARALLEL_FILES_MAX);
    struct file_job *job =
        file_job_create(&import->settings, path, fcntl(fd, F_DUPFD_CLOEXEC, 0), member, name);
    if (depends_on_earlier(import, job)) {
        end_all(import);
    }
    struct running_file *file = &import->running[import->count++];
    *file = (struct running_file){job, .has_thread = !job->is_small, .share_bytes = share_bytes};
    if (file->has_thread) {
        file->thread = thread_start("candled-file", file_job_read, job);
    } else {
        file_job_read(job);
    }
    wait_for_reading(import, job->runs_in_parallel ? parallel - 1 : 0);
}

static void import_file(struct import *import, const char *path, int fd)
{
    struct buffer names = {0};
    struct error err;
    if (!unpack_list(fd, &names, &err)) {
        import_say(import->client, CHANNEL_ERROR, "%s: %s", path == NULL ? "standard input" : path,
                   err.text);
        import->status = EXIT_FAILED;
        names.length = 0;
    }
    int members = 0;
    for (size_t at = 0; at < names.length; at++) {
        members += names.data[at] == '\0';
    }
    const char *name = names.data;
    for (int member = 0; member < members && !stop_is_requested(import->client->stop); member++) {
        import_member(import, path, fd, member, name, unpack_file_bytes(fd) / members);
        name += strlen(name) + 1;
    }
    buffer_release(&names);
    close(fd);
}

int import_run(struct pipeline *pipeline, struct store *replaced, const struct config *config,
               const struct rules *daemon_rules, const struct import_client *client)
{
    struct layout_request request;
    struct rules rules = {0};
    struct error err;
    if (!settings_request(&config->options, &request, &err) ||
        !settings_rules(config, &rules, &err)) {
        import_say(client, CHANNEL_ERROR, "%s", err.text);
        rules_release(&rules);
        return status_of_error(&err);
    }
    struct buffer reading = {0};
    struct buffer path = {0};
    settings_describe_reading(&config->options, false, &reading);
    struct import import = {{pipeline, &config->options, &request, &rules, buffer_string(&reading),
                             client->stop, .replaced = replaced, .daemon_rules = daemon_rules,
                             .daemon_is_running = client->runs_in_daemon},
                            .client = client,
                            .progress_due_ns = clock_steady_ns() + PROGRESS_NS};
    pipeline_adopt(pipeline, &rules);
    for (int fd;
         !stop_is_requested(client->stop) && client->next_file(client->context, &path, &fd);) {
        import_file(&import, path.length == 0 ? NULL : path.data, fd);
    }
    bool interrupted = stop_is_requested(client->stop);
    end_all(&import);
    report_totals(&import.totals, client);
    if (interrupted && import.status != EXIT_FAILED) {
        import_say(client, CHANNEL_ERROR,
                   "stopping; the same command goes on with any files that are left");
        import.status = EXIT_FAILED;
    }
    buffer_release(&path);
    buffer_release(&reading);
    rules_release(&rules);
    return import.status;
}
