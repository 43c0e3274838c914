#include "service/watch/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "ingest/archives/ignored_files.h"
#include "service/watch/follow.h"
#include "store/database.h"

#define LOOK_NS (100 * MILLISECOND_NS)
/* Looking takes at most a tenth of a core, however many files there are. */
#define REST_FACTOR 10
#define HELD_MAX 32 /* Open files, to be finished if they are moved away or deleted. */

struct entry {
    dev_t device;
    ino_t inode;
    struct followed file;
    const struct setup *setup;
    const struct origin *origin;
    char *label; /* In the stats. */
    int fd;      /* Or -1. */
    bool present, is_database;
    bool lent; /* To the thread for heavy files, which alone may touch all but the identity. */
};

struct watch {
    struct daemon *daemon;
    pthread_t thread, heavy_thread;
    struct entry **entries; /* By identity, up to `sorted`. */
    size_t count, capacity, sorted;
    struct entry **due;
    size_t due_count, due_capacity;
    int held;
    struct entry *heavy;
    atomic_bool heavy_is_done;
    struct notices said; /* About folders. */
};

static int64_t quiet_ns_of(const struct entry *entry)
{
    return options_number(&entry->setup->config.options, OPTION_WATCH_QUIET_S) * SECOND_NS;
}

static int compare_identities(const void *a, const void *b)
{
    const struct entry *first = *(struct entry *const *)a;
    const struct entry *second = *(struct entry *const *)b;
    if (first->device != second->device) {
        return first->device < second->device ? -1 : 1;
    }
    return (first->inode > second->inode) - (first->inode < second->inode);
}

/* The rest of a rotated file comes before its successor, since equal times go by arrival. */
static int compare_ages(const void *a, const void *b)
{
    const struct followed *first = &(*(struct entry *const *)a)->file;
    const struct followed *second = &(*(struct entry *const *)b)->file;
    if (first->modified_ns != second->modified_ns) {
        return first->modified_ns < second->modified_ns ? -1 : 1;
    }
    return strverscmp(first->path, second->path);
}

static struct entry *find_entry(struct watch *watch, const struct stat *status)
{
    struct entry *key = &(struct entry){status->st_dev, status->st_ino};
    struct entry **found = watch->sorted == 0 ? NULL
                                              : bsearch(&key, watch->entries, watch->sorted,
                                                        sizeof(struct entry *), compare_identities);
    if (found != NULL) {
        return *found;
    }
    struct entry *entry = memory_new(1, sizeof *entry);
    *entry = (struct entry){
        status->st_dev, status->st_ino, .fd = -1,
        .is_database = database_owns(store_path(pipeline_store(watch->daemon->pipeline)), status)};
    RESERVE(watch->entries, watch->capacity, watch->count + 1);
    watch->entries[watch->count++] = entry;
    return entry;
}

static void look_at(struct watch *watch, struct entry *entry, const struct stat *status)
{
    if (!entry->is_database && follow_look(&entry->file, status, quiet_ns_of(entry))) {
        RESERVE(watch->due, watch->due_capacity, watch->due_count + 1);
        watch->due[watch->due_count++] = entry;
    }
}

static void replace_string(char **place, const char *value)
{
    if (*place == NULL || strcmp(*place, value) != 0) {
        free(*place);
        *place = memory_string(value, strlen(value));
    }
}

static void see_file(struct watch *watch, const FTSENT *found, const struct setup *setup,
                     const struct origin *origin, const char *label)
{
    struct entry *entry = find_entry(watch, found->fts_statp);
    bool seen_already = entry->present;
    entry->present = true;
    if (entry->lent || seen_already) {
        return;
    }
    if (entry->setup != setup && entry->file.failing) { /* The new options may suit it. */
        entry->file.failing = entry->file.tried = entry->file.settled = false;
    }
    entry->setup = setup;
    entry->origin = origin;
    replace_string(&entry->label, label);
    replace_string(&entry->file.path, found->fts_path);
    look_at(watch, entry, found->fts_statp);
}

static void complain(struct watch *watch, const char *path, int cause)
{
    size_t before = watch->said.count;
    notices_add(&watch->said, NOTICE_LAYOUT, path, "%s", "");
    if (watch->said.count > before) {
        log_error("watch %s: %s", path, strerrordesc_np(cause));
    }
}

/* A folder within that the options name too is read by its own source. */
static bool is_passed_over(const FTSENT *found, const struct setup *setup)
{
    return companions_include(found->fts_name) ||
           (found->fts_info == FTS_D && setup_find_folder(setup, found->fts_statp) != NULL);
}

static void walk(struct watch *watch, const struct setup *setup, const struct folder *folder)
{
    const struct origin *origin = folder->origin;
    const char *label = origin->name != NULL ? origin->name : folder->path;
    FTS *tree = fts_open((char *[]){folder->path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    pipeline_expect_origin(watch->daemon->pipeline, label);
    for (FTSENT *found; tree != NULL && (found = fts_read(tree)) != NULL;) {
        bool is_root = found->fts_level == FTS_ROOTLEVEL;
        if (!is_root && is_passed_over(found, setup)) {
            fts_set(tree, found, FTS_SKIP);
        } else if (found->fts_info == FTS_F) {
            see_file(watch, found, setup, origin, label);
        } else if (found->fts_errno != 0 && (is_root || found->fts_errno != ENOENT)) {
            complain(watch, found->fts_path, found->fts_errno);
        }
    }
    if (tree != NULL) {
        fts_close(tree);
    }
}

static void let_go(struct watch *watch, struct entry *entry)
{
    if (entry->fd >= 0) {
        close(entry->fd);
        entry->fd = -1;
        watch->held--;
    }
}

static void destroy_entry(struct watch *watch, struct entry *entry)
{
    let_go(watch, entry);
    follow_release(&entry->file);
    free(entry->label);
    free(entry);
}

/* A file that has left the folder is followed through its descriptor until it has rested. */
static void review(struct watch *watch)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        struct entry *entry = watch->entries[i];
        struct stat status;
        if (!entry->lent && !entry->present && entry->fd >= 0 && fstat(entry->fd, &status) == 0) {
            look_at(watch, entry, &status);
        }
        if (!entry->lent && (entry->file.settled || entry->file.size == 0) &&
            clock_steady_ns() - entry->file.changed_ns >= quiet_ns_of(entry)) {
            let_go(watch, entry);
        }
        if (entry->lent || entry->present || entry->fd >= 0) {
            entry->present = false;
            watch->entries[kept++] = entry;
        } else {
            destroy_entry(watch, entry);
        }
    }
    if (kept > 0) {
        qsort(watch->entries, kept, sizeof(struct entry *), compare_identities);
    }
    watch->count = watch->sorted = kept;
}

static void look(struct watch *watch)
{
    const struct setup *setup = watch->daemon->setup;
    watch->due_count = 0;
    for (size_t i = 0; i < setup->folder_count; i++) {
        walk(watch, setup, &setup->folders[i]);
    }
    review(watch);
    if (watch->due_count > 0) {
        qsort(watch->due, watch->due_count, sizeof(struct entry *), compare_ages);
    }
}

static bool hold(struct watch *watch, struct entry *entry)
{
    struct stat status;
    if (entry->fd >= 0) {
        return true;
    }
    entry->fd = open(entry->file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (entry->fd < 0) {
        struct error err;
        if (errno != ENOENT && !error_errno(&err, ERROR_RESOURCE, "open")) {
            follow_complain(&entry->file, &err);
        }
        return false;
    }
    watch->held++;
    if (fstat(entry->fd, &status) != 0 ||
        status.st_ino != entry->inode) { /* It was rotated just now. */
        let_go(watch, entry);
    }
    return entry->fd >= 0;
}

static void take(struct watch *watch, struct entry *entry)
{
    const struct origin *origin = entry->origin;
    struct file_terms terms = {watch->daemon->pipeline,
                               &origin->options,
                               &origin->request,
                               &entry->setup->rules,
                               buffer_string(&origin->reading),
                               &watch->daemon->stop};
    follow_take(&entry->file, entry->fd, terms, entry->label, quiet_ns_of(entry));
}

static void *run_heavy(void *context)
{
    struct watch *watch = context;
    take(watch, watch->heavy);
    watch->heavy_is_done = true;
    return NULL;
}

static void collect_heavy(struct watch *watch, bool wait)
{
    if (watch->heavy != NULL && (wait || watch->heavy_is_done)) {
        pthread_join(watch->heavy_thread, NULL);
        watch->heavy->lent = false;
        if (watch->held > HELD_MAX) {
            let_go(watch, watch->heavy);
        }
        watch->heavy = NULL;
    }
}

/* Heavy files go one at a time on a thread of their own, so that they keep no growing one waiting.
 */
static void serve(struct watch *watch, struct entry *entry)
{
    collect_heavy(watch, false);
    if (!hold(watch, entry)) {
        return;
    }
    if (!follow_is_heavy(&entry->file, entry->fd)) {
        take(watch, entry);
    } else if (watch->heavy == NULL) {
        entry->lent = true;
        watch->heavy = entry;
        watch->heavy_is_done = false;
        watch->heavy_thread = thread_start("candled-file", run_heavy, watch);
        return;
    }
    if (watch->held > HELD_MAX) {
        let_go(watch, entry);
    }
}

static void *run(void *context)
{
    struct watch *watch = context;
    const struct stop *stop = &watch->daemon->stop;
    while (!stop_is_requested(stop)) {
        int64_t started_ns = clock_steady_ns();
        collect_heavy(watch, false);
        look(watch);
        int64_t next_ns = started_ns + MAX(LOOK_NS, (clock_steady_ns() - started_ns) * REST_FACTOR);
        for (size_t i = 0; i < watch->due_count && !stop_is_requested(stop); i++) {
            serve(watch, watch->due[i]);
        }
        while (clock_steady_ns() < next_ns && !stop_is_requested(stop) &&
               !(watch->heavy != NULL && watch->heavy_is_done)) {
            clock_sleep(LOOK_NS / 10);
        }
    }
    collect_heavy(watch, true);
    return NULL;
}

static bool start(struct daemon *daemon, void **self, struct error *err)
{
    (void)err;
    const struct setup *setup = daemon->setup;
    if (setup->folder_count > 0) {
        struct watch *watch = *self = memory_new(1, sizeof *watch);
        watch->daemon = daemon;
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
    notices_truncate(&watch->said, 0);
    free(watch->entries);
    free(watch->due);
    free(watch);
}

const struct service service_watch = {.start = start, .destroy = destroy};
