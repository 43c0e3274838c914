#include "format/detect/names.h"

#define WORDS_MAX 8

/* Lower case without punctuation, best first. docs/input.md lists them. */
static const char *const vocabulary[ROLE_WHERE] = {
    [ROLE_TIME] = ("tsevent|opentime|timeopen|starttime|timeperiodstart|windowstart|"
                   "microtimestamp|timemsc|timestamp|tradetime|transacttime|transactiontime|"
                   "exchangetime|timeexchange|exchangetimestamp|siptimestamp|"
                   "participanttimestamp|unix|unixtime|unixtimestamp|epoch|epochtime|datetime|"
                   "time|ts|mts|timem|msofday|createdtime|createdat|executedat|eventtime|"
                   "localtime|t"),
    [ROLE_DATE] = "date|tradedate|tradingdate|tradingday|dtyyyymmdd|yyyymmdd|dates|day",
    [ROLE_SYMBOL] = ("symbol|ticker|sym|tickersymbol|tradingsymbol|instrument|instrumentname|"
                     "instid|pair|currencypair|productid|product|symroot|ric|secid|tscode|"
                     "stockcode|contract|security"),
    [ROLE_PRICE] = "price|tradeprice|lastprice|last|latest|px|lastpx|pxlast|ltp|p",
    [ROLE_SIZE] = ("size|qty|quantity|tradesize|tradeqty|tradevolume|lastsize|lastqty|volume|"
                   "vol|basevolume|baseassetvolume|baseamount|volumefrom|realvolume|pxvolume|"
                   "shares|sharestraded|noofshares|totaltradedquantity|tottrdqty|sz|amount|q|v"),
    [ROLE_BID] = "bid|bidprice|bidpx|bidpx00|pxbid|bestbid|bestbidprice|bp",
    [ROLE_ASK] = "ask|askprice|askpx|askpx00|pxask|bestask|bestaskprice|offer|offerprice|ap",
    [ROLE_OPEN] = "open|openprice|priceopen|openingprice|pxopen|o",
    [ROLE_HIGH] = "high|highprice|pricehigh|highestprice|pxhigh|h",
    [ROLE_LOW] = "low|lowprice|pricelow|lowestprice|pxlow|l",
    [ROLE_CLOSE] = "close|closeprice|priceclose|closingprice|closelast|c",
    [ROLE_SIDE] = "takerside|aggressorside|aggressor|side|tradeside|direction|buysell",
    [ROLE_MAKER_SIDE] = "makerside",
    [ROLE_BUYER_MAKER] = "isbuyermaker|buyermaker|buyerismaker",
    [ROLE_ID] = "tradeid|aggtradeid|trdmatchid|id|tid",
    [ROLE_VENUE] = "exchange|venue|exchangeid|exchangecode|exch|ex|mic",
    [ROLE_FACILITY] = "trfid|trf|trfi|tradereportingfacility|reportingfacility",
};

/* Column names as brokers, portals and spreadsheets write them, best first, in German, French,
 * Spanish, Portuguese, Italian, Dutch, Polish, Russian, Chinese and Japanese. */
static const char *const translations[ROLE_WHERE] = {
    [ROLE_TIME] = "Zeitstempel|Uhrzeit|Zeit|Heure|Hora|Ora|Tijd|Czas|Время|时间|時刻|日時",
    [ROLE_DATE] = "Datum|Fecha|Data|Дата|日期|日付",
    [ROLE_SYMBOL] = "Symbole|Símbolo|Simbolo|Тикер|股票代码|代码",
    [ROLE_PRICE] = "Kurs|Preis|Zuletzt|Letzter|Prix|Cours|Dernier|Precio|Último|Preço|Prezzo|"
                   "Ultimo|Koers|Prijs|Laatste|Cena|Ostatnio|Цена|成交价|价格|価格",
    [ROLE_SIZE] = "Stück|Stücke|Stückzahl|Menge|Volumen|Anzahl|Quantité|Cantidad|Quantidade|"
                  "Quantità|Aantal|Wolumen|Объём|Объем|成交量|交易量|数量|出来高",
    [ROLE_BID] = "Geld|Geldkurs",
    [ROLE_ASK] = "Brief|Briefkurs",
    [ROLE_OPEN] = "Eröffnung|Eröffnungskurs|Eröffn|Erster|Ouverture|Ouv|Apertura|Abertura|Opening|"
                  "Otwarcie|Откр.|Открытие|开盘|开盘价|始値",
    [ROLE_HIGH] = "Hoch|Tageshoch|Höchstkurs|Plus haut|Haut|Máximo|Máxima|Massimo|Hoog|Najwyższy|"
                  "Najwyzszy|Max|Макс.|Максимум|最高|最高价|高|高値",
    [ROLE_LOW] = "Tief|Tagestief|Tiefstkurs|Plus bas|Bas|Mínimo|Mínima|Minimo|Laag|Najniższy|"
                 "Najnizszy|Min|Мин.|Минимум|最低|最低价|低|安値",
    [ROLE_CLOSE] = "Schluss|Schlusskurs|Clôture|Fermeture|Cierre|Fechamento|Chiusura|Slotkoers|"
                   "Zamknięcie|Zamkniecie|Закрытие|收盘|收盘价|終値",
};

#define UTC_WORDS "utc|gmt"
#define ZONE_WORDS                                                                                 \
    "et|est|edt|ct|cst|cdt|pt|pst|pdt|cet|cest|eet|eest|bst|msk|ist|jst|kst|hkt|sgt|aest|mez|"     \
    "eastern|central|pacific|america|europe|asia|australia|africa|ny|york|chicago|london|tokyo"
#define UNIT_WORDS "s|sec|seconds|ms|millis|us|micros|ns|nanos|iso"
#define MONEY_WORDS                                                                                \
    "usd|usdt|usdc|busd|fdusd|tusd|dai|eur|gbp|jpy|chf|cad|aud|krw|cny|inr|rub|try|brl"
#define QUOTE_WORDS "currency|quote|to|notional|value|cost"
#define NOT_ASSET_WORDS                                                                            \
    "buy|sell|bid|ask|taker|maker|up|down|avg|average|ma|sma|ema|change|chg|ratio|24h|weighted|"   \
    "oi|cum|delta|adj|adjusted|pct"

struct name_words {
    char letters[96]; /* All words, lower case, with nothing between. */
    size_t ends[WORDS_MAX + 1];
    int count;
};

static struct text span(const struct name_words *words, int first, int end)
{
    return text_between(words->letters + words->ends[first], words->letters + words->ends[end]);
}

/* False for a name too long to be one of ours. */
static bool split_words(struct text name, struct name_words *words)
{
    size_t used = 0;
    bool in_word = false;
    *words = (struct name_words){0};
    for (size_t i = 0; i < name.length; i++) {
        char c = name.data[i];
        if (!is_letter(c) && !is_digit(c)) {
            in_word = false;
            continue;
        }
        bool is_camel_boundary = in_word && is_letter(c) && c <= 'Z' && name.data[i - 1] >= 'a';
        words->count += !in_word || is_camel_boundary;
        if (used == sizeof words->letters || words->count > WORDS_MAX) {
            return false;
        }
        words->letters[used++] = (char)(c | 0x20);
        words->ends[words->count] = used;
        in_word = true;
    }
    return true;
}

static struct name_meaning look_up(struct text joined)
{
    for (int role = 0; role < ROLE_WHERE; role++) {
        /* Most cells are no names, and memmem() shows that soonest. */
        struct text names = text_of(vocabulary[role]);
        bool occurs = names.length > 0 &&
                      memmem(names.data, names.length, joined.data, joined.length) != NULL;
        int rank = occurs ? text_choice(joined, vocabulary[role]) : -1;
        if (rank >= 0) {
            return (struct name_meaning){
                (enum role)role, .rank = rank + (joined.length == 1 ? RANK_LETTER_S + 1 : 0)};
        }
    }
    if (text_choice(joined, "tickvol|tickvolume") >= 0) {
        return (struct name_meaning){
            .role = ROLE_SIZE, .rank = 3 * RANK_DECORATED, .note = NOTE_TICK_VOLUME};
    }
    return (struct name_meaning){.role = ROLE_NONE};
}

/* The meaning of a known name with one more word before or after it. */
static struct name_meaning decorate(struct name_meaning meaning, struct text word, bool before)
{
    meaning.rank += RANK_DECORATED;
    if (meaning.role == ROLE_TIME || meaning.role == ROLE_DATE) {
        if (text_choice(word, UTC_WORDS "|" ZONE_WORDS "|" UNIT_WORDS) >= 0) {
            meaning.rank -= RANK_DECORATED;
            return meaning;
        }
        if (text_is(word, "local")) { /* Often the time of receipt. */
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
    return (struct name_meaning){.role = ROLE_NONE};
}

static struct name_meaning meaning_of_words(struct text name)
{
    struct name_words words;
    if (!split_words(name, &words) || words.count == 0 || memchr(name.data, '%', name.length)) {
        return (struct name_meaning){.role = ROLE_NONE};
    }
    int first = words.count > 1 && is_digit(words.letters[0]) && words.ends[1] == 1; /* "1. open" */
    int last = words.count - 1;
    struct name_meaning meaning = look_up(span(&words, first, words.count));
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

/* Only ASCII letters are compared where there are any, so that the encoding does not matter. */
static struct name_meaning translate(struct text name)
{
    name = text_trim(name);
    for (int role = 0; role < ROLE_WHERE && name.length > 0 && !is_digit(name.data[0]); role++) {
        struct text rest = text_of(translations[role]);
        struct text word;
        for (int rank = RANK_DECORATED; text_split(&rest, '|', &word); rank++) {
            bool alike = (word.data[0] | 0x20) == (name.data[0] | 0x20) ||
                         (uint8_t)(word.data[0] & name.data[0]) >= 0x80;
            if (alike && (text_equal(word, name) || names_match(word, name))) {
                return (struct name_meaning){.role = (enum role)role, .rank = rank};
            }
        }
    }
    return (struct name_meaning){.role = ROLE_NONE};
}

static struct name_meaning meaning_of_whole(struct text name)
{
    struct name_meaning meaning = meaning_of_words(name);
    return meaning.role != ROLE_NONE ? meaning : translate(name);
}

/* The last key of a path such as data.price, or all of any other name. */
static struct text last_key(struct text name)
{
    const char *dot = memrchr(name.data, '.', name.length);
    return dot == NULL ? name : text_between(dot + 1, text_end(name));
}

/* "price/价格" and "Open (points)" go by their beginnings, as does a name followed by its tooltip
 * in a table copied from a web page, "Close Close price adjusted for splits". */
static struct text head_of(struct text name)
{
    struct text rest = name;
    struct text word;
    if (text_split(&rest, ' ', &word) && word.length > 0 && rest.length > word.length &&
        memcmp(rest.data, word.data, word.length) == 0) {
        return word;
    }
    size_t head = 0;
    while (head < name.length && strchr("/([", name.data[head]) == NULL) {
        head++;
    }
    return (struct text){name.data, head};
}

struct name_meaning names_meaning(struct text name)
{
    struct name_meaning meaning = meaning_of_whole(name);
    if (meaning.role != ROLE_NONE || name.length == 0) {
        return meaning;
    }
    struct text part = head_of(name);
    part = part.length < name.length ? part : last_key(name);
    if (part.length < name.length) {
        meaning = meaning_of_whole(part);
        meaning.rank += RANK_DECORATED;
    }
    return meaning;
}

bool names_is_letter(struct text name, char letter)
{
    struct text key = last_key(name);
    return key.length == 1 && (key.data[0] | 0x20) == letter;
}

static bool has_word(const struct name_words *words, const char *choices)
{
    for (int i = 0; i < words->count; i++) {
        if (text_choice(span(words, i, i + 1), choices) >= 0) {
            return true;
        }
    }
    return false;
}

enum name_hint names_hint(struct text name)
{
    struct name_words words;
    if (!split_words(last_key(name), &words)) {
        return HINT_NONE;
    }
    struct text whole = span(&words, 0, words.count);
    if (text_choice(whole, "tz|timezone|zone") >= 0) {
        return HINT_ZONE;
    }
    if (text_choice(whole, "action|type|event|eventtype|ev|kind") >= 0) {
        return HINT_EVENT;
    }
    if (text_choice(whole, "name|code|market|stock|company|coin|asset|instrumentid|securityid") >=
            0 ||
        has_word(&words, "symbol|ticker|isin|cusip|permno")) {
        return HINT_INSTRUMENT;
    }
    if (has_word(&words, "time|timestamp|datetime|date|ts")) {
        return has_word(&words, "close|end") ? HINT_END : HINT_TIME;
    }
    bool sized = has_word(&words, "size|qty|quantity|volume|vol|volumeto|amount|lots|contracts");
    return sized && !has_word(&words, NOT_ASSET_WORDS) ? HINT_SIZE : HINT_NONE;
}

/* As in UTC+8 or GMT-05:00, but not UTC+0. */
static bool has_offset(struct text name)
{
    bool signed_digits = false;
    for (size_t i = 0; i < name.length; i++) {
        char c = name.data[i];
        if (signed_digits && c >= '1' && c <= '9') {
            return true;
        }
        signed_digits = c == '+' || c == '-' || (signed_digits && (c == '0' || c == ':'));
    }
    return false;
}

enum named_zone names_zone(struct text name)
{
    struct name_words words;
    if (!split_words(name, &words)) {
        return NAMED_NO_ZONE;
    }
    bool utc = has_word(&words, UTC_WORDS);
    bool bare_offset = words.count > 0 && is_digit(words.letters[0]);
    bool french_and = words.count == 3 && text_is(span(&words, 1, 2), "et"); /* Date et heure */
    if ((has_word(&words, ZONE_WORDS) && !french_and) ||
        ((utc || bare_offset) && has_offset(name))) {
        return NAMED_OTHER_ZONE;
    }
    return utc ? NAMED_UTC : NAMED_NO_ZONE;
}

bool names_match(struct text a, struct text b)
{
    struct name_words first, second;
    return split_words(a, &first) && first.count > 0 && split_words(b, &second) &&
           text_equal(span(&first, 0, first.count), span(&second, 0, second.count));
}
