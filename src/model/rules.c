#include "model/rules.h"

#include <fnmatch.h>
#include <stdlib.h>

static bool rule_matches(const struct rule *rule, struct text symbol)
{
    char name[256];
    char pattern[256];
    text_copy(symbol, name, sizeof name);
    struct text rest = text_of(rule->globs);
    for (struct text glob; text_split(&rest, ',', &glob);) {
        if (text_copy(text_trim(glob), pattern, sizeof pattern) && fnmatch(pattern, name, 0) == 0) {
            return true;
        }
    }
    return false;
}

const struct rule *rules_match(const struct rules *rules, struct text symbol)
{
    while (rules->successor != NULL) {
        rules = rules->successor;
    }
    size_t at = 0;
    while (at + 1 < rules->count && !rule_matches(&rules->items[at], symbol)) {
        at++;
    }
    return &rules->items[at];
}

void rules_release(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].globs);
        market_destroy(rules->items[i].market);
    }
    free(rules->items);
    *rules = (struct rules){0};
}
