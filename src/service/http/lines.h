/* What a body of line protocol needs before it can be read like any other source. Unlike a
 * connection, it is a batch that a client cut anywhere, so its first line says little. */
#pragma once

#include "format/detect/detect.h"
#include "service/http/body.h"

/* Multiplies each line's own time, for the precisions that are no time unit. */
MUST_USE bool lines_scale_times(struct body *body, int64_t factor, struct error *err);

/* Goes by the first well-formed lines that hold a price. Where there are none it fills `lack`, and
 * gives the layout of a plain trade, so that each line still gets its verdict. */
MUST_USE bool lines_detect(const struct layout_request *request, struct text bytes,
                           struct detection *out, struct error *lack, struct error *err);
