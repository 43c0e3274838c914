#include "base/log.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define MESSAGE_BYTES 2048
#define LIMIT_PERIOD_NS (60000 * MILLISECOND_NS)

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
    char message[MESSAGE_BYTES];
    char shown[MESSAGE_BYTES];
    FORMAT_INTO(message, format);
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

void log_gated(struct log_gate *limiter, enum log_level level, const char *format, ...)
{
    int64_t now_ns = clock_steady_ns();
    long long since_ns = limiter->since_ns;
    if ((since_ns == 0 || now_ns - since_ns >= LIMIT_PERIOD_NS) &&
        atomic_compare_exchange_strong(&limiter->since_ns, &since_ns, now_ns)) {
        limiter->lines = 0;
    }
    long long before = atomic_fetch_add(&limiter->lines, 1);
    if (before < LOG_LINES_PER_MINUTE) {
        char message[MESSAGE_BYTES];
        FORMAT_INTO(message, format);
        log_write(level, "%s", message);
    } else if (before == LOG_LINES_PER_MINUTE) {
        log_warning("no more about clients and their input is logged this minute; the view "
                    "`rejects` and `candled status` still count it");
    }
}
