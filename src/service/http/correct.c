/* /cancel and /correct, whose parameters are the flags of those commands. */
#include "ingest/correct.h"

#include "ingest/correct_report.h"
#include "service/http/routes.h"

static bool take_parameters(const struct exchange *exchange, unsigned place, struct options *out,
                            struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < exchange->parameter_count; i++) {
        const struct parameter *parameter = &exchange->parameters[i];
        const char *name = strcmp(parameter->name, "dry_run") == 0 ? "dry-run" : parameter->name;
        enum option_id id;
        ok = strcmp(name, "symbol") == 0 || (option_find(text_of(name), place, &id, err) &&
                                             options_set(out, id, text_of(parameter->value), err));
    }
    /* A body that was meant to say dry-run must not be ignored. */
    return ok && (exchange->body.bytes.length == 0 ||
                  error_set(err, ERROR_CONFIG, "give the parameters in the URL, and no body"));
}

static void answer(struct exchange *exchange, const struct correction_request *request)
{
    struct correction_result result;
    struct error err;
    bool ok = correct_run(exchange->http->daemon->pipeline, request, &result, &err);
    if (!ok && http_is_stopping(exchange->http)) {
        exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, HTTP_STOPPING);
    } else if (!ok && err.kind != ERROR_INPUT) {
        exchange_fail(exchange, &err);
    } else {
        exchange_answer(exchange,
                        ok                        ? MHD_HTTP_OK
                        : result.match_count == 0 ? MHD_HTTP_NOT_FOUND
                                                  : MHD_HTTP_CONFLICT,
                        TYPE_JSON);
        correct_report_json(request, &result, ok ? NULL : &err, &exchange->reply);
    }
}

static void handle(struct exchange *exchange, unsigned place)
{
    struct options options = {0};
    struct correction_request request;
    struct error err;
    if (take_parameters(exchange, place, &options, &err) &&
        correct_parse(&options, place, exchange_parameter(exchange, "symbol"), &request, &err)) {
        request.source = HTTP_ORIGIN;
        request.stop = &exchange->http->daemon->stop;
        answer(exchange, &request);
    } else {
        exchange_fail(exchange, &err);
    }
    options_release(&options);
}

void cancel_trade(struct exchange *exchange)
{
    handle(exchange, IN_CANCEL);
}

void correct_trade(struct exchange *exchange)
{
    handle(exchange, IN_CORRECT);
}
