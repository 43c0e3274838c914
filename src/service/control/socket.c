#include "service/control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define PACKET_BYTES 32768
#define CONTINUED '+' /* The kind of every packet of a message but its last. */
#define MESSAGE_MAX_BYTES (64 << 20)
#define WAIT_MS 100

/* A socket's address as /proc/self/fd/FOLDER/NAME, since its real path may be too long for
 * sockaddr_un. */
struct socket_path {
    int folder;
    struct sockaddr_un address;
};

static const char *const suffixes[] = {[CONTROL_WRITE] = "sock", [CONTROL_STATUS] = "status"};

static bool find_socket_path(const char *db_path, enum control_kind kind, struct socket_path *out)
{
    char *path = realpath(db_path, NULL);
    *out = (struct socket_path){-1, {.sun_family = AF_UNIX}};
    if (path == NULL) {
        return false;
    }
    char name[256];
    text_copy(text_of(file_base_name(path)), name, sizeof name);
    path[file_base_name(path) - path] = '\0';
    out->folder = open(path, O_PATH | O_CLOEXEC);
    free(path);
    int length = snprintf(out->address.sun_path, sizeof out->address.sun_path,
                          "/proc/self/fd/%d/%s.%s", out->folder, name, suffixes[kind]);
    errno = out->folder < 0 ? errno : ENAMETOOLONG;
    return out->folder >= 0 && (size_t)length < sizeof out->address.sun_path;
}

static void close_if_open(int fd)
{
    if (fd >= 0) {
        close(fd);
    }
}

static void remove_socket(const struct socket_path *where)
{
    struct stat status;
    if (lstat(where->address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode)) {
        unlink(where->address.sun_path);
    }
}

static bool bind_socket(int fd, const struct socket_path *where, const char *db_path,
                        enum control_kind kind)
{
    struct stat database;
    remove_socket(where); /* Left by a dead daemon, since we hold the database's lock. */
    if (stat(db_path, &database) != 0 ||
        bind(fd, (const struct sockaddr *)&where->address, sizeof where->address) != 0) {
        return false;
    }
    /* Connecting takes write permission. For the status socket, the database's readers get it. */
    mode_t writers = (kind == CONTROL_WRITE ? database.st_mode : database.st_mode >> 1) & 0222;
    if (chown(where->address.sun_path, (uid_t)-1, database.st_gid) != 0) {
        writers &= ~(mode_t)S_IWGRP;
    }
    return chmod(where->address.sun_path, writers | writers << 1) == 0 &&
           listen(fd, SOMAXCONN) == 0;
}

bool control_listen(const char *db_path, enum control_kind kind, int *fd, struct error *err)
{
    struct socket_path where = {.folder = -1};
    *fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = (*fd >= 0 && find_socket_path(db_path, kind, &where) &&
               bind_socket(*fd, &where, db_path, kind)) ||
              error_errno(err, ERROR_NETWORK, "listen on %s.%s", db_path, suffixes[kind]);
    close_if_open(where.folder);
    close_if_open(ok ? -1 : *fd);
    return ok;
}

void control_remove(const char *db_path, enum control_kind kind)
{
    struct socket_path where;
    if (find_socket_path(db_path, kind, &where)) {
        remove_socket(&where);
    }
    close_if_open(where.folder);
}

bool control_connect(const char *db_path, enum control_kind kind, int *fd, struct error *err)
{
    struct socket_path where = {.folder = -1};
    *fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool connected =
        *fd >= 0 && find_socket_path(db_path, kind, &where) &&
        connect(*fd, (const struct sockaddr *)&where.address, sizeof where.address) == 0;
    bool ok = connected || errno == ENOENT || errno == ECONNREFUSED ||
              error_errno(err, ERROR_NETWORK, "connect to %s.%s", db_path, suffixes[kind]);
    close_if_open(where.folder);
    if (!connected) {
        close_if_open(*fd);
        *fd = -1;
    }
    return ok;
}

static bool wait_for(int fd, short event, const struct stop *stop)
{
    while (poll(&(struct pollfd){fd, event, 0}, 1, WAIT_MS) <= 0) {
        if (stop_is_overdue(stop)) {
            return false;
        }
    }
    return true;
}

bool control_is_readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, wait_ms) > 0;
}

union passed {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

bool control_send(int fd, int kind, struct text text, int passed_fd, const struct stop *stop)
{
    for (bool last = false; !last;) {
        size_t length = MIN(text.length, PACKET_BYTES);
        last = length == text.length;
        char letter = (char)(last ? kind : CONTINUED);
        struct iovec parts[] = {{&letter, 1}, {(void *)text.data, length}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
        union passed passed = {.space = {0}};
        if (last && passed_fd >= 0) {
            passed.header = (struct cmsghdr){CMSG_LEN(sizeof passed_fd), SOL_SOCKET, SCM_RIGHTS};
            memcpy(passed.space + CMSG_LEN(0), &passed_fd, sizeof passed_fd);
            message.msg_control = &passed;
            message.msg_controllen = sizeof passed;
        }
        if (!wait_for(fd, POLLOUT, stop) || sendmsg(fd, &message, MSG_NOSIGNAL) < 0) {
            return false;
        }
        text = text_after(text, length);
    }
    return true;
}

int control_receive(int fd, struct buffer *text, int *passed_fd, const struct stop *stop)
{
    char packet[1 + PACKET_BYTES] = {CONTINUED};
    buffer_clear(text);
    bool takes_files = passed_fd != NULL;
    passed_fd = takes_files ? passed_fd : &(int){-1};
    *passed_fd = -1;
    while (packet[0] == CONTINUED) {
        union passed passed = {.space = {0}};
        struct msghdr message = {.msg_iov = &(struct iovec){packet, sizeof packet},
                                 .msg_iovlen = 1,
                                 .msg_control = &passed,
                                 .msg_controllen = takes_files ? CMSG_LEN(sizeof(int)) : 0};
        ssize_t length = wait_for(fd, POLLIN, stop) ? recvmsg(fd, &message, MSG_CMSG_CLOEXEC) : 0;
        if (length <= 0 || text->length > MESSAGE_MAX_BYTES) {
            return MESSAGE_NONE;
        }
        buffer_append(text, packet + 1, (size_t)length - 1);
        if (message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
            passed.header.cmsg_type == SCM_RIGHTS) {
            memcpy(passed_fd, passed.space + CMSG_LEN(0), sizeof *passed_fd);
        }
        if (packet[0] != MESSAGE_FILE) {
            close_if_open(*passed_fd);
            *passed_fd = -1;
        }
    }
    return packet[0];
}
