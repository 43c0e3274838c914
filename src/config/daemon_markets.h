/* The market options of a database's daemon, which it remembers for the commands that write. */
#pragma once

#include "config/config.h"
#include "model/rules.h"

/* Zeroed is none. */
struct daemon_markets {
    struct config config;
    struct rules rules;
};

/* From what config_pack_markets() gave. The caller releases `out`, also after a failure. */
MUST_USE bool daemon_markets_load(struct text packed, struct daemon_markets *out,
                                  struct error *err);
void daemon_markets_release(struct daemon_markets *markets);
