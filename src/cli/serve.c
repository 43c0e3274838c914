#include <sys/resource.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/writer.h"
#include "config/settings.h"
#include "source/server.h"

/* The soft limit is low only for the sake of select(), which is not used here. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool serve(const struct config *config, const struct rules *rules, struct writer *writer,
                  struct error *err)
{
    int daemon_fd;
    if (!writer_open(writer, config, INPUT_UNKNOWN, NULL, &daemon_fd, err)) {
        return false;
    }
    if (daemon_fd >= 0) {
        close(daemon_fd);
        return error_set(err, ERROR_STORE, "another candled daemon is serving %s",
                         config_db(config));
    }
    if (!store_check_rules(writer->store, rules, err)) {
        return false;
    }
    allow_all_descriptors();
    pipeline_adopt(writer->pipeline, rules);
    return server_run(config, &(struct intake_terms){writer->pipeline, &config->options, rules},
                      err);
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct config *config = &invocation->config;
    struct request request;
    struct rules rules = {0};
    struct writer writer = {0};
    bool ok = settings_request(&config->options, &request, err) &&
              settings_rules(config, &rules, err) && serve(config, &rules, &writer, err);
    writer_close(&writer);
    rules_release(&rules);
    return ok ? EXIT_DONE : COMMAND_FAILED;
}

const struct command command_serve = {
    "serve",
    IN_SERVE,
    "",
    "take ticks from TCP and Unix sockets",
    "  candled serve --db bars.db\n"
    "  candled serve --listen '[::1]:7410' --listen unix:/run/candled/ticks.sock --symbol BTCUSD\n"
    "  candled serve --config /etc/candled/candled.ini\n",
    run,
};
