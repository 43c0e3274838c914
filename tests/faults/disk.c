/* A disk that fails on request: a SQLite VFS that LD_PRELOAD puts under an unchanged candled. It
 * obeys the file that CANDLED_DISK names, which tests/system/disk.py has mapped too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A call is a write, a truncation or a sync. They count from 1, and 0 turns a switch off. */
struct switches {
    atomic_llong calls, faults;
    atomic_llong fail_at, fail_every;
    atomic_llong cut_at; /* The process dies before this call. */
    atomic_llong full;   /* Writes fail. */
    atomic_llong stuck;  /* Calls do not return. */
    /* A sync copies the file to NAME.synced: all that is sure to outlast a power loss. */
    atomic_llong keeps_synced;
};

/* It follows the real VFS's own file, so that methods which are not replaced work as they are. */
struct extra {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    const char *path;
};

/* SQLite gives its methods no other way to reach these. */
static struct switches *switches;
static sqlite3_vfs *real_vfs;

static struct extra *extra_of(sqlite3_file *file)
{
    return (struct extra *)((char *)file + real_vfs->szOsFile);
}

static bool call_fails(void)
{
    long long call = ++switches->calls;
    long long every = switches->fail_every;
    if (call == switches->cut_at) {
        kill(getpid(), SIGKILL);
    }
    while (switches->stuck) {
        usleep(1000);
    }
    bool fails = call == switches->fail_at || (every > 0 && call % every == 0);
    switches->faults += fails;
    return fails;
}

/* A write that fails has done half of its work. */
static int on_write(sqlite3_file *file, const void *data, int bytes, sqlite3_int64 offset)
{
    const sqlite3_io_methods *real = extra_of(file)->real;
    if (call_fails()) {
        real->xWrite(file, data, bytes / 2, offset);
        return SQLITE_IOERR_WRITE;
    }
    if (switches->full) {
        switches->faults++;
        return SQLITE_FULL;
    }
    return real->xWrite(file, data, bytes, offset);
}

static int on_truncate(sqlite3_file *file, sqlite3_int64 bytes)
{
    return call_fails() ? SQLITE_IOERR_TRUNCATE : extra_of(file)->real->xTruncate(file, bytes);
}

/* It reads through SQLite's descriptor, since closing another would drop the file's locks. */
static void keep_synced(sqlite3_file *file)
{
    const struct extra *extra = extra_of(file);
    char part[PATH_MAX];
    char synced[PATH_MAX];
    char block[1 << 15];
    sqlite3_int64 bytes = 0;
    snprintf(part, sizeof part, "%s.syncing", extra->path);
    snprintf(synced, sizeof synced, "%s.synced", extra->path);
    int fd = open(part, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && extra->real->xFileSize(file, &bytes) == SQLITE_OK;
    for (sqlite3_int64 at = 0; ok && at < bytes; at += (int)sizeof block) {
        int length = bytes - at < (int)sizeof block ? (int)(bytes - at) : (int)sizeof block;
        ok = extra->real->xRead(file, block, length, at) == SQLITE_OK &&
             write(fd, block, (size_t)length) == length;
    }
    if (!ok || close(fd) != 0 || rename(part, synced) != 0) {
        abort();
    }
}

/* The real sync is left out, as it would only make the tests slow. */
static int on_sync(sqlite3_file *file, int flags)
{
    (void)flags;
    if (call_fails()) {
        return SQLITE_IOERR_FSYNC;
    }
    if (switches->keeps_synced) {
        keep_synced(file);
    }
    return SQLITE_OK;
}

static int on_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *given)
{
    (void)vfs;
    int status = real_vfs->xOpen(real_vfs, path, file, flags, given);
    if (status == SQLITE_OK && path != NULL) {
        struct extra *extra = extra_of(file);
        *extra = (struct extra){*file->pMethods, file->pMethods, path};
        extra->methods.xWrite = on_write;
        extra->methods.xTruncate = on_truncate;
        extra->methods.xSync = on_sync;
        file->pMethods = &extra->methods;
    }
    return status;
}

static void install(void)
{
    static sqlite3_vfs vfs;
    const char *path = getenv("CANDLED_DISK");
    int fd = path == NULL ? -1 : open(path, O_RDWR | O_CLOEXEC);
    switches = mmap(NULL, sizeof *switches, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (switches == MAP_FAILED) {
        abort();
    }
    close(fd);
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "faulty";
    vfs.szOsFile += (int)sizeof(struct extra);
    vfs.xOpen = on_open;
    sqlite3_vfs_register(&vfs, true);
}

/* Not a constructor, which would start SQLite before the program has configured it. */
int sqlite3_open_v2(const char *filename, sqlite3 **ppDb, int flags, const char *zVfs)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    int (*real)(const char *, sqlite3 **, int, const char *) = dlsym(RTLD_NEXT, "sqlite3_open_v2");
    return real(filename, ppDb, flags, zVfs);
}
