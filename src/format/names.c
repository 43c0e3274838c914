#include "format/names.h"

#include "core/memory.h"

#define WORDS_MAX 8
#define RANK_DECORATED 100 /* A plain name beats any decorated one. */

/* Lower case without punctuation, best first. docs/input.md lists them. */
static const char *const vocabulary[ROLE_WHERE] = {
    [ROLE_TIME] = "tsevent|timestamp|tradetime|transacttime|exchangetime|exchangetimestamp|"
                  "siptimestamp|opentime|starttime|timeperiodstart|windowstart|unix|unixtime|"
                  "unixtimestamp|epoch|epochtime|datetime|time|ts|timem|createdtime|createdat|"
                  "executedat|eventtime|localtime|t",
    [ROLE_DATE] = "date|tradedate|tradingdate|tradingday|dtyyyymmdd|yyyymmdd|day",
    [ROLE_SYMBOL] = "symbol|ticker|sym|instrument|instrumentname|instid|pair|productid|product|"
                    "symroot|ric|contract|security",
    [ROLE_PRICE] = "price|tradeprice|lastprice|last|px|lastpx|ltp|p",
    [ROLE_SIZE] = "size|qty|quantity|volume|vol|basevolume|baseassetvolume|volumefrom|tradesize|"
                  "tradevolume|lastsize|lastqty|realvolume|shares|sharestraded|sz|amount|q|v",
    [ROLE_BID] = "bid|bidprice|bidpx|bestbid|bestbidprice",
    [ROLE_ASK] = "ask|askprice|askpx|bestask|bestaskprice|offer|offerprice",
    [ROLE_OPEN] = "open|openprice|priceopen|openingprice|o",
    [ROLE_HIGH] = "high|highprice|pricehigh|h",
    [ROLE_LOW] = "low|lowprice|pricelow|l",
    [ROLE_CLOSE] = "close|closeprice|priceclose|closingprice|closelast|c",
    [ROLE_SIDE] = "takerside|aggressorside|aggressor|side|tradeside|direction",
    [ROLE_MAKER_SIDE] = "makerside",
    [ROLE_BUYER_MAKER] = "isbuyermaker|buyermaker|buyerismaker",
    [ROLE_ID] = "tradeid|aggtradeid|id|tid",
};

#define UTC_WORDS "utc|gmt"
#define ZONE_WORDS "et|est|edt|ct|cst|cdt|pt|pst|pdt|cet|cest|eet|eest|bst|msk|ist|jst|kst|hkt|sgt"
#define UNIT_WORDS "s|sec|seconds|ms|millis|us|micros|ns|nanos|iso|local"
#define MONEY_WORDS                                                                                \
    "usd|usdt|usdc|busd|fdusd|tusd|dai|eur|gbp|jpy|chf|cad|aud|krw|cny|inr|rub|try|brl"
#define QUOTE_WORDS "currency|quote|to|notional|value|cost"
#define NOT_ASSET_WORDS                                                                            \
    "buy|sell|bid|ask|taker|maker|up|down|avg|average|ma|sma|ema|change|chg|ratio|24h|weighted|"   \
    "oi|cum|delta|adj|adjusted|pct"

struct words {
    char letters[96]; /* All words, lower case, with nothing between. */
    size_t ends[WORDS_MAX + 1];
    int count;
};

static struct text span(const struct words *words, int first, int end)
{
    return text_between(words->letters + words->ends[first], words->letters + words->ends[end]);
}

/* False for a name too long to be one of ours. */
static bool split_words(struct text name, struct words *words)
{
    size_t used = 0;
    bool in_word = false;
    *words = (struct words){0};
    for (size_t i = 0; i < name.length; i++) {
        char c = name.data[i];
        if (!is_letter(c) && !is_digit(c)) {
            in_word = false;
            continue;
        }
        bool hump = in_word && is_letter(c) && c <= 'Z' && name.data[i - 1] >= 'a';
        words->count += !in_word || hump;
        if (used == sizeof words->letters || words->count > WORDS_MAX) {
            return false;
        }
        words->letters[used++] = (char)(c | 0x20);
        words->ends[words->count] = used;
        in_word = true;
    }
    return true;
}

static struct meaning look_up(struct text joined)
{
    for (int role = 0; role < ROLE_WHERE; role++) {
        int rank = text_choice(joined, vocabulary[role]);
        if (rank >= 0) {
            return (struct meaning){.role = (enum role)role, .rank = rank};
        }
    }
    if (text_choice(joined, "tickvol|tickvolume") >= 0) {
        return (struct meaning){
            .role = ROLE_SIZE, .rank = 3 * RANK_DECORATED, .note = NOTE_TICK_VOLUME};
    }
    return (struct meaning){.role = ROLE_NONE};
}

/* The meaning of a known name with one more word before or after it. */
static struct meaning decorate(struct meaning meaning, struct text word, bool before)
{
    meaning.rank += RANK_DECORATED;
    if (meaning.role == ROLE_TIME || meaning.role == ROLE_DATE) {
        meaning.note = text_choice(word, UTC_WORDS) >= 0    ? NOTE_UTC
                       : text_choice(word, ZONE_WORDS) >= 0 ? NOTE_OTHER_ZONE
                                                            : NOTE_NONE;
        if (meaning.note != NOTE_NONE || text_choice(word, UNIT_WORDS) >= 0) {
            meaning.rank -= RANK_DECORATED;
            return meaning;
        }
    } else if (meaning.role == ROLE_SIZE && meaning.note == NOTE_NONE) {
        bool in_money = text_choice(word, MONEY_WORDS "|" QUOTE_WORDS) >= 0;
        meaning.note = in_money ? NOTE_QUOTE_VOLUME : NOTE_NONE;
        if (text_copy(word, meaning.asset, sizeof meaning.asset) &&
            (in_money || (!before && text_choice(word, NOT_ASSET_WORDS) < 0))) {
            return meaning;
        }
    } else if (meaning.role >= ROLE_PRICE && meaning.role <= ROLE_CLOSE &&
               text_choice(word, MONEY_WORDS) >= 0) {
        return meaning;
    }
    return (struct meaning){.role = ROLE_NONE};
}

static struct meaning mean_words(struct text name)
{
    struct words words;
    if (!split_words(name, &words) || words.count == 0 || memchr(name.data, '%', name.length)) {
        return (struct meaning){.role = ROLE_NONE};
    }
    int first = words.count > 1 && is_digit(words.letters[0]) && words.ends[1] == 1; /* "1. open" */
    int last = words.count - 1;
    struct meaning meaning = look_up(span(&words, first, words.count));
    /* Single letters are names only on their own. */
    if (meaning.role == ROLE_NONE && span(&words, first, last).length > 1) {
        meaning = decorate(look_up(span(&words, first, last)), span(&words, last, last + 1), false);
    }
    if (meaning.role == ROLE_NONE && span(&words, first + 1, words.count).length > 1) {
        meaning = decorate(look_up(span(&words, first + 1, words.count)),
                           span(&words, first, first + 1), true);
    }
    return meaning;
}

struct meaning names_meaning(struct text name)
{
    struct meaning meaning = mean_words(name);
    if (meaning.role != ROLE_NONE || name.length == 0) {
        return meaning;
    }
    /* "price/价格" and "Open (points)" by their beginnings, "data.price" and "AAPL.Open" by their
     * ends. */
    size_t head = 0;
    while (head < name.length && strchr("/([", name.data[head]) == NULL) {
        head++;
    }
    const char *dot = memrchr(name.data, '.', name.length);
    if (head < name.length) {
        meaning = mean_words((struct text){name.data, head});
        if (meaning.role == ROLE_TIME || meaning.role == ROLE_DATE) {
            struct text rest = text_after(name, head);
            meaning.note = memchr(rest.data, '+', rest.length) ||
                                   memmem(rest.data, rest.length, "C-", 2) ||
                                   memmem(rest.data, rest.length, "T-", 2)
                               ? NOTE_OTHER_ZONE
                               : meaning.note;
        }
    } else if (dot != NULL) {
        meaning = mean_words(text_between(dot + 1, text_end(name)));
    }
    meaning.rank += RANK_DECORATED;
    return meaning;
}

bool names_match(struct text a, struct text b)
{
    struct words first, second;
    return split_words(a, &first) && split_words(b, &second) && first.count > 0 &&
           text_equal(span(&first, 0, first.count), span(&second, 0, second.count));
}

const char *names_usual_keys(enum role role)
{
    return role == ROLE_SIZE     ? "size|qty|quantity|volume|amount"
           : role == ROLE_SYMBOL ? "symbol|ticker"
           : role == ROLE_SIDE   ? "side"
                                 : "";
}
