#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/daemon/server.h"
#include "cli/writer.h"
#include "store/database.h"

static bool check_database(const struct setup *setup, struct error *err)
{
    const char *path = config_db(&setup->config);
    /* Not an error: systemd creates its folder at the first start. */
    if (access(path, F_OK) != 0) {
        log_warning("the database %s was not checked: %s", path, strerrordesc_np(errno));
    } else if (!database_check(path, &setup->rules, err)) {
        return false;
    }
    puts("The settings are valid.");
    return true;
}

static bool serve(const struct options *flags, struct setup **setup, struct error *err)
{
    const struct config *config = &(*setup)->config;
    struct database_writer writer = {0};
    int daemon_fd;
    signal(SIGHUP, SIG_IGN); /* Until the loop installs its handler. */
    bool ok = writer_open(&writer, config, INPUT_UNKNOWN, NULL, &daemon_fd, err);
    if (ok && daemon_fd >= 0) {
        close(daemon_fd);
        ok = error_set(err, ERROR_STORE, "another candled daemon is serving %s", config_db(config));
    }
    ok = ok && server_run(writer.pipeline, flags, setup, err);
    writer_close(&writer);
    return ok;
}

static int run(const struct invocation *invocation, struct error *err)
{
    struct setup *setup = NULL;
    bool ok =
        server_read_setup(&invocation->flags, &setup, err) &&
        (options_flag(&invocation->flags, OPTION_CHECK) ? check_database(setup, err)
                                                        : serve(&invocation->flags, &setup, err));
    setup_destroy(setup);
    return ok ? EXIT_DONE : COMMAND_FAILED;
}

const struct command command_serve = {
    "serve",
    IN_SERVE,
    "",
    "take ticks from sockets and watched folders",
    "  candled serve --db bars.db --watch incoming --retain 1m:90d\n"
    "  candled serve --listen '[::1]:7410' --listen unix:/run/candled/ticks.sock --symbol BTCUSD\n"
    "  candled serve --config /etc/candled/candled.ini --check\n",
    run,
};
