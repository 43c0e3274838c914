/* Works out the pattern by which a scan reads JSON lines or line protocol. */
#pragma once

#include "format/read/reader.h"
#include "kernels/pattern.h"

struct learned_pattern {
    struct line_pattern pattern;
    /* Of the line that gave it. Whatever selects a line, names its venue or numbers its trade id is
     * the same in all lines that match. */
    struct fields fields;
};

/* Looks among the first of `lines` for one that the reader accepts and a scan can read. It then
 * completes `plan`, which came from layout_scan_plan() and has its zone and latest time, and points
 * it at `out`. False leaves the plan alone. The reader must be begun again afterwards. */
bool pattern_learn(struct reader *reader, const struct reader_setting *setting, struct text lines,
                   bool with_ids, struct scan_plan *plan, struct learned_pattern *out);
