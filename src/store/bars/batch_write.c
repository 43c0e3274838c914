#include "store/bars/batch_write.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/bars/admission.h"

struct batch_write {
    struct transaction *transaction;
    struct delivery *delivery;
    struct retry_hints *hints;
    struct rejects rejects;
    bool failed;
    struct error *err;
};

enum write_outcome {
    OUTCOME_STORED,
    OUTCOME_CONFLICT, /* With a setting or with what is stored. Nothing of it was written. */
    OUTCOME_OVERFLOW, /* Likewise. */
    OUTCOME_FAILED,   /* The transaction must be undone. */
};

static enum write_outcome try_run(struct batch_write *deposit, const struct run *run,
                                  bool checks_volume)
{
    struct transaction *transaction = deposit->transaction;
    struct stored_symbol *listing;
    if (symbols_find(&deposit->hints->damaged, run->symbol) != SYMBOL_NONE) {
        *deposit->err = deposit->hints->damage;
        error_wrap(deposit->err, "%.*s", TEXT_ARGS(run->symbol));
        return OUTCOME_CONFLICT;
    }
    if (!admission_check(transaction, deposit->delivery, run, &listing, deposit->err)) {
        return OUTCOME_CONFLICT;
    }
    if (listing == NULL) {
        return OUTCOME_STORED;
    }
    if (checks_volume && !run_check_volume(transaction, listing, run, deposit->err)) {
        return OUTCOME_OVERFLOW;
    }
    if (transaction->parent == NULL) {
        venues_save(transaction->venues, &transaction->sql, listing, run->symbol);
    }
    admission_keep_ids(transaction, listing, run);
    return run_write(transaction, deposit->delivery, listing, run, deposit->err) ? OUTCOME_STORED
                                                                                 : OUTCOME_FAILED;
}

static enum write_outcome deposit_run(struct batch_write *deposit, const struct run *run,
                                      bool checks_volume)
{
    struct sql *sql = &deposit->transaction->sql;
    struct retry_hints *hints = deposit->hints;
    enum write_outcome outcome = try_run(deposit, run, checks_volume);
    if (hints->careful) {
        series_finish(&deposit->transaction->writer);
    }
    if (hints->careful && sql->failed && sql->error.kind == ERROR_DAMAGED) {
        symbols_intern(&hints->damaged, run->symbol);
        hints->damage = sql->error;
    }
    /* A broker keeps its messages, so its source can wait until the setting is corrected. */
    enum source_kind kind = deposit->delivery->source->kind;
    bool may_reject = deposit->delivery->read_again != NULL &&
                      (outcome == OUTCOME_OVERFLOW || kind != SOURCE_JETSTREAM);
    deposit->failed =
        sql->failed || outcome == OUTCOME_FAILED || (outcome != OUTCOME_STORED && !may_reject);
    return outcome;
}

static bool deposit_tick(void *context, const struct single_tick *single)
{
    struct batch_write *deposit = context;
    int64_t *counts = deposit->delivery->counts.of;
    struct bar bar = single->bar;
    if (deposit_run(deposit, &(struct run){single->symbol, &bar, 1, bar.count, single->id}, true) !=
        OUTCOME_STORED) {
        struct reject *reject = rejects_add(&deposit->rejects);
        reject->line = single->line;
        text_show(text_of(deposit->err->text), reject->reason, sizeof reject->reason);
        text_show(single->text, reject->text, sizeof reject->text);
        counts[VERDICT_ACCEPTED]--;
        counts[VERDICT_REJECTED]++;
    }
    return !deposit->failed;
}

/* Copies a symbol's bars together: they are scattered among other symbols', and are read once for
 * each interval. */
static void gather(struct run *run, const struct partials *partials, const uint32_t *order)
{
    for (size_t i = 0; i < run->count; i++) {
        partials_prefetch(&partials->items[order[MIN(i + 8, run->count - 1)]]);
        run->bars[i] = partials->items[order[i]].bar;
        run->ticks += run->bars[i].count;
    }
}

/* Adds to `refused` the symbols of which nothing was stored. */
static void deposit_symbols(struct batch_write *deposit, struct symbols *refused)
{
    const struct batch *batch = deposit->delivery->batch;
    const struct partials *partials = &batch->partials;
    uint32_t *starts;
    uint32_t *order = partials_sort(partials, &starts);
    struct bar *bars = NULL;
    size_t capacity = 0;
    for (uint32_t id = 0; !deposit->failed && id < partials->symbols.count; id++) {
        struct text symbol = symbols_name(&partials->symbols, id);
        RESERVE(bars, capacity, starts[id + 1] - starts[id]);
        struct run run = {symbol, bars, starts[id + 1] - starts[id],
                          .ids = ids_of_symbol(&batch->ids, ids_key(symbol))};
        gather(&run, partials, order + starts[id]);
        if (deposit_run(deposit, &run, deposit->hints->careful) != OUTCOME_STORED) {
            symbols_intern(refused, symbol);
        }
    }
    free(bars);
    free(order);
    free(starts);
}

static void merge_rejects(const struct rejects *a, const struct rejects *b, struct rejects *out)
{
    out->count = 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool takes_a = j == b->count || (i < a->count && a->items[i].line <= b->items[j].line);
        *rejects_add(out) = takes_a ? a->items[i++] : b->items[j++];
    }
}

bool batch_write(struct transaction *transaction, struct delivery *delivery,
                 struct retry_hints *hints, struct error *err)
{
    struct batch_write deposit = {transaction, delivery, hints, .err = err};
    struct symbols refused = {0};
    delivery->counts = delivery->batch->counts;
    delivery->first_date = INT32_MAX;
    delivery->last_date = INT32_MIN;
    delivery->times = NO_TIMES;
    deposit_symbols(&deposit, &refused);
    if (!deposit.failed && refused.count > 0) {
        delivery->read_again(delivery->context, &refused,
                             (struct tick_sink){deposit_tick, &deposit});
    }
    series_flush(&transaction->writer);
    merge_rejects(&delivery->batch->rejects, &deposit.rejects, &delivery->rejects);
    free(deposit.rejects.items);
    symbols_release(&refused);
    return !deposit.failed;
}
