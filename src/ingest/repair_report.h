/* What a replacement or a deletion did, or would do, for its user. */
#pragma once

#include "store/repair.h"

/* `verb` is "replace" or "delete". */
void preview_write_text(const struct repair_preview *plan, const char *verb, bool dry,
                        struct buffer *out);
void preview_write_json(const struct repair_preview *plan, const char *verb, bool dry,
                        struct buffer *out);
