/* The wire protocol, over a real pipeline and store but with no socket. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "ingest/limits.h"
#include "ingest/wire.h"
#include "stores.h"
#include "support.h"

#define TICK "1736121600,X,1,1\n"
#define HELLO "#candled stream=s\n"
#define FIRST_READY "ready 0 0000000000000000\n"
#define DONE(accepted, rejected)                                                                   \
    "done accepted=" #accepted " rejected=" #rejected " duplicate=0 empty=0 filtered=0 outside=0"
#define TOKEN "0123456789abcdef"
#define CLIENTS_MAX 4

struct client {
    struct wire *wire;
    sem_t changed;
    struct buffer replies;
    bool behind, over;
};

struct server {
    struct fixture *db;
    struct engine *engine;
    struct options options;
    struct rule rule;
    struct rules rules;
    struct access access;
    struct wire_config terms;
    struct client clients[CLIENTS_MAX];
    size_t client_count;
};

static struct server *server_start(void)
{
    struct server *server = memory_new(1, sizeof *server);
    struct pipeline_settings settings = limits_pipeline(&server->options);
    settings.commit_ms = 0;
    server->db = fixture_open(DB_PATH);
    server->engine = engine_create_on(NULL, &(struct engine_settings){BACKEND_CPU, .threads = 2});
    server->rules.items = &server->rule;
    server->rules.count = 1;
    server->terms = (struct wire_config){
        .pipeline = pipeline_create(server->db->store, server->engine, &settings),
        .options = &server->options,
        .rules = &server->rules,
        .access = &server->access,
        .origin = "test"};
    pipeline_adopt(server->terms.pipeline, &server->rules);
    return server;
}

static void server_stop(struct server *server)
{
    for (size_t i = 0; i < server->client_count; i++) {
        wire_destroy(server->clients[i].wire);
        sem_destroy(&server->clients[i].changed);
        buffer_release(&server->clients[i].replies);
    }
    pipeline_destroy(server->terms.pipeline);
    fixture_close(server->db);
    engine_destroy(server->engine);
    options_release(&server->options);
    free(server);
}

static void on_change(void *changed)
{
    sem_post(changed);
}

/* From a TCP peer on the loopback. It lasts as long as the server. */
static struct client *client_connect(struct server *server)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct address peer = {.length = sizeof loopback};
    memcpy(&peer.storage, &loopback, sizeof loopback);
    ck_assert_uint_lt(server->client_count, CLIENTS_MAX);
    struct client *client = &server->clients[server->client_count++];
    sem_init(&client->changed, 0, 0);
    client->wire = wire_create(&server->terms, "client", &peer, on_change, &client->changed);
    return client;
}

static const char *client_poll(struct client *client)
{
    if (wire_is_queued(client->wire)) {
        wire_look_up(client->wire);
        wire_admit(client->wire);
    }
    client->over = wire_poll(client->wire, client->behind, &client->replies);
    return buffer_string(&client->replies);
}

static void send_in_reads(struct client *client, const char *text, size_t read_bytes)
{
    for (struct text rest = text_of(text); rest.length > 0 && wire_wants_bytes(client->wire);
         client_poll(client)) {
        char *data = NULL;
        size_t capacity = 0;
        if (!wire_get_buffer(client->wire, &data, &capacity)) {
            sem_wait(&client->changed);
            continue;
        }
        size_t length = MIN(MIN(capacity, read_bytes), rest.length);
        memcpy(data, rest.data, length);
        wire_received(client->wire, length);
        rest = text_after(rest, length);
    }
}

static void client_send(struct client *client, const char *text)
{
    send_in_reads(client, text, SIZE_MAX);
}

static void client_await(struct client *client, const char *reply)
{
    while (strstr(client_poll(client), reply) == NULL) {
        ck_assert_msg(!client->over, "'%s' lacks '%s'", buffer_string(&client->replies), reply);
        sem_wait(&client->changed);
    }
}

/* Returns all that the client was ever told. */
static const char *client_end(struct client *client, enum wire_ending ending)
{
    wire_end(client->wire, ending);
    for (client_poll(client); !client->over; client_poll(client)) {
        sem_wait(&client->changed);
    }
    return buffer_string(&client->replies);
}

static const char *converse(struct server *server, const char *text)
{
    struct client *client = client_connect(server);
    client_send(client, text);
    return client_end(client, WIRE_CLOSED);
}

static void assert_reply(const char *replies, const char *part)
{
    assert_contains(replies, part);
}

START_TEST(a_plain_connection_hears_nothing_but_done)
{
    struct server *server = server_start();
    ck_assert_str_eq(converse(server, TICK TICK), DONE(2, 0) "\n");
    assert_bars("X", "1d", "2025-01-06 00:00 1 1 1 1 2 2\n");
    server_stop(server);
}
END_TEST

START_TEST(a_connection_that_says_nothing_is_done)
{
    struct server *server = server_start();
    ck_assert_str_eq(converse(server, ""), DONE(0, 0) "\n");
    server_stop(server);
}
END_TEST

START_TEST(done_counts_every_verdict)
{
    struct server *server = server_start();
    const char *replies =
        converse(server, "#candled symbol=X dedup where=kind=t\ntime,price,id,kind\n"
                         "1736121600,1,1,t\n1736121600,1,1,t\n1736121600,bad,2,t\n"
                         "1736121600,NaN,3,t\n1736121600,1,4,q\n");
    ck_assert_str_eq(replies,
                     "done accepted=1 rejected=1 duplicate=1 empty=1 filtered=1 outside=0\n");
    server_stop(server);
}
END_TEST

START_TEST(a_last_line_without_a_newline_is_rejected)
{
    struct server *server = server_start();
    ck_assert_str_eq(converse(server, TICK "1736121600,X,1,12"), DONE(1, 1) "\n");
    server_stop(server);
}
END_TEST

START_TEST(an_overlong_line_is_rejected_and_the_next_is_read)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    struct buffer text = {0};
    buffer_printf(&text, TICK "1736121600,X,1,%0*d\n" TICK, 5 * LINE_MAX_BYTES, 1);
    send_in_reads(client, text.data, 1000);
    ck_assert_str_eq(client_end(client, WIRE_CLOSED), DONE(2, 1) "\n");
    buffer_release(&text);
    server_stop(server);
}
END_TEST

static const size_t read_sizes[] = {1, 2, 3, 5, 8, 13, 21, 34, 55, 1000};

START_TEST(reads_may_split_the_mark_the_hello_the_header_and_any_line)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    send_in_reads(client,
                  BYTE_ORDER_MARK "#candled stream=s symbol=X\r\nsize,time,price\r\n"
                                  "1,1736121600,12.5\r\n\r\n2,1736121601,14\r\n4,1736121602,11\r\n",
                  read_sizes[_i]);
    assert_reply(client_end(client, WIRE_CLOSED), "ack 3\n" DONE(3, 0) " records=3 ");
    assert_bars("X", "1m", "2025-01-06 00:00 12.5 14 11 11 7 3\n");
    server_stop(server);
}
END_TEST

START_TEST(equal_times_keep_their_order_of_arrival_however_they_are_read)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    struct buffer text = {0};
    for (int price = 1; price <= 50; price++) {
        buffer_printf(&text, "1736121600,X,%d,1\n", price);
    }
    send_in_reads(client, text.data, read_sizes[_i]);
    client_end(client, WIRE_CLOSED);
    assert_bars("X", "1m", "2025-01-06 00:00 1 50 1 50 50 50\n");
    buffer_release(&text);
    server_stop(server);
}
END_TEST

START_TEST(a_tick_after_a_restart_closes_a_tie_although_ranks_begin_again)
{
    struct server *server = server_start();
    converse(server, TICK TICK TICK);
    server_stop(server);
    server = server_start();
    converse(server, "1736121600,X,2,1\n");
    assert_bars("X", "1m", "2025-01-06 00:00 1 2 1 2 4 4\n");
    server_stop(server);
}
END_TEST

START_TEST(a_hello_overrides_the_listeners_options_for_its_own_connection)
{
    struct server *server = server_start();
    ck_assert(options_set(&server->options, OPTION_SYMBOL, text_of("A"), &(struct error){0}));
    converse(server, "#candled symbol=B\n1736121600,2,1\n");
    converse(server, "1736121600,3,1\n");
    assert_bars("B", "1d", "2025-01-06 00:00 2 2 2 2 1 1\n");
    assert_bars("A", "1d", "2025-01-06 00:00 3 3 3 3 1 1\n");
    server_stop(server);
}
END_TEST

static const char *const bad_starts[] = {"#candled symbl=A\n" TICK, "#candled preset=absent\n" TICK,
                                         "1736121600,1.5,2\n", "1736121600,1,2,3,4,5,6,7\n" TICK};

START_TEST(a_start_that_cannot_be_read_gets_one_error_line)
{
    struct server *server = server_start();
    const char *replies = converse(server, bad_starts[_i]);
    ck_assert_msg(strncmp(replies, "error ", 6) == 0, "%s", replies);
    ck_assert_pstr_eq(strchr(replies, '\n'), "\n");
    assert_unknown("X");
    server_stop(server);
}
END_TEST

START_TEST(a_stream_waits_for_admission_before_it_is_ready)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    char *data = NULL;
    size_t capacity = 0;
    ck_assert(wire_get_buffer(client->wire, &data, &capacity));
    wire_received(client->wire, (size_t)snprintf(data, capacity, HELLO));
    ck_assert(wire_is_queued(client->wire) && !wire_wants_bytes(client->wire));
    ck_assert_str_eq(wire_stream(client->wire), "s");
    ck_assert(!wire_poll(client->wire, false, &client->replies) && client->replies.length == 0);
    ck_assert_str_eq(client_poll(client), FIRST_READY);
    server_stop(server);
}
END_TEST

START_TEST(an_acknowledged_tick_is_in_the_database)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    client_send(client, HELLO TICK TICK);
    client_await(client, "ack 2\n");
    assert_bars("X", "1m", "2025-01-06 00:00 1 1 1 1 2 2\n");
    server_stop(server);
}
END_TEST

static bool has_a_stream(struct store *store, void *found, struct error *err)
{
    struct known_sources known = {0};
    bool ok = store_find_sources(store, SOURCE_STREAM, fingerprint_hash(text_of("s")), &known, err);
    *(bool *)found = known.count > 0;
    known_sources_release(&known);
    return ok;
}

/* It looks between commits, when the feed too knows of what is stored. */
static void await_first_commit(struct server *server, struct client *client)
{
    for (bool found = false;; sem_wait(&client->changed)) {
        ck_assert(pipeline_run(server->terms.pipeline, has_a_stream, &found, &(struct error){0}));
        if (found) {
            return;
        }
    }
}

START_TEST(a_client_that_is_behind_gets_only_the_last_ack)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    client->behind = true;
    client_send(client, HELLO TICK);
    await_first_commit(server, client);
    ck_assert_str_eq(client_poll(client), FIRST_READY);
    client_send(client, TICK TICK);
    ck_assert_str_eq(client_end(client, WIRE_CLOSED),
                     FIRST_READY "ack 3\n" DONE(3, 0) " records=3 stream_rejected=0\n");
    server_stop(server);
}
END_TEST

START_TEST(ready_counts_records_of_any_verdict_and_hashes_the_last_without_its_line_end)
{
    struct server *server = server_start();
    const char *last = "1736121600,X,bad,1";
    char expected[64];
    snprintf(expected, sizeof expected, "ready 2 %016" PRIx64 "\n",
             (uint64_t)XXH3_64bits(last, strlen(last)));
    converse(server, HELLO "time,symbol,price,size\r\n" TICK "\r\n1736121600,X,bad,1\r\n\r\n");
    assert_reply(converse(server, HELLO), expected);
    server_stop(server);
}
END_TEST

START_TEST(a_resumed_stream_keeps_its_layout_and_totals)
{
    struct server *server = server_start();
    converse(server, HELLO "price,symbol,time\n1,X,1736121600\nbad,X,1736121600\n");
    assert_reply(converse(server, HELLO "7,X,1736121601\n"),
                 "ack 3\n" DONE(1, 0) " records=3 stream_rejected=1\n");
    assert_bars("X", "1d", "2025-01-06 00:00 1 7 1 7 0 2\n");
    server_stop(server);
}
END_TEST

START_TEST(a_cut_line_is_not_among_a_streams_records)
{
    struct server *server = server_start();
    converse(server, HELLO TICK "17361");
    assert_reply(converse(server, HELLO), "ready 1 ");
    server_stop(server);
}
END_TEST

START_TEST(a_stream_cannot_go_on_with_other_options)
{
    struct server *server = server_start();
    converse(server, HELLO TICK);
    assert_reply(converse(server, "#candled stream=s prefix=a:\n" TICK),
                 "error the stream began with other options");
    assert_unknown("a:X");
    server_stop(server);
}
END_TEST

static const struct {
    enum wire_ending ending;
    const char *reply;
} endings[] = {{WIRE_STOPPING, "ack 2\nerror stopping records=2\n"},
               {WIRE_SUPERSEDED, "ack 2\nerror superseded records=2\n"}};

START_TEST(a_stream_that_the_daemon_ends_is_told_how_many_whole_records_count)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    client_send(client, HELLO TICK TICK "17361");
    assert_reply(client_end(client, endings[_i].ending), endings[_i].reply);
    assert_bars("X", "1m", "2025-01-06 00:00 1 1 1 1 2 2\n");
    server_stop(server);
}
END_TEST

START_TEST(a_refusal_still_commits_what_was_sent_and_says_how_much)
{
    struct server *server = server_start();
    struct client *client = client_connect(server);
    client_send(client, TICK);
    wire_refuse(client->wire, &(struct error){ERROR_RESOURCE, "busy: no room"});
    ck_assert(!wire_wants_bytes(client->wire));
    ck_assert_str_eq(client_end(client, WIRE_CLOSED), "error busy: no room; records=1\n");
    server_stop(server);
}
END_TEST

START_TEST(only_the_right_token_lets_ticks_in)
{
    struct server *server = server_start();
    ck_assert(text_copy(text_of(TOKEN), server->access.token, sizeof server->access.token));
    assert_reply(converse(server, TICK), "error this listener needs a token");
    ck_assert_str_eq(converse(server, "#candled token=" TOKEN "0\n" TICK),
                     "error the token is wrong\n");
    assert_unknown("X");
    ck_assert_str_eq(converse(server, "#candled token=" TOKEN "\n" TICK), DONE(1, 0) "\n");
    server_stop(server);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_plain_connection_hears_nothing_but_done);
    tcase_add_test(tests, a_connection_that_says_nothing_is_done);
    tcase_add_test(tests, done_counts_every_verdict);
    tcase_add_test(tests, a_last_line_without_a_newline_is_rejected);
    tcase_add_test(tests, an_overlong_line_is_rejected_and_the_next_is_read);
    add_table_test(tests, reads_may_split_the_mark_the_hello_the_header_and_any_line, read_sizes);
    add_table_test(tests, equal_times_keep_their_order_of_arrival_however_they_are_read,
                   read_sizes);
    tcase_add_test(tests, a_tick_after_a_restart_closes_a_tie_although_ranks_begin_again);
    tcase_add_test(tests, a_hello_overrides_the_listeners_options_for_its_own_connection);
    add_table_test(tests, a_start_that_cannot_be_read_gets_one_error_line, bad_starts);
    tcase_add_test(tests, a_stream_waits_for_admission_before_it_is_ready);
    tcase_add_test(tests, an_acknowledged_tick_is_in_the_database);
    tcase_add_test(tests, a_client_that_is_behind_gets_only_the_last_ack);
    tcase_add_test(tests,
                   ready_counts_records_of_any_verdict_and_hashes_the_last_without_its_line_end);
    tcase_add_test(tests, a_resumed_stream_keeps_its_layout_and_totals);
    tcase_add_test(tests, a_cut_line_is_not_among_a_streams_records);
    tcase_add_test(tests, a_stream_cannot_go_on_with_other_options);
    add_table_test(tests, a_stream_that_the_daemon_ends_is_told_how_many_whole_records_count,
                   endings);
    tcase_add_test(tests, a_refusal_still_commits_what_was_sent_and_says_how_much);
    tcase_add_test(tests, only_the_right_token_lets_ticks_in);
}
