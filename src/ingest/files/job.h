/* One file, pipe or member of an archive on its way into the store. */
#pragma once

#include "ingest/files/recognise.h"
#include "ingest/session.h"

struct watched_state {
    const char *origin;
    int64_t visible_bytes; /* As in struct input_spec. */
    int64_t source_id;     /* What it was at the last look, or 0. */
    bool compares_all;     /* With that source; otherwise only its last block is compared. */
    const struct layout *previous_layout; /* As in struct open_spec. */
};

/* What the files of one command share. */
struct file_settings {
    struct pipeline *pipeline;
    const struct options *options;
    const struct layout_request *request;
    const struct rules *rules;
    const char *reading; /* settings_describe_reading() */
    const struct stop *stop;
    const struct watched_state *watched; /* NULL unless the file is in a watched folder. */
    struct store
        *replaced; /* If the pipeline only stages the files, the store that they are for. */
    const struct rules *daemon_rules; /* These two are as in struct source. */
    bool daemon_is_running;
};

struct file_job {
    const struct file_settings *settings;
    char *name; /* Printable. */
    struct open_spec spec;
    struct opened_file opened;
    struct recognition recognition;
    struct session session; /* It has no feed if the file has no records or cannot be opened. */
    bool reads_ranges;      /* The workers read it themselves. */
    bool runs_in_parallel;  /* One thread decompresses it, so others may run beside it. */

    int64_t started_ns, ended_ns;
    bool failed;
    struct error error;
};

/* Opens the file and takes its place in the order of commits. It takes over `fd`. `path` is NULL
 * for standard input; `member_name` is empty outside a zip file. A failure is left in the job. */
struct file_job *file_job_create(const struct file_settings *settings, const char *path, int fd,
                                 int member, const char *member_name);

/* Reads and commits it all. Its argument is the job, so that it can be a thread's function. */
void *file_job_run(void *context);

/* How many of the file's own bytes are done. Any thread. */
int64_t file_job_progress(const struct file_job *job);

void file_job_destroy(struct file_job *job);
