#include "ingest/command.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/exit_status.h"
#include "base/json.h"
#include "config/settings.h"
#include "ingest/correct.h"
#include "ingest/limits.h"
#include "model/date.h"
#include "store/repair.h"

#define SYMBOLS_SHOWN 20

struct repair_command {
    struct pipeline *pipeline;
    const struct config *config;
    const struct import_client *client;
    struct repair *repair;
};

static bool run_step(struct store *store, void *context, struct error *err)
{
    (void)store;
    const struct repair_command *command = context;
    return repair_step(command->repair, command->client->stop, err);
}

static bool run_steps(struct repair_command *command, struct error *err)
{
    for (int64_t steps = 0; !repair_is_done(command->repair); steps++) {
        if (!pipeline_run_on_ids(command->pipeline, run_step, command, err)) {
            return error_advise(
                err, steps == 0
                         ? "nothing was changed"
                         : "each day is whole, old or new, and the same command finishes the work");
        }
    }
    const struct notices *notices = repair_notices(command->repair);
    for (size_t i = 0; i < notices->count; i++) {
        import_say(command->client,
                   notices->items[i].kind == NOTICE_BUILT ? CHANNEL_INFO : CHANNEL_WARNING, "%s",
                   notices->items[i].text);
    }
    return true;
}

static bool check_force(const struct repair_command *command, struct error *err)
{
    const struct repair_preview *plan = repair_plan(command->repair);
    if (plan->days_needing_force == 0 || options_flag(&command->config->options, OPTION_FORCE)) {
        return true;
    }
    *err = plan->force_reason;
    if (plan->days_needing_force > 1) {
        error_advise(err, "%zu days in all need --force", plan->days_needing_force);
    }
    return error_advise(err, "nothing was changed, and --force goes ahead");
}

/* `verb` is "replace" or "delete". */
static void write_plan_text(const struct repair_preview *plan, const char *verb, bool dry,
                            struct buffer *out)
{
    for (uint32_t id = 0; id < MIN(plan->symbols.count, SYMBOLS_SHOWN); id++) {
        const struct previewed_symbol *item = &plan->items[id];
        buffer_printf(out, dry ? "would %s" : "%sd", verb);
        buffer_printf(out, " %s %s: %" PRId64 " day%s, %" PRId64 " ticks",
                      symbols_name(&plan->symbols, id).data,
                      date_format_range(item->first_date, item->last_date).text, item->days,
                      item->days == 1 ? "" : "s", item->stored_ticks);
        if (item->new_ticks > 0) {
            buffer_printf(out, " before and %" PRId64 " after", item->new_ticks);
        }
        if (item->new_days > 0) {
            buffer_printf(out, " (%" PRId64 " of those days had none)", item->new_days);
        }
        buffer_printf(out, "\n");
    }
    if (plan->symbols.count > SYMBOLS_SHOWN) {
        buffer_printf(out, "and %zu more symbols, which --output json lists\n",
                      plan->symbols.count - SYMBOLS_SHOWN);
    } else if (plan->symbols.count == 0) {
        buffer_printf(out, "there is no day to %s\n", verb);
    }
}

static void write_plan_json(const struct repair_preview *plan, const char *verb, bool dry,
                            struct buffer *out)
{
    yajl_gen json = json_begin(out);
    json_object(json, NULL);
    json_string(json, "action", verb);
    json_boolean(json, "dry_run", dry);
    json_array(json, "symbols");
    for (uint32_t id = 0; id < plan->symbols.count; id++) {
        const struct previewed_symbol *item = &plan->items[id];
        json_object(json, NULL);
        json_string(json, "symbol", symbols_name(&plan->symbols, id).data);
        json_integer(json, "days", item->days);
        json_string(json, "first_day", date_format(item->first_date).text);
        json_string(json, "last_day", date_format(item->last_date).text);
        json_integer(json, "stored_ticks", item->stored_ticks);
        json_integer(json, "new_ticks", item->new_ticks);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    json_end(json, out);
}

/* A dry run prints the plan even if it would be refused without --force. */
static bool execute_plan(struct repair_command *command, const char *verb, struct error *err)
{
    const struct options *options = &command->config->options;
    bool dry = options_flag(options, OPTION_DRY_RUN);
    bool ok = check_force(command, err) && (dry || run_steps(command, err));
    if (ok || dry) {
        struct buffer out = {0};
        (options_choice(options, OPTION_REPORT, 0) == 1 ? write_plan_json : write_plan_text)(
            repair_plan(command->repair), verb, dry, &out);
        command->client->say(command->client->context, CHANNEL_OUTPUT, buffer_text(&out));
        buffer_release(&out);
    }
    return ok;
}

/* Imports the files into a scratch store first, through a separate pipeline. */
static bool replace(struct repair_command *command, const struct rules *daemon_rules, int *status,
                    struct error *err)
{
    const struct options *options = &command->config->options;
    struct store_settings settings = limits_store(options);
    int64_t daemon_limit = store_max_symbols(pipeline_store(command->pipeline));
    settings.max_symbols = limits_own_limit(options, OPTION_MAX_SYMBOLS) > 0
                               ? MIN(settings.max_symbols, daemon_limit)
                               : daemon_limit;
    struct store *stage;
    struct rules rules = {0};
    bool ok = settings_rules(command->config, &rules, err) &&
              repair_open_stage(command->repair, &settings, &stage, err);
    if (ok) {
        struct pipeline_settings staging_settings = pipeline_settings(command->pipeline);
        struct pipeline *staging =
            pipeline_create(stage, pipeline_engine(command->pipeline), &staging_settings);
        *status = import_run(staging, pipeline_store(command->pipeline), command->config,
                             daemon_rules, command->client);
        pipeline_destroy(staging);
        ok = *status == EXIT_DONE || *status == EXIT_REJECTED ||
             error_set(err, ERROR_INPUT, "nothing was replaced");
    }
    if (ok) {
        pipeline_adopt(command->pipeline, &rules);
        ok = repair_plan_replacement(command->repair, &rules, err) &&
             execute_plan(command, "replace", err);
    }
    rules_release(&rules);
    return ok;
}

static bool delete_days(struct repair_command *command, const char *symbol, struct error *err)
{
    const struct options *options = &command->config->options;
    bool all = options_text(options, OPTION_FROM_DAY) == NULL &&
               options_text(options, OPTION_TO_DAY) == NULL;
    struct date_range days;
    return settings_days(options, &days.first, &days.last, err) &&
           repair_plan_deletion(command->repair, symbol, days, all, err) &&
           execute_plan(command, "delete", err);
}

static bool build_step(struct store *store, void *context, struct error *err)
{
    bool *is_building = context;
    *is_building = store_is_building(store);
    return !*is_building || store_build_history(store, err);
}

/* Waits until every new interval has its history. */
static bool finish_history(const struct repair_command *command, struct error *err)
{
    for (bool is_building = true; is_building;) {
        if (!pipeline_run(command->pipeline, build_step, &is_building, err)) {
            return false;
        }
        if (is_building && stop_is_requested(command->client->stop)) {
            return error_set(err, ERROR_INPUT,
                             "stopping while a new interval's history is being built; "
                             "the daemon, or the next `ingest`, goes on with it");
        }
    }
    return true;
}

static bool run_command(struct repair_command *command, const struct rules *daemon_rules,
                        int *status, struct error *err)
{
    const struct options *options = &command->config->options;
    const char *deleted = options_text(options, OPTION_DELETE);
    if (correct_is_packed(options)) {
        return correct_run_packed(command->pipeline, options, command->client, err);
    }
    if (deleted == NULL && !options_flag(options, OPTION_REPLACE)) {
        *status =
            import_run(command->pipeline, NULL, command->config, daemon_rules, command->client);
        return finish_history(command, err);
    }
    if (!finish_history(command, err)) { /* A plan compares the bars of different intervals. */
        return false;
    }
    bool ok = repair_create(pipeline_store(command->pipeline), &command->repair, err) &&
              (deleted != NULL ? delete_days(command, deleted, err)
                               : replace(command, daemon_rules, status, err));
    repair_destroy(command->repair);
    return ok && finish_history(command, err);
}

int command_write(struct pipeline *pipeline, struct config *config,
                  const struct import_client *client)
{
    struct daemon_markets markets;
    struct error err;
    int status = EXIT_DONE;
    bool ok = store_recall_markets(pipeline_store(pipeline), &markets, &err);
    config_inherit_markets(config, &markets.config);
    if (!ok || !run_command(&(struct repair_command){pipeline, config, client}, &markets.rules,
                            &status, &err)) {
        import_say(client, CHANNEL_ERROR, "%s", err.text);
        status = status_of_error(&err);
    }
    daemon_markets_release(&markets);
    return status;
}
