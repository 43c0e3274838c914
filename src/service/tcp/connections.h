/* The clients of the tick listeners: moves bytes between each socket and its session of the wire
 * protocol. For the loop's thread. */
#pragma once

#include "service/daemon.h"

/* Each open connection holds the daemon; see daemon_hold(). */
struct connections *connections_create(struct daemon *daemon);

/* Takes over the socket of a TCP or Unix client. */
void connections_accept(struct connections *all, int fd, const struct wire_config *config);

/* Ends the named streams, which can resume later, and the plain connections if `plain_too`. What
 * has been read is still committed. */
void connections_end(struct connections *all, bool plain_too);

/* There must be none left. It is freed once its handle has closed. */
void connections_close(struct connections *all);
