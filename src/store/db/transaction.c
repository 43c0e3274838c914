#include "store/db/transaction.h"

#include "base/memory.h"

void transaction_note_change(struct transaction *transaction, struct text symbol,
                             struct time_range times)
{
    if (!transaction->observed || times.from_ns > times.to_ns) {
        return;
    }
    size_t known = transaction->changed.count;
    uint32_t id = symbols_intern(&transaction->changed, symbol);
    if (id == known) {
        RESERVE(transaction->changed_times, transaction->changed_capacity, known + 1);
        transaction->changed_times[id] = NO_TIMES;
    }
    time_range_widen(&transaction->changed_times[id], times.from_ns, times.to_ns);
}

const struct market *transaction_first_market(const struct transaction *transaction,
                                              struct text symbol)
{
    const struct stored_symbol *inherited =
        transaction->parent == NULL ? NULL : catalog_find(transaction->parent, symbol);
    return inherited != NULL ? inherited->market : transaction->utc;
}

void transaction_note_replacement(struct transaction *transaction, struct text symbol,
                                  struct time_range times)
{
    size_t known = transaction->replaced.count;
    uint32_t id = symbols_intern(&transaction->replaced, symbol);
    if (id == known) {
        RESERVE(transaction->replaced_days, transaction->replaced_capacity, known + 1);
        transaction->replaced_days[id].times = NO_TIMES;
    }
    time_range_widen(&transaction->replaced_days[id].times, times.from_ns, times.to_ns);
    transaction->replaced_days[id].serial = ++transaction->replacements;
}

bool transaction_was_replaced(const struct transaction *transaction, struct text symbol,
                              struct time_range times, int64_t serial)
{
    uint32_t id = symbols_find(&transaction->replaced, symbol);
    const struct replaced_days *days = id == SYMBOL_NONE ? NULL : &transaction->replaced_days[id];
    return days != NULL && days->serial > serial && times.from_ns <= days->times.to_ns &&
           times.to_ns >= days->times.from_ns;
}
