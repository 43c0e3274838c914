/* Prints the result, warnings and errors of one file's import. */
#pragma once

#include "ingest/files/job.h"
#include "ingest/import.h"

/* Returns the file's exit status. */
int report_file(struct file_job *job, bool as_json, const struct import_client *client);
