/* The Unix socket beside the database, through which commands that write reach the daemon that
 * holds it. A command hands over open descriptors, so the daemon needs no access to the user's
 * files.
 *
 * Each message is a letter and its text. The command sends its config; the daemon asks for each
 * file in turn, sends the lines of enum channel, and ends with the exit status. A command
 * withdraws by shutting its side down, as it also does by dying. */
#pragma once

#include "base/buffer.h"
#include "base/stop.h"

enum message_kind {
    MESSAGE_NONE, /* The peer has gone, or the wait was given up. */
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

/* `passed_fd` may be -1, or NULL to take none. Both give up once `stop` is overdue. */
bool control_send(int fd, int kind, struct text text, int passed_fd, const struct stop *stop);
int control_receive(int fd, struct buffer *text, int *passed_fd, const struct stop *stop);

/* Waits up to `wait_ms` for a message, or for the peer to go. */
bool control_is_readable(int fd, int wait_ms);
