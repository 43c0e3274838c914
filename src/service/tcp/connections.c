#include "service/tcp/connections.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/memory.h"
#include "service/handles.h"
#include "service/thread_pool.h"

/* Closing a socket with unread data resets it, and the client might never see our last line. So
 * what it still sends is read and dropped for this long. */
#define LINGER_MS 1000
#define LINGERING_MAX 32
#define KEEPALIVE_S 60

struct connection {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    } socket;
    uv_timer_t timer; /* For the first line, and then for lingering. */
    size_t unfinished_bytes;
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct job lookup; /* Of a named stream's position. Its context is NULL until it begins. */
    struct connections *all;
    struct connection *next;
    struct wire *wire;
    int64_t hello_order; /* Of named streams: a later hello ends an earlier one. */
    atomic_bool changed;
    struct buffer sending, unsent;
    bool reading, lent, has_read_all, over, shut_down, closing;
    int users; /* Its handles, and a lookup under way. */
};

struct connections {
    uv_async_t wake;
    struct thread_pool *lookups;
    struct connection *first;
    int64_t hellos;
    struct connection_limits limits;
    int64_t count;
    atomic_llong served; /* The others are lingering. */
    size_t unfinished_bytes;
    bool draining;
    void (*on_empty)(void *context);
    void *context;
    char discarded[65536];
};

static void pump(struct connection *connection);

static void on_change(void *context)
{
    struct connection *connection = context;
    atomic_store(&connection->changed, true);
    uv_async_send(&connection->all->wake);
}

static void release_user(struct connection *connection)
{
    struct connections *all = connection->all;
    if (--connection->users > 0) {
        return;
    }
    struct connection **link = &all->first;
    while (*link != connection) {
        link = &(*link)->next;
    }
    *link = connection->next;
    all->count--;
    all->served -= !connection->over;
    all->unfinished_bytes -= connection->unfinished_bytes;
    wire_destroy(connection->wire);
    buffer_release(&connection->sending);
    buffer_release(&connection->unsent);
    free(connection);
    if (all->draining && all->first == NULL) {
        all->on_empty(all->context);
    }
}

static void on_closed(uv_handle_t *handle)
{
    release_user(handle->data);
}

static void connection_close(struct connection *connection)
{
    if (!connection->closing) {
        connection->closing = true;
        uv_close(&connection->socket.handle, on_closed);
        uv_close((uv_handle_t *)&connection->timer, on_closed);
    }
}

static void on_linger_over(uv_timer_t *timer)
{
    connection_close(timer->data);
}

static void on_shut_down(uv_shutdown_t *request, int status)
{
    (void)request, (void)status;
}

static void on_written(uv_write_t *request, int status)
{
    (void)status; /* A client that is gone shows when reading; what it sent still counts. */
    struct connection *connection = request->handle->data;
    buffer_clear(&connection->sending);
    pump(connection);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct connection *connection = handle->data;
    *buffer = uv_buf_init(connection->all->discarded, sizeof connection->all->discarded);
    if (!connection->over) {
        connection->lent = wire_get_buffer(connection->wire, &buffer->base, &buffer->len);
        buffer->len = connection->lent ? buffer->len : 0;
    }
}

static void set_reading(struct connection *connection, bool wanted);

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    (void)buffer;
    struct connection *connection = stream->data;
    if (length == UV_ENOBUFS) {
        set_reading(connection, false);
        return;
    }
    if (connection->lent) {
        connection->lent = false;
        wire_received(connection->wire, (size_t)MAX(length, 0));
    }
    if (length < 0) {
        connection->has_read_all = true;
        wire_end(connection->wire, WIRE_CLOSED);
    }
    pump(connection);
}

static void set_reading(struct connection *connection, bool wanted)
{
    if (wanted && !connection->reading) {
        uv_read_start(&connection->socket.stream, on_allocate, on_read);
    } else if (!wanted && connection->reading) {
        uv_read_stop(&connection->socket.stream);
    }
    connection->reading = wanted;
}

static bool share_a_stream(const struct connection *a, const struct connection *b)
{
    return a != b && a->hello_order != 0 && b->hello_order != 0 &&
           strcmp(wire_stream(a->wire), wire_stream(b->wire)) == 0;
}

static void look_up(void *context)
{
    wire_look_up(((struct connection *)context)->wire);
}

static void on_looked_up(void *context)
{
    struct connection *connection = context;
    if (wire_is_queued(connection->wire)) {
        wire_admit(connection->wire);
    }
    pump(connection);
    release_user(connection);
}

static void admit_when_alone(struct connection *connection)
{
    bool alone = true;
    connection->hello_order += connection->hello_order == 0 ? ++connection->all->hellos : 0;
    for (struct connection *other = connection->all->first; other != NULL; other = other->next) {
        if (share_a_stream(connection, other) && other->hello_order < connection->hello_order &&
            !other->over) {
            wire_end(other->wire, WIRE_SUPERSEDED);
            on_change(other);
            alone = false;
        }
    }
    if (connection->all->draining) {
        wire_end(connection->wire, WIRE_STOPPING);
    } else if (alone && connection->lookup.context == NULL) {
        connection->lookup = (struct job){look_up, on_looked_up, connection};
        connection->users++;
        thread_pool_add(connection->all->lookups, &connection->lookup);
    }
}

static void become_over(struct connection *connection)
{
    connection->over = true;
    connection->all->served--;
    uv_timer_start(&connection->timer, on_linger_over, LINGER_MS, 0);
    for (struct connection *other = connection->all->first;
         connection->hello_order != 0 && other != NULL; other = other->next) {
        if (share_a_stream(connection, other)) {
            on_change(other);
        }
    }
}

static void send_replies(struct connection *connection)
{
    if (connection->sending.length > 0 || connection->unsent.length == 0) {
        return;
    }
    struct buffer empty = connection->sending;
    connection->sending = connection->unsent;
    connection->unsent = empty;
    uv_buf_t bytes = uv_buf_init(connection->sending.data, (unsigned)connection->sending.length);
    if (uv_write(&connection->write, &connection->socket.stream, &bytes, 1, on_written) != 0) {
        buffer_clear(&connection->sending);
    }
}

/* Half of the room goes to whoever comes first, and the rest in equal shares. So a client with
 * ordinary lines is never refused for what the others hold. */
static void weigh(struct connection *connection)
{
    struct connections *all = connection->all;
    size_t half = all->limits.unfinished_bytes / 2;
    all->unfinished_bytes -= connection->unfinished_bytes;
    connection->unfinished_bytes = wire_unfinished_bytes(connection->wire);
    if (all->unfinished_bytes + connection->unfinished_bytes > half &&
        connection->unfinished_bytes > half / (size_t)all->limits.connections) {
        wire_refuse(
            connection->wire,
            &(struct error){ERROR_RESOURCE, "busy: unfinished lines have filled --max-buffer-mib"});
        connection->unfinished_bytes = wire_unfinished_bytes(connection->wire);
    }
    all->unfinished_bytes += connection->unfinished_bytes;
}

static void pump(struct connection *connection)
{
    if (connection->closing) {
        return;
    }
    if (wire_is_queued(connection->wire)) {
        admit_when_alone(connection);
    }
    weigh(connection);
    if (!connection->over &&
        wire_poll(connection->wire, connection->sending.length > 0, &connection->unsent)) {
        become_over(connection);
    }
    send_replies(connection);
    set_reading(connection, !connection->has_read_all &&
                                (connection->over || wire_wants_bytes(connection->wire)));
    if (connection->over && connection->sending.length == 0 && connection->has_read_all) {
        connection_close(connection);
    } else if (connection->over && connection->sending.length == 0 && !connection->shut_down) {
        connection->shut_down = true;
        uv_shutdown(&connection->shutdown, &connection->socket.stream, on_shut_down);
    }
}

static void on_wake(uv_async_t *wake)
{
    const struct connections *all = wake->data;
    for (struct connection *connection = all->first; connection != NULL;
         connection = connection->next) {
        if (atomic_exchange(&connection->changed, false)) {
            pump(connection);
        }
    }
}

struct connections *connections_create(uv_loop_t *loop, void (*on_empty)(void *context),
                                       void *context)
{
    struct connections *all = memory_new(1, sizeof *all);
    uv_async_init(loop, &all->wake, on_wake);
    all->wake.data = all;
    all->lookups = thread_pool_create(loop, "candled-lookup", 1);
    all->on_empty = on_empty;
    all->context = context;
    return all;
}

void connections_limit(struct connections *all, const struct connection_limits *limits)
{
    all->limits = *limits;
}

int64_t connections_count(const struct connections *all)
{
    return all->served;
}

static void on_first_line_due(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    if (!wire_has_a_line(connection->wire)) {
        wire_refuse(connection->wire,
                    &(struct error){ERROR_NETWORK, "no line came within --first-line-s"});
        pump(connection);
    }
}

static void begin(struct connection *connection)
{
    const struct connections *all = connection->all;
    if (all->served > all->limits.connections) {
        struct error full;
        error_set(&full, ERROR_RESOURCE,
                  "busy: all %" PRId64 " connections of --max-connections are in use",
                  all->limits.connections);
        wire_refuse(connection->wire, &full);
    } else if (all->limits.first_line_s > 0) {
        uv_timer_start(&connection->timer, on_first_line_due,
                       (uint64_t)all->limits.first_line_s * 1000, 0);
    }
    pump(connection);
    if (connection->over && all->count > all->limits.connections + LINGERING_MAX) {
        connection_close(connection);
    }
}

static bool open_socket(struct connection *connection, uv_loop_t *loop, int fd, bool is_tcp)
{
    if (!is_tcp) {
        uv_pipe_init(loop, &connection->socket.pipe, false);
        return uv_pipe_open(&connection->socket.pipe, fd) == 0;
    }
    uv_tcp_init(loop, &connection->socket.tcp);
    uv_tcp_nodelay(&connection->socket.tcp, true);
    uv_tcp_keepalive(&connection->socket.tcp, true, KEEPALIVE_S);
    return uv_tcp_open(&connection->socket.tcp, fd) == 0;
}

void connections_accept(struct connections *all, int fd, const struct wire_config *terms)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    struct address own = address_of(fd, false);
    bool is_tcp = own.storage.ss_family != AF_UNIX;
    struct address address = is_tcp ? address_of(fd, true) : own;
    bool accepted = open_socket(connection, all->wake.loop, fd, is_tcp);
    uv_timer_init(all->wake.loop, &connection->timer);
    connection->socket.handle.data = connection->timer.data = connection;
    connection->users = 2;
    connection->all = all;
    connection->next = all->first;
    all->first = connection;
    all->count++;
    all->served++;
    connection->wire =
        wire_create(terms, address_format(&address).text, &address, on_change, connection);
    if (accepted) {
        begin(connection);
    } else {
        close(fd);
        connection_close(connection);
    }
}

static void end_connections(struct connections *all, bool plain_too)
{
    all->draining = true;
    for (struct connection *connection = all->first; connection != NULL;
         connection = connection->next) {
        if (plain_too || wire_stream(connection->wire) != NULL) {
            wire_end(connection->wire, WIRE_STOPPING);
            pump(connection);
        }
    }
    if (all->first == NULL) {
        all->on_empty(all->context);
    }
}

void connections_drain(struct connections *all)
{
    end_connections(all, false);
}

void connections_stop(struct connections *all)
{
    end_connections(all, true);
}

void connections_close(struct connections *all)
{
    thread_pool_close(all->lookups);
    HANDLES_CLOSE(all, &all->wake);
}
