/* All that a daemon's options say, read and checked. A reload makes a new one. The old ones last
 * until the daemon ends, since connections go on reading their lines as they began to. */
#pragma once

#include <sys/stat.h>

#include "config/settings.h"
#include "ingest/wire.h"

/* A [source NAME] section, or the general options. */
struct origin {
    const char *name;       /* NULL for the general options. */
    struct options options; /* With the general ones that it does not override. */
    struct request request;
    struct buffer reading; /* settings_describe_reading(), for files. */
    struct access access;
};

/* An address to listen on. */
struct binding {
    struct address address;
    const struct origin *origin;
    bool is_default; /* No option asked for it. */
};

/* A folder to watch. */
struct folder {
    char *path;
    const struct origin *origin;
};

struct setup {
    struct setup *older;
    struct config config;
    struct rules rules;
    struct retention retention;
    struct origin *origins; /* The general one first. */
    size_t origin_count;
    struct binding *bindings;
    size_t binding_count, binding_capacity;
    struct folder *folders;
    size_t folder_count, folder_capacity;
};

/* Reads the files that `flags` name. It may block, and changes nothing. */
MUST_USE bool setup_create(const struct options *flags, struct setup **out, struct error *err);

/* With the older ones. */
void setup_destroy(struct setup *setup);

/* NULL if no section has that name. */
const struct origin *setup_find_origin(const struct setup *setup, const char *name);

/* NULL if that folder is not one that the options name. It may block. */
const struct folder *setup_find_folder(const struct setup *setup, const struct stat *status);
