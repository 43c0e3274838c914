/* Stands in for publisher.c in a build without libnats. */
#include "cli/client/publisher.h"
#include "service/nats/broker.h"

bool broker_publish(const struct options *options, struct batcher *batcher, struct buffer *done,
                    struct error *err)
{
    (void)options, (void)batcher, (void)done;
    return broker_refuse(err);
}
