/* Lets a worker read a file's records again from the start, while its job goes on reading. A pipe
 * is copied to a temporary file for that. */
#pragma once

#include <stdio.h>

#include "ingest/files/open.h"
#include "pipeline/pipeline.h"

struct reread {
    const struct opened_file *opened;
    FILE *copy;             /* Of a pipe's content. */
    _Atomic int copy_errno; /* Why that is incomplete, or 0. It matters only if it is read. */
};

/* Zeroed unless the file has OHLC records, since only they are ever read again. */
struct rereader reread_begin(struct reread *reread, const struct opened_file *opened);
void reread_release(struct reread *reread);

/* Call with each piece of the content, before it is submitted. */
void reread_note(struct reread *reread, struct text content);
