/* What a command's user is told about each file. */
#pragma once

#include "source/file.h"
#include "source/import.h"

/* Returns the file's exit status. */
int report_file(struct file_job *job, bool as_json, const struct import_client *client);
