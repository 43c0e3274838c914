/* What each path does, and how a request gets from its head to its answer. */
#pragma once

#include "service/http/http.h"

/* The library's two callbacks, whose context is the `struct http`. */
enum MHD_Result routes_on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **state);
void routes_on_completed(void *http, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code);
