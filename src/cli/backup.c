#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/command.h"
#include "store/database.h"

/* Writes a temporary file, and renames it only once it is complete and synced. */
static bool back_up(const char *db_path, const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0) {
        return error_set(err, ERROR_INPUT,
                         S_ISDIR(status.st_mode) ? "it is a folder: name a new file in it"
                                                 : "it exists already");
    }
    struct buffer part = {0};
    buffer_printf(&part, "%s%s.part-XXXXXX", path[0] == '/' ? "" : "./", path);
    int fd = mkostemp(part.data, O_CLOEXEC);
    bool ok = (fd >= 0 || error_errno(err, ERROR_RESOURCE, "create")) &&
              database_copy(db_path, part.data, err) &&
              ((stat(db_path, &status) == 0 && fchmod(fd, status.st_mode & 0666) == 0 &&
                fsync(fd) == 0) ||
               error_errno(err, ERROR_STORE, "write")) &&
              (rename(part.data, path) == 0 || error_errno(err, ERROR_RESOURCE, "rename")) &&
              file_sync_folder(path, err);
    if (fd >= 0) {
        unlink(part.data);
        close(fd);
    }
    buffer_release(&part);
    return ok;
}

static bool run(struct invocation *invocation, struct error *err)
{
    const char *db_path = config_db(&invocation->config);
    const char *path = invocation->operands[0];
    if (!back_up(db_path, path, err)) {
        return error_wrap(err, "back up to %s", path);
    }
    printf("%s is a copy of %s\n", path, db_path);
    return true;
}

const struct command command_backup = {
    "backup",
    IN_BACKUP,
    "PATH",
    "copy the database as it is at one moment, while ticks flow",
    "  candled backup /srv/backups/candled-2025-01-06.db\n",
    run,
};
