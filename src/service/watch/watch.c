/* `serve --watch`: finds the files in the watched folders, and imports what is new in each. It
 * scans them several times a second. Unlike inotify, that works on network file systems and has no
 * events to lose. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "ingest/archives/ignored_files.h"
#include "service/daemon.h"
#include "service/watch/follow.h"
#include "store/database.h"

#define SCAN_NS (100 * MILLISECOND_NS)
/* Scanning takes at most a tenth of a core, however many files there are. */
#define SCAN_PAUSE_FACTOR 10
#define OPEN_FILES_MAX 32 /* Files kept open, so that they can be finished if moved or deleted. */

struct watch_entry {
    dev_t device;
    ino_t inode;
    struct followed_file file;
    const struct setup *setup;
    const struct watched_folder *folder; /* Part of `setup`. */
    int fd;                              /* Or -1. */
    bool present, is_database;
    /* The large-file thread has it. Others may use only `device`, `inode` and `present`. */
    bool in_background;
};

struct watch {
    struct daemon *daemon;
    pthread_t thread, large_thread;
    struct watch_entry **entries; /* The first `sorted` are in order of device and inode. */
    size_t count, capacity, sorted;
    struct watch_entry **due;
    size_t due_count, due_capacity;
    int open_files;
    struct watch_entry *large;
    atomic_bool large_is_done;
    struct notices logged; /* About folders. */
};

static int compare_identities(const void *a, const void *b)
{
    const struct watch_entry *first = *(struct watch_entry *const *)a;
    const struct watch_entry *second = *(struct watch_entry *const *)b;
    if (first->device != second->device) {
        return first->device < second->device ? -1 : 1;
    }
    return (first->inode > second->inode) - (first->inode < second->inode);
}

/* Oldest first: a rotated file is finished before its successor, because ticks with equal times are
 * ordered by arrival. */
static int compare_ages(const void *a, const void *b)
{
    const struct followed_file *first = &(*(struct watch_entry *const *)a)->file;
    const struct followed_file *second = &(*(struct watch_entry *const *)b)->file;
    if (first->modified_ns != second->modified_ns) {
        return first->modified_ns < second->modified_ns ? -1 : 1;
    }
    return strverscmp(first->path, second->path);
}

static struct watch_entry *find_entry(struct watch *watch, const struct stat *status)
{
    struct watch_entry *key = &(struct watch_entry){status->st_dev, status->st_ino};
    struct watch_entry **found = bsearch(&key, watch->entries, watch->sorted,
                                         sizeof(struct watch_entry *), compare_identities);
    if (found != NULL) {
        return *found;
    }
    struct watch_entry *entry = memory_new(1, sizeof *entry);
    *entry = (struct watch_entry){status->st_dev, status->st_ino, .fd = -1,
                                  .is_database = database_owns(watch->daemon->db_path, status)};
    RESERVE(watch->entries, watch->capacity, watch->count + 1);
    watch->entries[watch->count++] = entry;
    return entry;
}

static void update_entry(struct watch *watch, struct watch_entry *entry, const struct stat *status)
{
    if (!entry->is_database && follow_update(&entry->file, status)) {
        RESERVE(watch->due, watch->due_capacity, watch->due_count + 1);
        watch->due[watch->due_count++] = entry;
    }
}

/* The name under which a folder's ticks are counted in the stats. */
static const char *stats_name(const struct watched_folder *folder)
{
    return folder->section->name != NULL ? folder->section->name : folder->path;
}

static void see_file(struct watch *watch, const FTSENT *found, const struct setup *setup,
                     const struct watched_folder *folder)
{
    struct watch_entry *entry = find_entry(watch, found->fts_statp);
    bool seen_already = entry->present;
    entry->present = true;
    if (entry->in_background || seen_already) {
        return;
    }
    if (entry->setup != setup && entry->file.failing) { /* The new options may suit it. */
        entry->file.failing = entry->file.tried = entry->file.settled = false;
    }
    entry->setup = setup;
    entry->folder = folder;
    entry->file.quiet_ns = options_number(&setup->config.options, OPTION_WATCH_QUIET_S) * SECOND_NS;
    if (!text_is(text_of(entry->file.path), found->fts_path)) {
        free(entry->file.path);
        entry->file.path = memory_string(found->fts_path, strlen(found->fts_path));
    }
    update_entry(watch, entry, found->fts_statp);
}

static void log_folder_error(struct watch *watch, const char *path, int cause)
{
    size_t before = watch->logged.count;
    notices_add(&watch->logged, NOTICE_LAYOUT, path, "%s", "");
    if (watch->logged.count > before) {
        log_error("watch %s: %s", path, strerrordesc_np(cause));
    }
}

/* Also skips a subfolder that is itself watched, since its own source reads it. */
static bool is_skipped(const FTSENT *found, const struct setup *setup)
{
    return ignored_files_include(found->fts_name) ||
           (found->fts_info == FTS_D && setup_find_folder(setup, found->fts_statp) != NULL);
}

static void walk(struct watch *watch, const struct setup *setup,
                 const struct watched_folder *folder)
{
    FTS *tree = fts_open((char *[]){folder->path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    pipeline_expect_origin(watch->daemon->pipeline, stats_name(folder));
    for (FTSENT *found; tree != NULL && (found = fts_read(tree)) != NULL;) {
        bool is_root = found->fts_level == FTS_ROOTLEVEL;
        if (!is_root && is_skipped(found, setup)) {
            fts_set(tree, found, FTS_SKIP);
        } else if (found->fts_info == FTS_F) {
            see_file(watch, found, setup, folder);
        } else if (found->fts_errno != 0 && (is_root || found->fts_errno != ENOENT)) {
            log_folder_error(watch, found->fts_path, found->fts_errno);
        }
    }
    if (tree != NULL) {
        fts_close(tree);
    }
}

static void close_entry(struct watch *watch, struct watch_entry *entry)
{
    if (entry->fd >= 0) {
        close(entry->fd);
        entry->fd = -1;
        watch->open_files--;
    }
}

static void destroy_entry(struct watch *watch, struct watch_entry *entry)
{
    close_entry(watch, entry);
    follow_release(&entry->file);
    free(entry);
}

/* A file that has left the folder is followed through its descriptor until it stops changing. */
static void sweep_entries(struct watch *watch)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        struct watch_entry *entry = watch->entries[i];
        struct stat status;
        if (!entry->in_background && !entry->present && entry->fd >= 0 &&
            fstat(entry->fd, &status) == 0) {
            update_entry(watch, entry, &status);
        }
        if (!entry->in_background && (entry->file.settled || entry->file.size == 0) &&
            clock_steady_ns() - entry->file.changed_ns >= entry->file.quiet_ns) {
            close_entry(watch, entry);
        }
        if (entry->in_background || entry->present || entry->fd >= 0) {
            entry->present = false;
            watch->entries[kept++] = entry;
        } else {
            destroy_entry(watch, entry);
        }
    }
    qsort(watch->entries, kept, sizeof(struct watch_entry *), compare_identities);
    watch->count = watch->sorted = kept;
}

static void scan(struct watch *watch)
{
    const struct setup *setup = watch->daemon->setup;
    watch->due_count = 0;
    for (size_t i = 0; i < setup->folder_count; i++) {
        walk(watch, setup, &setup->folders[i]);
    }
    sweep_entries(watch);
    qsort(watch->due, watch->due_count, sizeof(struct watch_entry *), compare_ages);
}

static bool open_entry(struct watch *watch, struct watch_entry *entry)
{
    struct stat status;
    if (entry->fd >= 0) {
        return true;
    }
    entry->fd = open(entry->file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (entry->fd < 0) {
        struct error err;
        if (errno != ENOENT && !error_errno(&err, ERROR_RESOURCE, "open")) {
            follow_log_failure(&entry->file, &err);
        }
        return false;
    }
    watch->open_files++;
    if (fstat(entry->fd, &status) != 0 || status.st_ino != entry->inode) {
        close_entry(watch, entry); /* It was rotated just now. */
    }
    return entry->fd >= 0;
}

static void import_entry(struct watch *watch, struct watch_entry *entry)
{
    const struct source_section *section = entry->folder->section;
    struct file_settings settings = {watch->daemon->pipeline,
                                     &section->options,
                                     &section->request,
                                     &entry->setup->rules,
                                     buffer_string(&section->reading),
                                     &watch->daemon->stop};
    follow_import(&entry->file, entry->fd, settings, stats_name(entry->folder));
}

static void *run_large(void *context)
{
    struct watch *watch = context;
    import_entry(watch, watch->large);
    watch->large_is_done = true;
    return NULL;
}

static void join_large(struct watch *watch, bool wait)
{
    if (watch->large != NULL && (wait || watch->large_is_done)) {
        pthread_join(watch->large_thread, NULL);
        watch->large->in_background = false;
        if (watch->open_files > OPEN_FILES_MAX) {
            close_entry(watch, watch->large);
        }
        watch->large = NULL;
    }
}

/* Large files are imported one at a time on a separate thread, so that they do not delay the files
 * that are growing. */
static void process_entry(struct watch *watch, struct watch_entry *entry)
{
    join_large(watch, false);
    if (!open_entry(watch, entry)) {
        return;
    }
    if (!follow_is_large(&entry->file, entry->fd)) {
        import_entry(watch, entry);
    } else if (watch->large == NULL) {
        entry->in_background = true;
        watch->large = entry;
        watch->large_is_done = false;
        watch->large_thread = thread_start("candled-file", run_large, watch);
        return;
    }
    if (watch->open_files > OPEN_FILES_MAX) {
        close_entry(watch, entry);
    }
}

static void *run(void *context)
{
    struct watch *watch = context;
    const struct stop *stop = &watch->daemon->stop;
    while (!stop_is_requested(stop)) {
        int64_t started_ns = clock_steady_ns();
        join_large(watch, false);
        scan(watch);
        int64_t next_ns =
            started_ns + MAX(SCAN_NS, (clock_steady_ns() - started_ns) * SCAN_PAUSE_FACTOR);
        for (size_t i = 0; i < watch->due_count && !stop_is_requested(stop); i++) {
            process_entry(watch, watch->due[i]);
        }
        while (clock_steady_ns() < next_ns && !stop_is_requested(stop) &&
               !(watch->large != NULL && watch->large_is_done)) {
            clock_sleep(SCAN_NS / 10);
        }
    }
    join_large(watch, true);
    return NULL;
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)err;
    const struct setup *setup = daemon->setup;
    if (setup->folder_count > 0) {
        struct watch *watch = *self = memory_new(1, sizeof *watch);
        watch->daemon = daemon;
        RESERVE(watch->entries, watch->capacity, 1); /* qsort() and bsearch() do not take NULL. */
        RESERVE(watch->due, watch->due_capacity, 1);
        watch->thread = thread_start("candled-watch", run, watch);
    }
    return true;
}

static void destroy(void *self)
{
    struct watch *watch = self;
    pthread_join(watch->thread, NULL);
    for (size_t i = 0; i < watch->count; i++) {
        destroy_entry(watch, watch->entries[i]);
    }
    notices_truncate(&watch->logged, 0);
    free(watch->entries);
    free(watch->due);
    free(watch);
}

const struct service service_watch = {.start = start, .destroy = destroy};
