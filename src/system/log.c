#include "system/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"

/* systemd names the journal's stream as "device:inode". */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (stream == NULL || fstat(STDERR_FILENO, &status) != 0) {
        return false;
    }
    char own[64];
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(own, stream) == 0;
}

void log_write(enum log_level level, const char *format, ...)
{
    char message[2048];
    char shown[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_show(text_of(message), shown, sizeof shown);
    if (stderr_is_journal()) {
        fprintf(stderr, "<%d>%s\n", level, shown);
    } else {
        const char *label = level == LEVEL_ERROR     ? "error: "
                            : level == LEVEL_WARNING ? "warning: "
                                                     : "";
        fprintf(stderr, "candled: %s%s\n", label, shown);
    }
}
