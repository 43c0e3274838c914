/* The lines of JSON or line protocol from which a layout's keys are chosen. */
#pragma once

#include "format/layout.h"

/* Gives the lines that --where keeps, with each element of a list as a line. If it keeps none and
 * `or_all` is set, gives all, since later ones that it keeps may have the same keys. The result may
 * lie in `storage`. Lines of other formats come back as they are. */
struct text keyed_lines_select(const struct layout *layout, struct text lines, bool or_all,
                               struct buffer *storage);
