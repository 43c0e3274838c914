/* /stream: a series' bars as server-sent events. A commit only records which times changed. Once a
 * subscriber has received all earlier events, a thread reads the changed bars for it. A slow
 * subscriber therefore needs no queue, and gets the latest state. All calls are for the loop's
 * thread. */
#pragma once

#include "service/http/exchange.h"

struct streams *streams_create(struct http *http);

/* Call these in order. The first ends the streams, the second waits for the thread, and the third
 * frees the rest once no request is left. */
void streams_stop(struct streams *streams);
void streams_finish(struct streams *streams);
void streams_close(struct streams *streams);

/* Refuses the request, or suspends it until its snapshot has been read. stream_answer() follows. */
void stream_subscribe(struct exchange *exchange);
enum MHD_Result stream_answer(struct exchange *exchange);

/* Does nothing for a request that has not subscribed. */
void stream_unsubscribe(struct exchange *exchange);
