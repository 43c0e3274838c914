/* What a replacement or a deletion did, or would do, for its user. */
#pragma once

#include "store/repair.h"

/* `verb` is "replace" or "delete". */
void survey_write_text(const struct survey *plan, const char *verb, bool dry, struct buffer *out);
void survey_write_json(const struct survey *plan, const char *verb, bool dry, struct buffer *out);
