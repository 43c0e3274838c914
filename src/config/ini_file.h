/* INI text as inih reads it, but with whole section names: inih cuts them at 49 bytes. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Of the NAME in [source NAME] and [market NAME]. */
#define SECTION_NAME_MAX_BYTES 200

/* Calls `on_key` for each key, until it fails, having filled `err`. `section` is trimmed, and empty
 * above the first. The error gains the line's number. Any thread. */
MUST_USE bool ini_file_parse(const char *text,
                             bool (*on_key)(void *context, struct text section, const char *key,
                                            const char *value),
                             void *context, struct error *err);
