/* The route table, and the steps from a request's headers to its response. */
#pragma once

#include "service/http/http.h"

/* libmicrohttpd's two callbacks, whose context is the `struct http`. */
enum MHD_Result routes_on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **state);
void routes_on_completed(void *http, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code);
