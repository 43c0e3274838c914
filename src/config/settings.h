/* Converts options into the structs that other modules take. Every failure is ERROR_CONFIG, and
 * quotes the bad value. */
#pragma once

#include "config/config.h"
#include "format/request.h"
#include "model/interval.h"
#include "model/rules.h"

MUST_USE bool settings_request(const struct options *options, struct layout_request *out,
                               struct error *err);

/* The caller releases `out`, also after a failure. */
MUST_USE bool settings_rules(const struct config *config, struct rules *out, struct error *err);

/* The daemon's market options, which the database keeps so that `ingest` and other writing commands
 * can use them too. Zeroed is none. */
struct daemon_markets {
    struct config config;
    struct rules rules;
};

/* Parses the output of config_pack_markets(). The caller releases `out`, also after a failure. */
MUST_USE bool daemon_markets_load(struct text packed, struct daemon_markets *out,
                                  struct error *err);
void daemon_markets_release(struct daemon_markets *markets);

MUST_USE bool settings_retention(const struct options *options, struct retention *out,
                                 struct error *err);

/* The trading dates of --from and --to; DATE_FIRST and DATE_LAST where they are not given. */
MUST_USE bool settings_days(const struct options *options, int32_t *first, int32_t *last,
                            struct error *err);

/* Appends the options that decide how records are read, as "name=value" lines to be stored with the
 * source. For a stream, it omits the options that `send` infers, since they can change as the file
 * grows. */
void settings_describe_reading(const struct options *options, bool for_stream, struct buffer *out);

/* Whether two such descriptions are equal, ignoring changes to a preset that both use. */
bool settings_read_alike(const char *a, const char *b);

struct reading_text {
    char text[256];
};

/* A description on one line, for a message. */
struct reading_text settings_show_reading(const char *described);
