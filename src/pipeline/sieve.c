#include "pipeline/sieve.h"

#include <stdlib.h>

#include "core/memory.h"

struct traits {
    bool known, wants_ids;
    uint64_t key;
    const struct market *market;
    struct period session; /* The last that was looked up. */
    size_t newest;         /* 1 + the position of its newest range. */
};

struct sieve {
    struct store *store;
    const struct feed_setup *setup;
    const struct symbols *symbols;
    struct traits *traits; /* By symbol. */
    size_t count, capacity;

    const struct ids *fresh;
    size_t *offsets; /* Of each range in `passed`. */
    bool *passed;
};

struct sieve *sieve_create(struct store *store)
{
    struct sieve *sieve = memory_new(1, sizeof *sieve);
    sieve->store = store;
    return sieve;
}

void sieve_destroy(struct sieve *sieve)
{
    free(sieve->traits);
    free(sieve->offsets);
    free(sieve->passed);
    free(sieve);
}

void sieve_begin(struct sieve *sieve, const struct feed_setup *setup, const struct symbols *symbols)
{
    sieve->setup = setup;
    sieve->symbols = symbols;
    sieve->count = 0;
}

static struct traits *traits_of(struct sieve *sieve, uint32_t symbol)
{
    while (sieve->count <= symbol) {
        RESERVE(sieve->traits, sieve->capacity, sieve->count + 1);
        sieve->traits[sieve->count++].known = false;
    }
    struct traits *traits = &sieve->traits[symbol];
    if (!traits->known) {
        const struct source *source = &sieve->setup->source;
        struct full_name full =
            layout_full_name(sieve->setup->layout, symbols_name(sieve->symbols, symbol));
        struct text name = text_of(full.text);
        *traits =
            (struct traits){true, source->dedup || store_dedups(sieve->store, name), ids_key(name),
                            store_market_of(sieve->store, source->rules, name)};
    }
    return traits;
}

bool sieve_wants_ids(struct sieve *sieve, uint32_t symbol)
{
    return sieve->setup->source.dedup || traits_of(sieve, symbol)->wants_ids;
}

bool sieve_collect(struct sieve *sieve, const struct partials *partials, struct ids *out)
{
    out->count = 0;
    for (size_t i = 0; i < partials->run_count; i++) {
        const struct id_run *run = &partials->runs[i];
        const struct partial *partial = &partials->items[run->item];
        struct traits *traits = traits_of(sieve, partial->symbol);
        int32_t day = market_day(traits->market, partial->bar.first_ns, &traits->session);
        /* Dense ids go on from cell to cell, which leaves next to nothing to sort. */
        struct id_range *newest = traits->newest == 0 ? NULL : &out->items[traits->newest - 1];
        if (newest != NULL && newest->day == day && newest->last + 1 == run->first) {
            newest->last = run->last;
        } else {
            ids_add(out, (struct id_range){traits->key, day, run->first, run->last});
            traits->newest = out->count;
        }
    }
    return ids_settle(out);
}

void sieve_admit(struct sieve *sieve, const struct ids *fresh)
{
    size_t total = 0;
    free(sieve->offsets);
    free(sieve->passed);
    sieve->fresh = fresh;
    sieve->offsets = memory_new(fresh->count, sizeof *sieve->offsets);
    for (size_t i = 0; i < fresh->count; i++) {
        sieve->offsets[i] = total;
        total += (size_t)(fresh->items[i].last - fresh->items[i].first) + 1;
    }
    sieve->passed = memory_new(total, sizeof *sieve->passed);
}

bool sieve_passes(struct sieve *sieve, const struct tick *tick)
{
    struct traits *traits = traits_of(sieve, tick->symbol);
    int64_t id = id_of_rank(tick->rank);
    size_t at = ids_find(sieve->fresh, traits->key,
                         market_day(traits->market, tick->time_ns, &traits->session), id);
    if (at == SIZE_MAX) {
        return false;
    }
    bool *passed =
        &sieve->passed[sieve->offsets[at] + (size_t)(id - sieve->fresh->items[at].first)];
    bool is_first = !*passed;
    *passed = true;
    return is_first;
}
