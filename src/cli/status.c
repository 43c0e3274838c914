#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "ingest/import.h"
#include "service/control/socket.h"
#include "service/daemon.h"

static bool run(struct invocation *invocation, struct error *err)
{
    const char *path = config_db(&invocation->config);
    bool as_json = options_choice(&invocation->config.options, OPTION_REPORT, 0) == 1;
    int fd;
    if (!control_connect(path, CONTROL_STATUS, &fd, err)) {
        return false;
    }
    struct buffer text = {0};
    if (fd < 0) {
        status_write_stored(path, as_json, &text);
        command_print(buffer_text(&text));
        buffer_release(&text);
        fflush(stdout);
        return error_set(err, ERROR_NETWORK,
                         "no daemon is serving %s; --db or --config names another database", path);
    }
    struct stop timeout = {0};
    stop_request(&timeout);
    bool answered =
        control_send(fd, MESSAGE_STATUS, text_of(as_json ? "json" : "text"), -1, &timeout) &&
        control_receive(fd, &text, NULL, &timeout) == CHANNEL_OUTPUT;
    command_print(answered ? buffer_text(&text) : text_of(""));
    buffer_release(&text);
    close(fd);
    return answered || error_set(err, ERROR_NETWORK, "the daemon of %s does not answer", path);
}

const struct command command_status = {
    "status",
    IN_STATUS,
    "",
    "show how the daemon and each of its sources are doing",
    "  candled status\n"
    "  candled status --config /etc/candled/candled.ini --output json\n",
    run,
};
