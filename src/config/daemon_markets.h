/* The daemon's market options, which are kept in the database so that `ingest` and other writing
 * commands can use them too. */
#pragma once

#include "config/config.h"
#include "model/rules.h"

/* Zeroed is none. */
struct daemon_markets {
    struct config config;
    struct rules rules;
};

/* Parses the output of config_pack_markets(). The caller releases `out`, also after a failure. */
MUST_USE bool daemon_markets_load(struct text packed, struct daemon_markets *out,
                                  struct error *err);
void daemon_markets_release(struct daemon_markets *markets);
