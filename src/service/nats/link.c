#include "service/nats/link.h"

#include <stdlib.h>
#include <yajl/yajl_tree.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/transcoder.h"
#include "model/subject.h"

#define BROKERS_MAX 32
#define CREDENTIALS_MAX_BYTES 65536
#define CERTIFICATES_MAX_BYTES (4 << 20)
#define BACK_OFF_MIN_NS (50 * MILLISECOND_NS)
#define BACK_OFF_MAX_NS (5000 * MILLISECOND_NS)

struct brokers {
    char urls[BROKERS_MAX][256];
    int count;
    bool secure;
};

static bool add_broker(struct brokers *brokers, struct text url, struct error *err)
{
    if (memchr(url.data, '@', url.length) != NULL) {
        return error_set(err, ERROR_CONFIG,
                         "broker: a password or token goes in the file of broker-credentials, not "
                         "in the address");
    }
    struct text host = url;
    bool secure = text_skip(&host, "tls://");
    brokers->secure |= secure;
    if (!secure) {
        text_skip(&host, "nats://");
    }
    if (brokers->count == BROKERS_MAX) {
        return error_set(err, ERROR_CONFIG, "broker: more than %d addresses", BROKERS_MAX);
    }
    const char *colon = memrchr(host.data, ':', host.length);
    int64_t port;
    return (colon != NULL && colon > host.data && memchr(host.data, '/', host.length) == NULL &&
            text_to_integer(text_between(colon + 1, text_end(host)), &port) && port > 0 &&
            port <= UINT16_MAX &&
            text_copy(url, brokers->urls[brokers->count++], sizeof *brokers->urls)) ||
           error_set(err, ERROR_CONFIG, "broker: '%s' is not like HOST:PORT or tls://HOST:PORT",
                     SHOWN(url));
}

static bool list_brokers(const struct options *options, struct brokers *out, struct error *err)
{
    struct text rest = text_of(options_text(options, OPTION_BROKER));
    *out = (struct brokers){.secure = options_text(options, OPTION_BROKER_CA) != NULL};
    for (struct text line; text_split(&rest, '\n', &line);) {
        for (struct text url; text_split(&line, ',', &url);) {
            if (!add_broker(out, text_trim(url), err)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_file_of(const struct options *options, enum option_id id, size_t max_bytes,
                         struct buffer *out, struct error *err)
{
    const char *path = options_text(options, id);
    return path == NULL || transcoder_read_file(path, max_bytes, out, err) ||
           error_wrap(err, "%s", option_specs[id].name);
}

bool link_check(const struct options *options, bool subject_is_filter, struct error *err)
{
    struct text stream = text_of(options_text(options, OPTION_JETSTREAM));
    struct text subject = text_of(options_text(options, OPTION_SUBJECT));
    if (options_text(options, OPTION_BROKER) == NULL || stream.data == NULL ||
        subject.data == NULL) {
        return error_set(err, ERROR_CONFIG, "broker, jetstream and subject are all needed");
    }
    if (!subject_is_valid(stream, false) || memchr(stream.data, '.', stream.length) != NULL) {
        return error_set(err, ERROR_CONFIG, "jetstream: '%s' is not one word", SHOWN(stream));
    }
    if (!subject_is_valid(subject, subject_is_filter)) {
        return error_set(err, ERROR_CONFIG, "subject: '%s' is not like %s", SHOWN(subject),
                         subject_is_filter ? "ticks.> or ticks.*.AAPL" : "ticks or md.trades");
    }
    struct brokers brokers;
    struct buffer content = {0};
    bool ok =
        list_brokers(options, &brokers, err) &&
        read_file_of(options, OPTION_BROKER_CREDENTIALS, CREDENTIALS_MAX_BYTES, &content, err) &&
        read_file_of(options, OPTION_BROKER_CA, CERTIFICATES_MAX_BYTES, &content, err);
    buffer_release(&content);
    return ok;
}

bool link_succeeded(natsStatus status, const char *what, struct error *err)
{
    if (status == NATS_OK) {
        return true;
    }
    natsStatus last_status;
    struct text detail = text_of(nats_GetLastError(&last_status));
    /* libnats prefixes its messages with a source location: "(js.c:123): ". */
    const char *place_end = detail.length == 0 ? NULL : strstr(detail.data, "): ");
    return error_set(err, ERROR_NETWORK, "%s: %s", what,
                     last_status == status && place_end != NULL ? place_end + strlen("): ")
                                                                : natsStatus_GetText(status));
}

static natsStatus set_credentials(natsOptions *settings, const char *path, struct text content)
{
    if (memmem(content.data, content.length, "-----BEGIN", strlen("-----BEGIN")) != NULL) {
        return natsOptions_SetUserCredentialsFromFiles(settings, path, NULL);
    }
    char *secret = memory_string(content.data, content.length);
    char *password = strchr(secret, ':');
    if (password != NULL) {
        *password++ = '\0';
    }
    natsStatus status = password == NULL ? natsOptions_SetToken(settings, secret)
                                         : natsOptions_SetUserInfo(settings, secret, password);
    free(secret);
    return status;
}

static bool secure(natsOptions *settings, const struct options *options, bool with_tls,
                   struct error *err)
{
    const char *path = options_text(options, OPTION_BROKER_CREDENTIALS);
    const char *authority = options_text(options, OPTION_BROKER_CA);
    struct buffer content = {0};
    bool ok =
        read_file_of(options, OPTION_BROKER_CREDENTIALS, CREDENTIALS_MAX_BYTES, &content, err) &&
        (path == NULL ||
         link_succeeded(set_credentials(settings, path, text_trim(buffer_text(&content))),
                        "broker-credentials", err)) &&
        (!with_tls || link_succeeded(natsOptions_SetSecure(settings, true), "TLS", err)) &&
        (authority == NULL ||
         link_succeeded(natsOptions_LoadCATrustedCertificates(settings, authority), "broker-ca",
                        err));
    buffer_release(&content);
    if (!ok) {
        err->kind = ERROR_CONFIG;
    }
    return ok;
}

/* The default handler prints. The next call returns the same error, so it can be ignored here. */
static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

static bool connect_with(struct broker_link *link, natsOptions *settings,
                         const struct brokers *brokers, struct error *err)
{
    const char *urls[BROKERS_MAX];
    for (int i = 0; i < brokers->count; i++) {
        urls[i] = brokers->urls[i];
    }
    natsOptions_SetName(settings, "candled");
    natsOptions_SetAllowReconnect(settings, false);
    natsOptions_SetTimeout(settings, LINK_TIMEOUT_MS);
    natsOptions_SetWriteDeadline(settings, 5 * LINK_TIMEOUT_MS);
    natsOptions_SetErrorHandler(settings, on_error, NULL);
    natsStatus status = natsOptions_SetServers(settings, urls, brokers->count);
    status = status == NATS_OK ? natsConnection_Connect(&link->connection, settings) : status;
    if (!link_succeeded(status, "connect to the broker", err)) {
        bool refused = status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SSL_ERROR;
        err->kind = refused ? ERROR_INPUT : ERROR_NETWORK;
        return false;
    }
    return link_succeeded(natsConnection_JetStream(&link->jetstream, link->connection,
                                                   &(jsOptions){.Wait = LINK_TIMEOUT_MS}),
                          "open JetStream", err);
}

bool link_open(struct broker_link *link, const struct options *options, struct error *err)
{
    struct brokers brokers;
    natsOptions *settings = NULL;
    *link = (struct broker_link){.stream = options_text(options, OPTION_JETSTREAM),
                                 .subject = options_text(options, OPTION_SUBJECT)};
    bool ok = list_brokers(options, &brokers, err) &&
              link_succeeded(natsOptions_Create(&settings), "start the NATS library", err) &&
              secure(settings, options, brokers.secure, err) &&
              connect_with(link, settings, &brokers, err);
    natsOptions_Destroy(settings);
    return ok;
}

void link_close(struct broker_link *link)
{
    jsCtx_Destroy(link->jetstream);
    natsConnection_Destroy(link->connection);
    *link = (struct broker_link){0};
}

bool link_describe_stream(struct broker_link *link, struct stream_info *out, struct error *err)
{
    jsStreamInfo *reply = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&reply, link->jetstream, link->stream, NULL, &code);
    if (code == JSStreamNotFoundErr) {
        return error_set(err, ERROR_INPUT, "the broker has no stream %s", link->stream);
    }
    if (!link_succeeded(status, "look the stream up", err)) {
        return false;
    }
    const jsStreamConfig *config = reply->Config;
    int64_t max_bytes = natsConnection_GetMaxPayload(link->connection);
    *out = (struct stream_info){
        .created_ns = reply->Created,
        .first_sequence = (int64_t)reply->State.FirstSeq,
        .last_sequence = (int64_t)reply->State.LastSeq,
        .first_ns = reply->State.Msgs > 0 ? MAX(reply->State.FirstTime, 0) : 0,
        .last_ns = reply->State.LastSeq > 0 ? MAX(reply->State.LastTime, 0) : 0,
        .duplicate_window_ns = config->Duplicates,
        .message_max_bytes =
            config->MaxMsgSize > 0 ? MIN(config->MaxMsgSize, max_bytes) : max_bytes,
        .keeps_what_is_read = config->Retention == js_LimitsPolicy,
        .limits_each_subject = config->MaxMsgsPerSubject > 0,
    };
    jsStreamInfo_Destroy(reply);
    return true;
}

bool link_find_message(struct broker_link *link, int64_t sequence, natsMsg **out, struct error *err)
{
    jsErrCode code = 0;
    *out = NULL;
    natsStatus status =
        js_GetMsg(out, link->jetstream, link->stream, (uint64_t)sequence, NULL, &code);
    return code == JSNoMessageFoundErr || link_succeeded(status, "look a message up", err);
}

bool link_find_last(struct broker_link *link, const char *subject, natsMsg **out, struct error *err)
{
    jsErrCode code = 0;
    *out = NULL;
    natsStatus status = js_GetLastMsg(out, link->jetstream, link->stream, subject, NULL, &code);
    return code == JSNoMessageFoundErr || link_succeeded(status, "look a message up", err);
}

bool link_find_time(struct broker_link *link, const struct stream_info *info, int64_t sequence,
                    int64_t *time_ns, struct error *err)
{
    *time_ns = sequence == info->last_sequence ? info->last_ns : 0;
    if (sequence < MAX(info->first_sequence, 1) || sequence >= info->last_sequence) {
        return true;
    }
    natsMsg *message;
    bool ok = link_find_message(link, sequence, &message, err);
    *time_ns = message == NULL ? 0 : natsMsg_GetTime(message);
    natsMsg_Destroy(message);
    return ok;
}

natsStatus link_set_message_id(const struct broker_link *link, natsMsg *message, const char *id)
{
    natsStatus status = natsMsgHeader_Set(message, "Nats-Msg-Id", id);
    return status == NATS_OK ? natsMsgHeader_Set(message, "Nats-Expected-Stream", link->stream)
                             : status;
}

bool link_read_numbers(natsMsg *message, const char *key, int64_t *numbers, size_t count)
{
    const char *value;
    if (natsMsgHeader_Get(message, key, &value) != NATS_OK) {
        return false;
    }
    struct text rest = text_of(value);
    struct text word;
    size_t at = 0;
    while (at < count && text_split(&rest, ' ', &word) && text_to_integer(word, &numbers[at])) {
        at++;
    }
    return at == count;
}

static int64_t integer_at(yajl_val root, const char *key, const char *inner_key)
{
    yajl_val found = yajl_tree_get(root, (const char *[]){key, inner_key, NULL}, yajl_t_number);
    return found == NULL ? 0 : YAJL_GET_INTEGER(found);
}

bool link_read_ack(const struct broker_link *link, natsStatus status, natsMsg *answer,
                   struct publish_ack *out, struct error *err)
{
    *out = (struct publish_ack){0};
    if (status == NATS_NO_RESPONDERS) {
        return error_set(err, ERROR_NETWORK, "no stream takes the subjects %s.>", link->subject);
    }
    if (!link_succeeded(status, "wait for the broker", err)) {
        return false;
    }
    const char *data = natsMsg_GetData(answer);
    yajl_val root = yajl_tree_parse(data == NULL ? "" : data, NULL, 0);
    yajl_val why =
        yajl_tree_get(root, (const char *[]){"error", "description", NULL}, yajl_t_string);
    *out =
        (struct publish_ack){integer_at(root, "seq", NULL), integer_at(root, "error", "err_code")};
    bool ok = why == NULL && out->sequence > 0;
    if (!ok) {
        bool is_permanent = integer_at(root, "error", "code") / 100 == 4; /* As in HTTP. */
        error_set(err, is_permanent ? ERROR_INPUT : ERROR_NETWORK, "the broker says: %s",
                  why != NULL ? why->u.string : "nothing that is understood");
    }
    yajl_tree_free(root);
    return ok;
}

int64_t link_back_off_ns(int64_t last_ns)
{
    return MIN(2 * last_ns + BACK_OFF_MIN_NS, BACK_OFF_MAX_NS);
}

void link_shut_down(void)
{
    nats_CloseAndWait(LINK_TIMEOUT_MS);
}
