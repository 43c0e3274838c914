/* The files that a command's operands name, with folders expanded. Zeroed is empty. */
#pragma once

#include "base/buffer.h"

struct paths {
    struct buffer names; /* Each with its NUL. */
    size_t taken_bytes;
    int64_t total_bytes; /* INT64_MAX if one is a pipe. */
};

/* A folder adds every file under it, in natural order of name (2 before 10), except for those that
 * ignored_files.h describes. */
MUST_USE bool paths_add(struct paths *paths, const char *operand, struct error *err);

/* NULL after the last. */
const char *paths_next(struct paths *paths);

/* Opens a file to read, or standard input for "-". */
MUST_USE bool paths_open(const char *path, int *fd, struct error *err);
