#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "client/sender.h"
#include "config/hello.h"
#include "config/settings.h"
#include "source/access.h"
#include "source/opening.h"

static bool offer(struct options *options, enum option_id id, const char *value, struct error *err)
{
    return options_text(options, id) != NULL || options_set(options, id, text_of(value), err);
}

/* A socket has no look-ahead, so the daemon is told what only the file's later records show. */
static bool pass_on_findings(const struct opening *opening, struct options *hello,
                             struct error *err)
{
    const struct layout *layout = &opening->detection.layout;
    enum date_order order = (enum date_order)layout->time.date_order;
    enum decimal_mark mark = (enum decimal_mark)layout->decimal_mark;
    return (order == ORDER_UNKNOWN ||
            offer(hello, OPTION_DATES, order == ORDER_DMY ? "dmy" : "mdy", err)) &&
           (mark == MARK_UNKNOWN ||
            offer(hello, OPTION_DECIMAL, mark == MARK_COMMA ? "comma" : "point", err)) &&
           (layout->span.count == 0 ||
            offer(hello, OPTION_SPAN, interval_name(layout->span).text, err));
}

static bool is_one_file(int fd, struct error *err)
{
    struct buffer names = {0};
    bool ok =
        unpack_list(fd, &names, err) &&
        (strlen(names.data) + 1 == names.length ||
         error_set(err, ERROR_INPUT, "the archive holds several files: use `candled ingest`"));
    buffer_release(&names);
    return ok;
}

static bool prepare(const struct opening_spec *spec, struct opening *opening, struct outbox *outbox,
                    struct buffer *hello_line, struct error *err)
{
    if (!is_one_file(spec->fd, err)) {
        return false;
    }
    /* What is refused here may still be readable under the daemon's own options. */
    bool understood = opening_open(spec, opening, err) && opening->has_records;
    struct options hello = {0};
    options_inherit(&hello, spec->options);
    options_unset(&hello,
                  OPTION_PRESET); /* Its options are all here, and the daemon may lack it. */
    struct access access;
    bool ok = opening->input != NULL && access_load(spec->options, &access, err) &&
              (access.token[0] == '\0' || offer(&hello, OPTION_TOKEN, access.token, err)) &&
              (!understood || pass_on_findings(opening, &hello, err)) &&
              input_verify(opening->input, err) /* What is sent cannot be taken back. */ &&
              outbox_init(outbox, opening->input, spec->request, err) &&
              (spec->request->given.format == FORMAT_F64 ||
               options_set(&hello, OPTION_ENCODING, text_of("UTF-8"), err));
    hello_format(&hello, hello_line);
    options_release(&hello);
    return ok;
}

static int run(const struct invocation *invocation, struct error *err)
{
    const struct options *options = &invocation->config.options;
    const char *path = invocation->operands[0];
    const char *address = options_text(options, OPTION_SEND_TO);
    struct request request;
    struct opening_spec spec = {path, .options = options, .request = &request};
    if (!settings_request(options, &request, err) || !command_open(path, &spec.fd, err)) {
        return COMMAND_FAILED;
    }
    struct opening opening = {0};
    struct outbox outbox = {0};
    struct buffer hello = {0};
    struct buffer done = {0};
    bool rejected = false;
    bool ok =
        prepare(&spec, &opening, &outbox, &hello, err) &&
        sender_run(&(struct sender_settings){address == NULL ? LISTEN_DEFAULT : address, hello.data,
                                             options_text(options, OPTION_STREAM) != NULL,
                                             options_number(options, OPTION_RETRY_S)},
                   &outbox, &done, &rejected, err);
    if (ok) {
        puts(text_show(buffer_text(&done), (char[512]){0}, 512));
    } else if (err->kind != ERROR_CONFIG) {
        error_wrap(err, "%s", path);
    }
    buffer_release(&done);
    buffer_release(&hello);
    outbox_release(&outbox);
    opening_release(&opening);
    close(spec.fd);
    return !ok ? COMMAND_FAILED : rejected ? EXIT_REJECTED : EXIT_DONE;
}

const struct command command_send = {
    "send",
    IN_SEND,
    "FILE",
    "send a file or - (standard input) to a daemon, resuming and retrying",
    "  candled send --to 127.0.0.1:7410 --stream kraken-2025-01 --symbol XBTUSD trades.csv\n"
    "  feed-handler | candled send --to unix:/run/candled/ticks.sock -\n",
    run,
};
