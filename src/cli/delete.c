#include <unistd.h>

#include "cli/command.h"
#include "config/settings.h"

static bool run(struct invocation *invocation, struct error *err)
{
    const char *path = config_db(&invocation->config);
    struct config config = {0};
    options_inherit(&config.options, &invocation->config.options);
    bool ok = settings_days(&config.options, &(int32_t){0}, &(int32_t){0}, err) &&
              options_set(&config.options, OPTION_DELETE, text_of(invocation->operands[0]), err) &&
              options_set(&config.options, OPTION_BACKEND, text_of("cpu"), err) &&
              (access(path, F_OK) == 0 || error_errno(err, ERROR_STORE, "open %s", path)) &&
              write_command_run(&config, &(struct paths){0}, &invocation->status, err);
    config_release(&config);
    return ok;
}

const struct command command_delete = {
    "delete",
    IN_DELETE,
    "SYMBOL",
    "delete a symbol's trading days, or the whole symbol",
    "  candled delete AAPL --from 2025-01-06 --to 2025-01-10 --dry-run\n"
    "  candled delete MISTAKE\n",
    run,
};
