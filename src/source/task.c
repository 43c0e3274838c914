#include "source/task.h"

#include <sys/param.h>

#include "config/settings.h"
#include "core/status.h"
#include "source/markets.h"
#include "source/survey.h"
#include "source/tuning.h"
#include "store/database.h"
#include "store/swap.h"

struct repair {
    struct pipeline *pipeline;
    const struct config *config;
    const struct rules *daemon_rules;
    const struct import_client *client;
    struct sql sql; /* A connection of its own, since it reads for long. */
    struct catalog stored;
    struct survey survey;
};

struct step {
    bool (*run)(struct tables *tables, void *context, struct error *err);
    void *context;
    const struct stop *stop;
};

/* A command may have been interrupted while it waited for the writer, or for SQLite's lock. */
static bool run_unless_stopped(struct tables *tables, void *context, struct error *err)
{
    const struct step *step = context;
    return stop_is_requested(step->stop) ? error_set(err, ERROR_INPUT, "stopping")
                                         : step->run(tables, step->context, err);
}

static bool run_step(struct store *store, void *step, struct error *err)
{
    return store_transact(store, run_unless_stopped, step, err);
}

static bool run_steps(struct repair *repair, struct step step, const bool *done, struct error *err)
{
    step.stop = repair->client->stop;
    for (int64_t steps = 0; !*done; steps++) {
        if (!pipeline_run_on_ids(repair->pipeline, run_step, &step, err)) {
            return error_advise(
                err, steps == 0
                         ? "nothing was changed"
                         : "each day is whole, old or new, and the same command finishes the work");
        }
    }
    return true;
}

static bool load_stored(struct repair *repair, const char *symbol, struct error *err)
{
    catalog_load(&repair->stored, &repair->sql, symbol);
    return sql_check(&repair->sql, err);
}

static bool is_dry(const struct repair *repair)
{
    return options_flag(&repair->config->options, OPTION_DRY_RUN);
}

static void tell(const struct repair *repair, const char *verb)
{
    struct buffer out = {0};
    if (options_choice(&repair->config->options, OPTION_REPORT, 0) == 1) {
        survey_write_json(&repair->survey, verb, is_dry(repair), &out);
    } else {
        survey_write_text(&repair->survey, verb, is_dry(repair), &out);
    }
    repair->client->say(repair->client->context, CHANNEL_OUTPUT, buffer_text(&out));
    buffer_release(&out);
}

/* A dry run says what it would do, and then also that it would be refused. */
static bool may_go_on(const struct repair *repair, const char *verb, struct error *err)
{
    if (is_dry(repair)) {
        tell(repair, verb);
    }
    if (repair->survey.doubts == 0 || options_flag(&repair->config->options, OPTION_FORCE)) {
        return true;
    }
    *err = repair->survey.first_doubt;
    if (repair->survey.doubts > 1) {
        error_advise(err, "%zu more days are in doubt", repair->survey.doubts - 1);
    }
    return error_advise(err, "nothing was changed, and --force goes ahead");
}

/* The command's own limit holds beside its daemon's. */
static int64_t symbol_limit(const struct repair *repair)
{
    int64_t own = tuning_own_limit(&repair->config->options, OPTION_MAX_SYMBOLS);
    int64_t common = store_max_symbols(pipeline_store(repair->pipeline));
    return own > 0 ? MIN(own, common) : common;
}

static bool swap_in(struct repair *repair, struct sql *stage, const struct rules *rules,
                    struct error *err)
{
    struct catalog staged;
    struct notices notices = {0};
    struct swap swap = {stage, &staged, rules, &notices};
    catalog_init(&staged);
    catalog_load(&staged, stage, NULL);

    bool ok =
        sql_check(stage, err) && load_stored(repair, NULL, err) &&
        survey_replacement(&repair->survey, &repair->sql, &repair->stored, stage, &staged,
                           symbol_limit(repair), err) &&
        may_go_on(repair, "replace", err) &&
        (is_dry(repair) || run_steps(repair, (struct step){swap_step, &swap}, &swap.done, err));
    for (size_t i = 0; ok && i < notices.count; i++) {
        import_say(repair->client,
                   notices.items[i].kind == NOTICE_BUILT ? CHANNEL_INFO : CHANNEL_WARNING, "%s",
                   notices.items[i].text);
    }
    if (ok && !is_dry(repair)) {
        tell(repair, "replace");
    }
    notices_truncate(&notices, 0);
    catalog_release(&staged);
    return ok;
}

/* The files go into a scratch store first, through a pipeline of their own. */
static bool replace(struct repair *repair, int *status, struct error *err)
{
    struct store *store = pipeline_store(repair->pipeline);
    struct store_settings settings = tuning_store(&repair->config->options);
    struct store *stage = NULL;
    struct rules rules = {0};
    settings.parent = &repair->stored;
    settings.max_symbols = symbol_limit(repair);
    bool ok = settings_rules(repair->config, &rules, err) && load_stored(repair, NULL, err) &&
              store_create_scratch(store, &settings, &stage, err);
    if (ok) {
        struct pipeline_settings tuning = pipeline_settings(repair->pipeline);
        struct pipeline *staging =
            pipeline_create(stage, pipeline_engine(repair->pipeline), &tuning);
        *status = import_run(staging, store, repair->config, repair->daemon_rules, repair->client);
        pipeline_destroy(staging);
        ok = *status == EXIT_DONE || *status == EXIT_REJECTED ||
             error_set(err, ERROR_INPUT, "nothing was replaced");
    }
    if (ok) {
        pipeline_adopt(repair->pipeline, &rules);
        ok = swap_in(repair, store_begin_reading(stage), &rules, err);
        ok = store_end_reading(stage, ok ? err : &(struct error){0}) && ok;
    }
    store_destroy(stage);
    rules_release(&rules);
    return ok;
}

static bool erase(struct repair *repair, const char *symbol, struct error *err)
{
    const struct options *options = &repair->config->options;
    struct erasure erasure = {text_of(symbol),
                              .forgets_symbol = options_text(options, OPTION_FROM_DAY) == NULL &&
                                                options_text(options, OPTION_TO_DAY) == NULL};
    if (!settings_days(options, &erasure.first_date, &erasure.last_date, err) ||
        !load_stored(repair, symbol, err)) {
        return false;
    }
    const struct listing *listing = catalog_require(&repair->stored, &repair->sql, symbol, err);
    if (listing == NULL) {
        return false;
    }
    bool ok = survey_deletion(&repair->survey, &repair->sql, listing, &erasure, err) &&
              may_go_on(repair, "delete", err) &&
              (is_dry(repair) ||
               run_steps(repair, (struct step){erasure_step, &erasure}, &erasure.done, err));
    if (ok && !is_dry(repair)) {
        tell(repair, "delete");
    }
    return ok;
}

static int carry_out(struct pipeline *pipeline, const struct config *config,
                     const struct rules *daemon_rules, const struct import_client *client)
{
    const char *deleted = options_text(&config->options, OPTION_DELETE);
    if (deleted == NULL && !options_flag(&config->options, OPTION_REPLACE)) {
        return import_run(pipeline, NULL, config, daemon_rules, client);
    }
    struct repair repair = {pipeline, config, daemon_rules, client};
    struct error err;
    int status = EXIT_DONE;
    catalog_init(&repair.stored);
    if (!database_open_reader(&repair.sql, store_path(pipeline_store(pipeline)), &err) ||
        !(deleted != NULL ? erase(&repair, deleted, &err) : replace(&repair, &status, &err))) {
        import_say(client, CHANNEL_ERROR, "%s", err.text);
        status = status_of_error(&err);
    }
    sql_close(&repair.sql);
    catalog_release(&repair.stored);
    survey_release(&repair.survey);
    return status;
}

int task_run(struct pipeline *pipeline, struct config *config, const struct import_client *client)
{
    struct store *store = pipeline_store(pipeline);
    struct buffer packed = {0};
    struct daemon_markets markets = {0};
    struct error err;
    int status = EXIT_FAILED;
    if (store_recall_markets(store, &packed, &err) &&
        daemon_markets_load(buffer_text(&packed), &markets, &err)) {
        store_align_rules(store, &markets.rules);
        config_inherit_markets(config, &markets.config);
        status = carry_out(pipeline, config, &markets.rules, client);
    } else {
        import_say(client, CHANNEL_ERROR, "%s", err.text);
    }
    daemon_markets_release(&markets);
    buffer_release(&packed);
    return status;
}
