/* Server-sent events of a series' bars. A commit only notes which times changed. Once a subscriber
 * has taken all that it was sent, a thread reads those bars for it, so a slow one costs no queue
 * and gets the latest state. All calls are for the loop's thread. */
#pragma once

#include "service/http/exchange.h"

struct streams *streams_create(struct http *http);

/* In this order: ends the streams; waits for the thread; frees all, once no request is left. */
void streams_stop(struct streams *streams);
void streams_finish(struct streams *streams);
void streams_close(struct streams *streams);

/* Refuses the request, or suspends it until its snapshot has been read. stream_answer() follows. */
void stream_subscribe(struct exchange *exchange);
enum MHD_Result stream_answer(struct exchange *exchange);

/* Harmless for any other request. */
void stream_unsubscribe(struct exchange *exchange);
