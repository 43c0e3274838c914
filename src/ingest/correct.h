/* `cancel` and `correct`, for a command and for HTTP alike. They wait for the writer, so they are
 * not for the event loop's thread. */
#pragma once

#include "ingest/import.h"
#include "store/corrections.h"

/* `place` is IN_CANCEL or IN_CORRECT. The request borrows from the options and the symbol. */
MUST_USE bool correct_parse(const struct options *options, unsigned place, const char *symbol,
                            struct correction_request *out, struct error *err);

MUST_USE bool correct_run(struct pipeline *pipeline, const struct correction_request *request,
                          struct correction_result *out, struct error *err);

/* Puts a command into options that a daemon takes from its control socket. */
MUST_USE bool correct_pack(const struct options *flags, unsigned place, const char *symbol,
                           struct options *out, struct error *err);

/* Whether those options hold such a command; and runs it. */
bool correct_is_packed(const struct options *options);
MUST_USE bool correct_run_packed(struct pipeline *pipeline, const struct options *options,
                                 const struct import_client *client, struct error *err);
