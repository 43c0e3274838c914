/* The bare consumer: the library's own ordered one, which reads a stream's messages and drops them.
 * consume HOST:PORT STREAM SUBJECT MESSAGES */
#include <nats/nats.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMEOUT_MS 10000

static natsStatus consume(natsConnection *connection, const char *stream, const char *subject,
                          long messages)
{
    jsCtx *jetstream = NULL;
    natsSubscription *subscription = NULL;
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream;
    options.Ordered = true;
    natsStatus status = natsConnection_JetStream(&jetstream, connection, NULL);
    if (status == NATS_OK) {
        status = js_SubscribeSync(&subscription, jetstream, subject, NULL, &options, NULL);
    }
    if (status == NATS_OK) {
        status = natsSubscription_SetPendingLimits(subscription, -1, -1);
    }
    for (long i = 0; status == NATS_OK && i < messages; i++) {
        natsMsg *message = NULL;
        status = natsSubscription_NextMsg(&message, subscription, TIMEOUT_MS);
        natsMsg_Destroy(message);
    }
    natsSubscription_Destroy(subscription);
    jsCtx_Destroy(jetstream);
    return status;
}

int main(int argc, char **argv)
{
    natsConnection *connection = NULL;
    natsStatus status =
        argc == 5 ? natsConnection_ConnectTo(&connection, argv[1]) : NATS_INVALID_ARG;
    if (status == NATS_OK) {
        status = consume(connection, argv[2], argv[3], strtol(argv[4], NULL, 10));
    }
    natsConnection_Destroy(connection);
    if (status != NATS_OK) {
        fprintf(stderr, "consume: %s\n", natsStatus_GetText(status));
    }
    return status != NATS_OK;
}
