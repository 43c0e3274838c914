/* Parses INI text with inih, but tracks section names itself because inih truncates them at 49
 * bytes. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Of the NAME in [source NAME] and [market NAME]. */
#define SECTION_NAME_MAX_BYTES 200

/* Calls `on_key` for each key. To stop, the callback fills `err` and returns false; the line number
 * is then added. `section` is trimmed, and is empty before the first section. Thread-safe. */
MUST_USE bool ini_file_parse(const char *text,
                             bool (*on_key)(void *context, struct text section, const char *key,
                                            const char *value),
                             void *context, struct error *err);
