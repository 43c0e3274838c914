#include "ingest/files/import_totals.h"

#include <inttypes.h>

#include "base/memory.h"
#include "ingest/files/describe.h"

#define FEW_FILES 3

void totals_add(struct import_totals *totals, enum file_outcome outcome,
                const struct counts *counts, const struct feed_summary *summary)
{
    totals->files++;
    totals->outcomes[outcome]++;
    counts_add(&totals->counts, counts);
    if (outcome == OUTCOME_KNOWN || summary->first_date > summary->last_date) {
        return;
    }
    bool is_first = totals->symbols.count == 0;
    totals->first_date =
        is_first ? summary->first_date : MIN(totals->first_date, summary->first_date);
    totals->last_date = is_first ? summary->last_date : MAX(totals->last_date, summary->last_date);
    for (uint32_t id = 0; id < summary->symbols.count; id++) {
        symbols_intern(&totals->symbols, symbols_name(&summary->symbols, id));
    }
}

bool totals_wants_notice(struct import_totals *totals, const char *text)
{
    size_t known = totals->routine_notices.count;
    return symbols_intern(&totals->routine_notices, text_of(text)) == known ||
           totals->files < FEW_FILES;
}

void totals_select(struct import_totals *totals, bool needs_attention, struct buffer *report)
{
    if (totals->files <= FEW_FILES) {
        buffer_append_text(&totals->held, buffer_text(report));
    }
    if (needs_attention) {
        buffer_append_text(&totals->held_notable, buffer_text(report));
    }
    buffer_clear(report);
    if (totals->files > FEW_FILES) {
        buffer_append_text(report, buffer_text(&totals->held_notable));
        buffer_clear(&totals->held_notable);
        buffer_clear(&totals->held);
    }
}

static void write_total(const struct import_totals *totals, struct buffer *out)
{
    static const char *const words[] = {"imported", "continued", "already imported", "empty",
                                        "failed"};
    const char *separator = "";
    buffer_printf(out, "total of %" PRId64 " files: ", totals->files);
    counts_format(&totals->counts, out);
    buffer_printf(out, "\n  %-10s ", "files");
    for (enum file_outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (totals->outcomes[outcome] > 0) {
            buffer_printf(out, "%s%" PRId64 " %s", separator, totals->outcomes[outcome],
                          words[outcome]);
            separator = ", ";
        }
    }
    buffer_printf(out, "\n");
    if (totals->symbols.count > 0) {
        describe_bars(&totals->symbols, totals->first_date, totals->last_date, out);
    }
}

void totals_finish(struct import_totals *totals, struct buffer *out)
{
    buffer_append_text(out, buffer_text(&totals->held));
    if (totals->files > 1) {
        write_total(totals, out);
    }
    symbols_release(&totals->symbols);
    symbols_release(&totals->routine_notices);
    buffer_release(&totals->held);
    buffer_release(&totals->held_notable);
}
