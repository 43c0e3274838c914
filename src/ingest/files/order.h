/* Decides from a file's first records how they follow each other in time. */
#pragma once

#include "format/detect/detect.h"

/* Sets the layout's `order`, unless it was given, and `interleaved`. If the input `may_grow`, a few
 * late ticks do not yet show that it runs newest first. */
void order_decide(struct detection *detection, bool may_grow);
