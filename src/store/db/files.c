#include "store/db/files.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static void note(struct database_files *files, const char *path, const char *suffix)
{
    struct database_file *file = &files->items[files->count];
    struct stat status;
    snprintf(file->path, sizeof file->path, "%s%s", path, suffix);
    if (stat(file->path, &status) == 0) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        files->count++;
    }
}

void database_files_note(struct database_files *files, struct sql *sql, const char *path)
{
    const char *real = sqlite3_db_filename(sql->db, "main");
    note(files, path, "");
    note(files, real, "-wal");
    note(files, real, "-shm");
}

static bool is_gone(const struct database_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0
               ? status.st_dev != file->device || status.st_ino != file->inode
               : errno == ENOENT || errno == ENOTDIR;
}

bool database_files_check(struct database_files *files, struct sql *sql, struct error *err)
{
    for (size_t i = 0; files->lost == NULL && i < files->count; i++) {
        if (is_gone(&files->items[i])) {
            files->lost = &files->items[i];
            /* If only the log is gone, this saves its commits. If the database is gone, this keeps
             * the log from being applied to a new one. */
            sqlite3_wal_checkpoint_v2(sql->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        }
    }
    return files->lost == NULL || error_set(err, ERROR_STORE,
                                            "%s was deleted or replaced while it was open, so "
                                            "nothing more is stored until candled is started again",
                                            files->lost->path);
}
