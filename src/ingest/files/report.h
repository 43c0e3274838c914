/* Prints the result, warnings and errors of one file's import. */
#pragma once

#include "ingest/files/import_totals.h"
#include "ingest/import.h"

/* Returns the file's exit status. Unless `totals` is NULL, it decides when and whether a report in
 * text is printed. */
int report_file(struct file_job *job, bool as_json, struct import_totals *totals,
                const struct import_client *client);

/* Ends an import's output, and releases `totals`. */
void report_totals(struct import_totals *totals, const struct import_client *client);
