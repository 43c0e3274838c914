/* `cancel` and `correct`. */
#include "ingest/correct.h"

#include <unistd.h>

#include "cli/command.h"

static bool run(struct invocation *invocation, unsigned place, struct error *err)
{
    const char *path = config_db(&invocation->config);
    const char *symbol = invocation->operands[0];
    struct config config = {0};
    options_inherit(&config.options, &invocation->config.options);
    bool ok =
        correct_parse(&invocation->flags, place, symbol, &(struct correction_request){0}, err) &&
        correct_pack(&invocation->flags, place, symbol, &config.options, err) &&
        options_set(&config.options, OPTION_BACKEND, text_of("cpu"), err) &&
        (access(path, F_OK) == 0 || error_errno(err, ERROR_STORE, "open %s", path)) &&
        write_command_run(&config, &(struct paths){0}, &invocation->status, err);
    config_release(&config);
    return ok;
}

static bool run_cancel(struct invocation *invocation, struct error *err)
{
    return run(invocation, IN_CANCEL, err);
}

static bool run_correct(struct invocation *invocation, struct error *err)
{
    return run(invocation, IN_CORRECT, err);
}

const struct command command_cancel = {
    "cancel",
    IN_CANCEL,
    "SYMBOL",
    "remove one kept trade from all its bars",
    "  candled cancel BTCUSD --id 1007 --dry-run\n"
    "  candled cancel BTCUSD --time 2025-01-06T14:30:07Z --price 9.7\n"
    "  candled cancel BTCUSD --id 1007 --undo\n",
    run_cancel,
};

const struct command command_correct = {
    "correct",
    IN_CORRECT,
    "SYMBOL",
    "change the price or the size of one kept trade",
    "  candled correct BTCUSD --id 1007 --price 97000\n"
    "  candled correct BTCUSD --time 2025-01-06T14:30:07Z --old-price 9.7 --price 97000\n",
    run_correct,
};
