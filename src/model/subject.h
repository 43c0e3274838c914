/* NATS subjects: words with dots between. In a filter, * stands for any one word, and a last > for
 * all that follow. */
#pragma once

#include "base/buffer.h"

bool subject_is_valid(struct text subject, bool is_filter);

/* Whether some subject passes both filters. */
bool subjects_overlap(struct text a, struct text b);

/* Appends ".PARTITION.SYMBOL". The partition is the symbol's CRC-32 modulo `partitions`. All but
 * letters, digits, - and _ become %XX, and no symbol at all is a lone %. */
void subject_append_symbol(struct buffer *subject, struct text symbol, uint32_t partitions);
