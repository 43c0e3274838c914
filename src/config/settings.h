/* Turns options into what the other modules take. Every failure is ERROR_CONFIG, and names the
 * value. */
#pragma once

#include "config/config.h"
#include "format/request.h"
#include "model/retention.h"
#include "model/rules.h"

MUST_USE bool settings_request(const struct options *options, struct request *out,
                               struct error *err);

/* The caller releases `out`, also after a failure. */
MUST_USE bool settings_rules(const struct config *config, struct rules *out, struct error *err);

MUST_USE bool settings_retention(const struct options *options, struct retention *out,
                                 struct error *err);

/* The trading dates of --from and --to; DATE_FIRST and DATE_LAST where they are not given. */
MUST_USE bool settings_days(const struct options *options, int32_t *first, int32_t *last,
                            struct error *err);

/* Appends the options that decide what records mean, as "name=value" lines, to be stored with a
 * source. A stream's leave out those that `send` infers, which can change as its file grows. */
void settings_describe_reading(const struct options *options, bool for_stream, struct buffer *out);

/* Whether two such descriptions ask for the same, although a preset that both use has changed. */
bool settings_read_alike(const char *a, const char *b);

struct reading_text {
    char text[256];
};

/* Such lines as one, for a message. */
struct reading_text settings_show_reading(const char *described);
