/* The exit statuses of commands. */
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,   /* Or the input was refused. */
    EXIT_USAGE = 2,    /* An option is malformed or unknown. */
    EXIT_REJECTED = 3, /* Done, but lines were rejected. */
};

static inline int status_of_error(const struct error *err)
{
    return err->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

/* Any failure outweighs rejected lines. */
static inline int status_worse(int a, int b)
{
    return a == EXIT_DONE || (a == EXIT_REJECTED && b != EXIT_DONE) ? b : a;
}
