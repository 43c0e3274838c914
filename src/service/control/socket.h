/* The Unix sockets beside the database, through which commands reach the daemon that holds it. A
 * command passes open descriptors, so the daemon needs no access to the user's files.
 *
 * Each message is one letter for its kind, followed by text. The command sends its config. The
 * daemon asks for each file in turn, sends output (see enum channel), and ends with the exit
 * status. A command cancels by shutting down its side of the socket, or by exiting. */
#pragma once

#include "base/buffer.h"
#include "base/stop.h"

enum message_kind {
    MESSAGE_NONE, /* The peer has gone, or the wait timed out. */
    MESSAGE_CONFIG = 'c',
    MESSAGE_NEXT = 'n',
    MESSAGE_FILE = 'f', /* A path, with a descriptor. */
    MESSAGE_END = 'z',
    MESSAGE_EXIT = 'x',
    MESSAGE_STATUS = 't', /* "text" or "json". */
};

enum control_kind {
    CONTROL_WRITE,  /* DB.sock, for whoever may write the database. */
    CONTROL_STATUS, /* DB.status, for whoever may read it. It answers MESSAGE_STATUS alone. */
    CONTROL_KINDS
};

MUST_USE bool control_listen(const char *db_path, enum control_kind kind, int *fd,
                             struct error *err);
void control_remove(const char *db_path, enum control_kind kind);

/* Gives -1 if no daemon is there. */
MUST_USE bool control_connect(const char *db_path, enum control_kind kind, int *fd,
                              struct error *err);

/* `passed_fd` is -1 to send no descriptor, and NULL to accept none. Both give up once `stop` is
 * overdue. */
bool control_send(int fd, int kind, struct text text, int passed_fd, const struct stop *stop);
int control_receive(int fd, struct buffer *text, int *passed_fd, const struct stop *stop);

/* Waits up to `wait_ms` for a message, or for the peer to go. */
bool control_is_readable(int fd, int wait_ms);
