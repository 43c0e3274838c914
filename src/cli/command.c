#include "cli/command.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool command_open(const char *path, int *fd, struct error *err)
{
    *fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || error_errno(err, ERROR_INPUT, "%s", path);
}

void command_print(struct text text)
{
    fwrite(text.data, 1, text.length, stdout);
}
