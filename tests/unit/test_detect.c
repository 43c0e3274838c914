/* Layouts found from a sample, judged by the ticks that the general reader then gives. */
#include "config/hello.h"
#include "config/settings.h"
#include "format/detect/detect.h"
#include "format/read/reader.h"
#include "support.h"

#define T "1736173800" /* 2025-01-06T14:30:00Z */
#define T_NS (INT64_C(1736173800) * SECOND_NS)
#define LATER "1736173809"
#define NOW_NS (T_NS + 365 * DAY_NS)

struct write_outcome {
    enum detect_result result;
    struct detection detection; /* Without its warnings. */
    struct error err;
    bool has_warnings;
};

/* `options` are written as in a hello. */
static struct write_outcome detect(const char *sample, const char *options, enum sample_kind kind)
{
    struct write_outcome outcome = {0};
    struct options given = {0};
    struct layout_request request;
    ck_assert_msg(hello_parse(text_of(options), &given, &outcome.err) &&
                      settings_request(&given, &request, &outcome.err),
                  "%s", outcome.err.text);
    outcome.result =
        detect_layout(&request, text_of(sample), kind, &outcome.detection, &outcome.err);
    if (outcome.result == DETECT_DONE && kind != SAMPLE_SOCKET &&
        !detect_try_records(&outcome.detection, NOW_NS, &outcome.err)) {
        outcome.result = DETECT_REFUSED;
    }
    outcome.has_warnings = outcome.detection.warnings.length > 0;
    buffer_release(&outcome.detection.warnings);
    options_release(&given);
    return outcome;
}

static struct detection detect_file(const char *sample, const char *options)
{
    struct write_outcome outcome = detect(sample, options, SAMPLE_WHOLE_FILE);
    ck_assert_msg(outcome.result == DETECT_DONE, "%s", outcome.err.text);
    return outcome.detection;
}

static const struct market *find_market(const void *market, struct text symbol)
{
    (void)symbol;
    return market;
}

/* The record at a position, from 0. */
static struct read_record read_record(const char *sample, const char *options, int position)
{
    struct detection detection = detect_file(sample, options);
    struct market *utc = market_create_utc();
    struct reader *reader = reader_create();
    struct symbols symbols = {0};
    struct read_record reading = {0};
    struct reader_setting setting = {&detection.layout, .now_ns = NOW_NS,
                                     .find_market = find_market, .context = utc};
    if (detection.needs_symbol) {
        detection.layout.symbol[0] = 'X';
    }
    reader_begin(reader, &setting, &symbols);
    struct text rest = detection.outline.records;
    for (struct text line;
         position >= 0 && format_next_record(detection.layout.format, &rest, &line);) {
        position -= reader_read(reader, line, &reading);
    }
    ck_assert_int_lt(position, 0);
    symbols_release(&symbols);
    reader_destroy(reader);
    market_destroy(utc);
    return reading;
}

static struct tick first_tick(const char *sample, const char *options)
{
    struct read_record reading = read_record(sample, options, 0);
    ck_assert_int_eq(reading.verdict, VERDICT_ACCEPTED);
    return reading.tick;
}

/* At T, a price of 12.5 and a size of 3. */
static void assert_trade(const char *sample, const char *options)
{
    struct tick tick = first_tick(sample, options);
    ck_assert_int_eq(tick.time_ns, T_NS);
    ck_assert_double_eq(tick.close, 12.5);
    ck_assert_uint_eq(tick.size.low, 3 * BILLION);
}

/* The prices 2, 4, 1 and 3, and a volume of 50. */
static void assert_ohlc(const char *sample)
{
    struct tick tick = first_tick(sample, "");
    ck_assert(tick.open == 2 && tick.high == 4 && tick.low == 1 && tick.close == 3);
    ck_assert_uint_eq(tick.size.low, 50 * BILLION);
}

static const char *const named_trades[] = {
    "<DATE>,<TIME>,<LAST>,<VOL>\n20250106,143000,12.5,3\n",
    "timestamp_utc,Price (USD),qty\n" T ",12.5,3\n",
    ",time,price,size\n0," T ",12.5,3\n",
    "when,price,size\n" T ",12.5,3\n",
    "price,size,Exec Time\n12.5,3," T "\n",
    "Date et heure,Cours,Quantité\n2025-01-06 14:30,12.5,3\n",
    "Time (ISO-8601),price,size\n2025-01-06T14:30,12.5,3\n",
    "Date,Clock,price,size\n2025-01-06,14:30:00,12.5,3\n",
    "Session,Time,price,size\n2025-01-06,14:30:00,12.5,3\n",
    "Datum,Uhrzeit,Kurs,Stück\n2025-01-06,14:30:00,12.5,3\n",
    "时间,成交价,成交量(手)\n" T ",12.5,3\n",
    "time,symbol,price,size\n" T ",,12.5,3\n" T ",,12.5,3\n",
};

START_TEST(a_trade_is_found_under_common_names)
{
    assert_trade(named_trades[_i], "");
}
END_TEST

static const char *const rival_names[] = {
    "amount,PRICE,local_timestamp,timestamp\n3,12.5," LATER "," T "\n",
    "ts_recv,ts_event,price,size\n" LATER "," T ",12.5,3\n",
    "time,price,quote_qty,qty\n" T ",12.5,37.5,3\n",
    "time,Last,Volume,Last Size\n" T ",12.5,9000,3\n",
    "time,time_msc,price,size\n" LATER "," T "000,12.5,3\n",
    "timestamp,timeOpen,open,high,low,close,volume\n" LATER "," T ",12,14,11,12.5,3\n",
};

START_TEST(the_better_of_two_names_takes_a_role)
{
    assert_trade(rival_names[_i], "");
}
END_TEST

static const char *const named_records[] = {
    "Date,Open,High,Low,Close,Adj Close,Volume\n2025-01-06,2,4,1,3,2.9,50\n",
    "Date,Close/Last,Volume,Open,High,Low\n2025-01-06,3,50,2,4,1\n",
    "Date,Price,Open,High,Low,Vol.,Change %\n2025-01-06,3,2,4,1,50,1%\n",
    "Date,1. open,2. high,3. low,4. close,5. volume\n2025-01-06,2,4,1,3,50\n",
    "Dates,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME\n2025-01-06,2,4,1,3,50\n",
    "Date,Open,High,Low,Close Close adjusted for splits.,Volume\n2025-01-06,2,4,1,3,50\n",
    "Date,Open,High,Low,Close,Volume_(Currency),Volume_(BTC)\n2025-01-06,2,4,1,3,150,50\n",
    "date,symbol,open,high,low,close,Volume BTC,Volume ETH\n2025-01-06,ETH/BTC,2,4,1,3,150,50\n",
    "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>\n2025-01-06,2,4,1,3,50,0\n",
    "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>\n2025-01-06,2,4,1,3,7,50\n",
    "Date,Ouverture,Plus haut,Plus bas,Clôture,Volume\n2025-01-06,2,4,1,3,50\n",
};

START_TEST(an_ohlc_record_is_found_under_common_names)
{
    assert_ohlc(named_records[_i]);
}
END_TEST

START_TEST(a_header_may_have_a_title_and_several_rows)
{
    assert_ohlc("Prices of X\n\nDate,Open,High,Low,Close,Volume\n2025-01-06,2,4,1,3,50\n");
    assert_ohlc("Date,Open,High,Low,Close,Volume\n,72.T,72.T,72.T,72.T,72.T\n"
                "2025-01-06,2,4,1,3,50\n");
}
END_TEST

START_TEST(the_ticker_row_of_yfinance_gives_the_symbol)
{
    const char *sample = "Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDate,,,,,\n"
                         "2025-01-06,3,4,1,2,50\n";
    struct detection detection = detect_file(sample, "");
    ck_assert_str_eq(detection.layout.symbol, "A");
    assert_ohlc(sample);
}
END_TEST

START_TEST(a_repeated_header_is_not_a_record)
{
    ck_assert(read_record("time,price\n" T ",1\ntime,price\n" T ",2\n", "", 1).tick.close == 2);
}
END_TEST

START_TEST(an_empty_last_price_yields_to_bid_and_ask)
{
    ck_assert(first_tick("time,bid,ask,last\n" T ",1,2,\n" T ",1,2,0\n", "").close == 1.5);
}
END_TEST

START_TEST(a_base_volume_of_zero_never_yields_to_the_quote_currency)
{
    ck_assert(first_tick("time,price,Volume BTC,Volume USD\n" T ",2,0,9\n", "").size.low == 0);
}
END_TEST

START_TEST(a_column_named_s_takes_its_role_from_its_values)
{
    ck_assert_int_eq(detect_file("t,p,s\n" T ",12.5,3\n", "").layout.column[ROLE_SIZE], 2);
    ck_assert_int_eq(detect_file("t,p,s\n" T ",12.5,buy\n", "").layout.column[ROLE_SIDE], 2);
    ck_assert_int_eq(detect_file("t,p,s\n" T ",12.5,IBM\n", "").layout.column[ROLE_SYMBOL], 2);
}
END_TEST

START_TEST(four_layouts_need_no_header)
{
    assert_trade(T ",12.5,3\n", "");
    assert_trade(T ",AAA,12.5,3\n", "");
    ck_assert_int_eq(detect_file(T ",AAA,12.5,3\n", "").layout.column[ROLE_SYMBOL], 1);
    assert_ohlc(T ",2,4,1,3,50\n");
    assert_ohlc("2025.01.06,14:30,2,4,1,3,50\n");
    ck_assert_int_eq(first_tick("2025.01.06,14:30,2,4,1,3,50\n", "").time_ns, T_NS);
}
END_TEST

START_TEST(columns_can_be_given_by_position_or_by_name)
{
    assert_trade("3,x,12.5," T "\n", "columns=size,-,price,time");
    assert_trade("time,price,fill,size\n" T ",99,12.5,3\n", "columns=price=fill");
}
END_TEST

static const char *const separated[] = {
    "time;price;size\n" T ";12.5;3\n",
    "time\tprice\tsize\n" T "\t12.5\t3\n",
    "time|price|size\n" T "|12.5|3\n",
    "time , price , size\r\n" T " , 12.5 , 3\r\n",
    "\"time\",\"price\",\"a;b\",\"size\"\n\"" T "\",\"12.5\",\"c,d\",3\n",
    "sep=;\ntime;price;size\n" T ";12.5;3\n",
    T ";12,5;3\n",
};

START_TEST(the_delimiter_needs_no_option)
{
    assert_trade(separated[_i], "");
}
END_TEST

START_TEST(a_comma_is_decimal_among_semicolons_and_unmarked_thousands)
{
    ck_assert(first_tick("time;price;size\n" T ";1,234;2500\n", "").close == 1.234);
}
END_TEST

START_TEST(a_later_record_can_decide_the_decimal_mark)
{
    ck_assert(first_tick("time,price\n" T ",\"1,234\"\n" T ",\"1,234.5\"\n", "").close == 1234);
    ck_assert(first_tick("time,price\n" T ",\"1,234\"\n" T ",\"1,25\"\n", "").close == 1.234);
}
END_TEST

START_TEST(json_and_line_protocol_are_known_by_their_first_record)
{
    assert_trade("{\"qty\":3,\"price\":\"12.5\",\"time\":" T "}\n", "");
    assert_trade("trades,symbol=A price=12.5,size=3i " T "000000000\n", "");
}
END_TEST

static const struct {
    const char *sample;
    int digits;
} units[] = {{T ",12.5,3\n", 9},
             {T "000,12.5,3\n", 6},
             {T "000000,12.5,3\n", 3},
             {T "000000000,12.5,3\n", 0}};

START_TEST(the_magnitude_of_an_epoch_gives_its_unit)
{
    ck_assert_int_eq(detect_file(units[_i].sample, "").first_unit_digits, units[_i].digits);
    assert_trade(units[_i].sample, "");
}
END_TEST

static const char *const spelled_times[] = {
    "time,price,size\n1.736173800E+09,12.5,3\n",
    "time,price,size\n20250106143000,12.5,3\n",
    "time,price,size\n20250106 143000 0000000,12.5,3\n",
    "time,price,size\n2025-01-06T15:30:00+01:00,12.5,3\n",
    "time,price,size\n2025.01.06 14:30,12.5,3\n",
    "time,price,size\n6-Jan-25 2:30 PM,12.5,3\n",
    "time,price,size\nMon Jan 06 2025 15:30:00 GMT+0100 (Central European Time),12.5,3\n",
    "date,time,price,size\n45663,14:30,12.5,3\n",
    "date,time,price,size\n20250106,143000,12.5,3\n20250107,500,1,1\n",
};

START_TEST(many_spellings_name_one_instant)
{
    assert_trade(spelled_times[_i], "");
}
END_TEST

START_TEST(a_later_date_shows_whether_the_day_comes_first)
{
    assert_trade("time,price,size\n06/01/2025 14:30,12.5,3\n13/01/2025 14:30,1,1\n", "");
    assert_trade("time,price,size\n01/06/2025 14:30,12.5,3\n01/13/2025 14:30,1,1\n", "");
}
END_TEST

START_TEST(the_order_of_dates_never_changes_midway)
{
    const char *sample = "time,price\n13/01/2025 14:30,1\n14/01/2025 14:30,1\n01/15/2025 14:30,1\n";
    ck_assert_int_eq(read_record(sample, "", 2).verdict, VERDICT_REJECTED);
}
END_TEST

START_TEST(only_the_start_of_a_file_may_wait_for_the_order_of_dates)
{
    const char *sample = "time,price\n06/01/2025 14:30,1\n";
    ck_assert_int_eq(detect(sample, "", SAMPLE_FILE_START).result, DETECT_NEEDS_ORDER);
    ck_assert_int_eq(detect(sample, "", SAMPLE_WHOLE_FILE).result, DETECT_REFUSED);
}
END_TEST

START_TEST(a_connection_never_infers_the_order_of_dates)
{
    const char *sample = "time,price\n13/01/2025 14:30,1\n";
    ck_assert_int_eq(detect(sample, "", SAMPLE_SOCKET).result, DETECT_REFUSED);
    ck_assert_int_eq(detect(sample, "dates=dmy", SAMPLE_SOCKET).result, DETECT_DONE);
}
END_TEST

START_TEST(a_connection_waits_for_a_record_that_has_a_price)
{
    ck_assert_int_eq(detect("time,price\n", "", SAMPLE_SOCKET).result, DETECT_NO_RECORD);
    ck_assert_int_eq(detect("{\"id\":1,\"result\":null}\n", "", SAMPLE_SOCKET).result,
                     DETECT_NO_RECORD);
}
END_TEST

START_TEST(a_header_that_says_utc_sets_the_input_zone)
{
    struct detection detection = detect_file("Gmt time,price\n2025-01-06 14:30,1\n", "");
    ck_assert_str_eq(detection.layout.input_zone, "UTC");
}
END_TEST

static int64_t span_of_hourly_records_s(int count, enum sample_kind kind)
{
    struct buffer sample = {0};
    for (int hour = 0; hour < count; hour++) {
        buffer_printf(&sample, "2025-01-06 %02d:00,2,4,1,3,50\n", hour);
    }
    struct write_outcome outcome = detect(buffer_string(&sample), "", kind);
    ck_assert_int_eq(outcome.result, DETECT_DONE);
    buffer_release(&sample);
    return interval_seconds(outcome.detection.layout.span);
}

START_TEST(ten_records_on_a_grid_give_their_span_but_not_on_a_connection)
{
    ck_assert_int_eq(span_of_hourly_records_s(10, SAMPLE_WHOLE_FILE), 3600);
    ck_assert_int_eq(span_of_hourly_records_s(9, SAMPLE_WHOLE_FILE), 0);
    ck_assert_int_eq(span_of_hourly_records_s(10, SAMPLE_SOCKET), 0);
}
END_TEST

static const struct {
    const char *sample, *advice, *options;
} doubts[] = {
    {T ",1,2,3,4,5,6,7\n", "--columns", "columns=time,price,size"},
    {"time,close,close\n" T ",1,2\n", "--columns", "columns=time,-,price"},
    {"time,price,size\n" T ",12,5,3\n" T ",12,6,3\n", "--columns", "columns=time,price,-,size"},
    {"time,price,Name\n" T ",1,AAA\n" T ",90,BBB\n", "symbol=Name", "columns=symbol=Name"},
    {"time,action,price,size\n" T ",A,1,1\n" T ",T,2,1\n", "--where", "where=action=T"},
    {"time,price\n06/01/2025 14:30,1\n", "--dates", "dates=mdy"},
    {"time,price\n25/01/13,1\n25/01/14,1\n", "--time-format", "time-format=%y/%m/%d"},
    {"time,price\n" T ",\"1,234\"\n", "--decimal", "decimal=comma"},
    {"time,price\n52200000,1\n", "--time-unit", "time-unit=ms date=2025-01-06"},
    {"Time (EET),price\n2025-01-06 09:30,1\n", "--input-zone", "input-zone=Europe/Athens"},
};

START_TEST(what_could_be_read_two_ways_is_refused_until_the_named_option_is_given)
{
    struct write_outcome outcome = detect(doubts[_i].sample, "", SAMPLE_WHOLE_FILE);
    ck_assert_int_eq(outcome.result, DETECT_REFUSED);
    ck_assert_int_eq(outcome.err.kind, ERROR_INPUT);
    assert_contains(outcome.err.text, doubts[_i].advice);
    detect_file(doubts[_i].sample, doubts[_i].options);
}
END_TEST

START_TEST(an_option_that_needs_an_absent_column_is_refused)
{
    ck_assert_int_eq(detect(T ",12.5,3\n", "dedup", SAMPLE_WHOLE_FILE).result, DETECT_REFUSED);
    ck_assert_int_eq(detect(T ",12.5,3\n", "prefix={venue}:", SAMPLE_WHOLE_FILE).result,
                     DETECT_REFUSED);
}
END_TEST

START_TEST(a_file_is_refused_if_more_than_half_of_its_first_records_fail)
{
    detect_file("time,price\n" T ",1\n" T ",x\n", "");
    ck_assert_int_eq(
        detect("time,price\n" T ",1\n" T ",x\n" T ",y\n", "", SAMPLE_WHOLE_FILE).result,
        DETECT_REFUSED);
}
END_TEST

START_TEST(a_volume_in_the_quote_currency_is_left_out_with_a_warning)
{
    const char *sample = "time,price,Volume USD\n" T ",1,9\n";
    ck_assert(detect(sample, "", SAMPLE_WHOLE_FILE).has_warnings);
    ck_assert(first_tick(sample, "").size.low == 0);
}
END_TEST

#define AS_THIRD_ROW(row)                                                                          \
    "time,price,size\n" T ",1234.5,3\n" T ",1235.25,2000\n" T "," row "\n" T ",1,1\n"

static const struct {
    const char *sample;
    enum verdict verdict;
} bad_rows[] = {
    {AS_THIRD_ROW("NaN,1"), VERDICT_EMPTY},    {AS_THIRD_ROW("null,null"), VERDICT_EMPTY},
    {AS_THIRD_ROW("inf,1"), VERDICT_REJECTED}, {AS_THIRD_ROW("1K,1"), VERDICT_REJECTED},
    {AS_THIRD_ROW("1,-1"), VERDICT_REJECTED},  {AS_THIRD_ROW("1,1,1"), VERDICT_REJECTED},
    {AS_THIRD_ROW("\"1,1"), VERDICT_REJECTED},
};

START_TEST(a_bad_row_spoils_only_itself)
{
    ck_assert_int_eq(read_record(bad_rows[_i].sample, "", 2).verdict, bad_rows[_i].verdict);
    ck_assert_int_eq(read_record(bad_rows[_i].sample, "", 3).verdict, VERDICT_ACCEPTED);
}
END_TEST

START_TEST(a_saved_layout_loads_as_it_was)
{
    struct detection found =
        detect_file("qty;Gmt time;price\n3;13/01/2025 14:30;12,5\n", "symbol=A");
    struct buffer saved = {0};
    struct layout loaded;
    layout_save(&found.layout, &saved);
    layout_load(buffer_text(&saved), &loaded);
    ck_assert(loaded.delimiter == ';' && loaded.time.date_order == ORDER_DMY &&
              loaded.decimal_mark == MARK_COMMA);
    ck_assert(loaded.column[ROLE_SIZE] == 0 && loaded.column[ROLE_TIME] == 1 &&
              loaded.column[ROLE_PRICE] == 2);
    ck_assert_str_eq(loaded.symbol, "A");
    ck_assert_str_eq(loaded.input_zone, "UTC");
    ck_assert(!layout_is_record(&loaded, text_of("qty;Gmt time;price")));
    buffer_release(&saved);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, a_trade_is_found_under_common_names, named_trades);
    add_table_test(tests, the_better_of_two_names_takes_a_role, rival_names);
    add_table_test(tests, an_ohlc_record_is_found_under_common_names, named_records);
    tcase_add_test(tests, a_header_may_have_a_title_and_several_rows);
    tcase_add_test(tests, the_ticker_row_of_yfinance_gives_the_symbol);
    tcase_add_test(tests, a_repeated_header_is_not_a_record);
    tcase_add_test(tests, an_empty_last_price_yields_to_bid_and_ask);
    tcase_add_test(tests, a_base_volume_of_zero_never_yields_to_the_quote_currency);
    tcase_add_test(tests, a_column_named_s_takes_its_role_from_its_values);
    tcase_add_test(tests, four_layouts_need_no_header);
    tcase_add_test(tests, columns_can_be_given_by_position_or_by_name);
    add_table_test(tests, the_delimiter_needs_no_option, separated);
    tcase_add_test(tests, a_comma_is_decimal_among_semicolons_and_unmarked_thousands);
    tcase_add_test(tests, a_later_record_can_decide_the_decimal_mark);
    tcase_add_test(tests, json_and_line_protocol_are_known_by_their_first_record);
    add_table_test(tests, the_magnitude_of_an_epoch_gives_its_unit, units);
    add_table_test(tests, many_spellings_name_one_instant, spelled_times);
    tcase_add_test(tests, a_later_date_shows_whether_the_day_comes_first);
    tcase_add_test(tests, the_order_of_dates_never_changes_midway);
    tcase_add_test(tests, only_the_start_of_a_file_may_wait_for_the_order_of_dates);
    tcase_add_test(tests, a_connection_never_infers_the_order_of_dates);
    tcase_add_test(tests, a_connection_waits_for_a_record_that_has_a_price);
    tcase_add_test(tests, a_header_that_says_utc_sets_the_input_zone);
    tcase_add_test(tests, ten_records_on_a_grid_give_their_span_but_not_on_a_connection);
    add_table_test(tests, what_could_be_read_two_ways_is_refused_until_the_named_option_is_given,
                   doubts);
    tcase_add_test(tests, an_option_that_needs_an_absent_column_is_refused);
    tcase_add_test(tests, a_file_is_refused_if_more_than_half_of_its_first_records_fail);
    tcase_add_test(tests, a_volume_in_the_quote_currency_is_left_out_with_a_warning);
    add_table_test(tests, a_bad_row_spoils_only_itself, bad_rows);
    tcase_add_test(tests, a_saved_layout_loads_as_it_was);
}
