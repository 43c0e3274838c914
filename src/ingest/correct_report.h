/* Shows what a cancel or a correction did. `failure` is NULL if it succeeded. */
#pragma once

#include "store/corrections.h"

/* After a failure, this lists the trades to choose from, if there are several. */
void correct_report_text(const struct correction_request *request,
                         const struct correction_result *result, const struct error *failure,
                         struct buffer *out);

void correct_report_json(const struct correction_request *request,
                         const struct correction_result *result, const struct error *failure,
                         struct buffer *out);
