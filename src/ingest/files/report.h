/* What a command's user is told about each file. */
#pragma once

#include "ingest/files/job.h"
#include "ingest/import.h"

/* Returns the file's exit status. */
int report_file(struct file_job *job, bool as_json, const struct import_client *client);
