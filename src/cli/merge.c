#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/command.h"
#include "store/database.h"
#include "store/merge.h"

/* SQLite would replay a leftover write-ahead log into the new file. */
static bool is_free(const char *path, struct error *err)
{
    struct stat status;
    struct buffer log = {0};
    buffer_printf(&log, "%s-wal", path);
    bool ok =
        (lstat(path, &status) != 0 || error_set(err, ERROR_INPUT, "it exists already")) &&
        (lstat(log.data, &status) != 0 || status.st_size == 0 ||
         error_set(err, ERROR_INPUT, "%s is left from another database: remove it", log.data));
    buffer_release(&log);
    return ok;
}

/* Writes a temporary file, and gives it its name only once it is complete and synced. Unlike
 * rename(), link() never overwrites. */
static bool merge_into(const char *path, const struct invocation *invocation,
                       struct merge_report *report, struct error *err)
{
    struct buffer part = {0};
    buffer_printf(&part, "%s.part-XXXXXX", path);
    mode_t mask = umask(0);
    umask(mask);
    int fd = mkostemp(part.data, O_CLOEXEC);
    bool ok = (fd >= 0 || error_errno(err, ERROR_RESOURCE, "create")) &&
              merge_shards(part.data, invocation->operands, (size_t)invocation->operand_count,
                           options_flag(&invocation->config.options, OPTION_ADD), report, err) &&
              ((fchmod(fd, 0666 & ~mask) == 0 && fsync(fd) == 0) ||
               error_errno(err, ERROR_STORE, "write")) &&
              (link(part.data, path) == 0 || error_errno(err, ERROR_RESOURCE, "give it its name"));
    if (fd >= 0) {
        unlink(part.data);
        close(fd);
    }
    buffer_release(&part);
    return ok && file_sync_folder(path, err) && database_check(path, NULL, err);
}

static bool run(struct invocation *invocation, struct error *err)
{
    const char *path = config_db(&invocation->config);
    struct merge_report report = {0};
    bool ok = (is_free(path, err) && merge_into(path, invocation, &report, err)) ||
              error_wrap(err, "merge into %s", path);
    for (size_t i = 0; ok && i < report.notices.count; i++) {
        log_warning("%s", report.notices.items[i].text);
    }
    if (ok) {
        printf("%s: shards=%d symbols=%" PRId64 " bars=%" PRId64, path, invocation->operand_count,
               report.symbols, report.bars);
        if (report.ticks > 0) {
            printf(" ticks=%" PRId64, report.ticks);
        }
        putchar('\n');
    }
    notices_truncate(&report.notices, 0);
    return ok;
}

const struct command command_merge = {
    "merge",
    IN_MERGE,
    "SHARD...",
    "build a new database, --db, from others that were split by symbol or by time",
    "  candled merge --db all.db 2024.db 2025.db\n",
    run,
};
