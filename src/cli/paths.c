#include "cli/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "ingest/archives/ignored_files.h"

static void add_file(struct paths *paths, const char *path, const struct stat *status)
{
    buffer_append(&paths->names, path, strlen(path) + 1);
    bool known = S_ISREG(status->st_mode) && paths->total_bytes != INT64_MAX;
    paths->total_bytes = known ? paths->total_bytes + status->st_size : INT64_MAX;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Empty if there is none. */
static const char *last_added(const struct paths *paths)
{
    struct text names = buffer_text(&paths->names);
    const char *end = names.length == 0 ? NULL : memrchr(names.data, '\0', names.length - 1);
    return end != NULL ? end + 1 : buffer_string(&paths->names);
}

static bool add_folder(struct paths *paths, const char *folder, struct error *err)
{
    size_t before = paths->names.length;
    FTS *walk =
        fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    bool ok = walk != NULL || error_errno(err, ERROR_INPUT, "%s", folder);
    for (FTSENT *entry; ok && (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_level != FTS_ROOTLEVEL && ignored_files_include(entry->fts_name)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (ignored_files_is_report(entry->fts_path, last_added(paths))) {
            log_warning("%s: passed over, as a report on the CSV file of that name",
                        entry->fts_path);
        } else if (entry->fts_info == FTS_F) {
            add_file(paths, entry->fts_path, entry->fts_statp);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                   entry->fts_info == FTS_NS || entry->fts_info == FTS_SLNONE) {
            errno = entry->fts_errno != 0 ? entry->fts_errno : ENOENT;
            ok = error_errno(err, ERROR_INPUT, "%s", entry->fts_path);
        }
    }
    if (walk != NULL) {
        fts_close(walk);
    }
    return ok && (paths->names.length > before ||
                  error_set(err, ERROR_INPUT, "%s: the folder has no files", folder));
}

bool paths_add(struct paths *paths, const char *operand, struct error *err)
{
    struct stat status;
    if ((strcmp(operand, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(operand, &status)) != 0) {
        return error_errno(err, ERROR_INPUT, "%s", operand);
    }
    if (S_ISDIR(status.st_mode)) {
        return add_folder(paths, operand, err);
    }
    add_file(paths, operand, &status);
    return true;
}

const char *paths_next(struct paths *paths)
{
    if (paths->taken_bytes == paths->names.length) {
        return NULL;
    }
    const char *path = paths->names.data + paths->taken_bytes;
    paths->taken_bytes += strlen(path) + 1;
    return path;
}

bool paths_open(const char *path, int *fd, struct error *err)
{
    *fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || error_errno(err, ERROR_INPUT, "%s", path);
}
