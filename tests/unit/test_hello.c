/* A connection's first line. */
#include <stdio.h>

#include "config/hello.h"
#include "support.h"

static void assert_option(const char *line, enum option_id id, const char *expected)
{
    struct options options = {0};
    struct error err;
    ck_assert_msg(hello_parse(text_of(line), &options, &err), "%s", err.text);
    ck_assert_pstr_eq(options_text(&options, id), expected);
    options_release(&options);
}

static struct error refusal_of(const char *line)
{
    struct options options = {0};
    struct error err;
    ck_assert_msg(!hello_parse(text_of(line), &options, &err), "'%s' was taken", line);
    options_release(&options);
    return err;
}

START_TEST(only_the_whole_word_at_the_start_makes_a_hello)
{
    ck_assert(hello_is(text_of("#candled")) && hello_is(text_of("#candled stream=a")));
    ck_assert(!hello_is(text_of("#candledx")) && !hello_is(text_of(" #candled")) &&
              !hello_is(text_of("")));
}
END_TEST

START_TEST(spaces_part_options_and_the_first_equals_sign_parts_a_value)
{
    const char *line = "#candled  stream=a   columns=price=Last ";
    assert_option(line, OPTION_STREAM, "a");
    assert_option(line, OPTION_COLUMNS, "price=Last");
}
END_TEST

START_TEST(a_flag_stands_alone)
{
    struct options options = {0};
    ck_assert(hello_parse(text_of("#candled dedup positive=no"), &options, &(struct error){0}));
    ck_assert(options_flag(&options, OPTION_DEDUP) && !options_flag(&options, OPTION_POSITIVE));
    options_release(&options);
}
END_TEST

START_TEST(an_escape_stands_for_one_byte_and_is_read_once)
{
    assert_option("#candled symbol=ES%20H%2F5", OPTION_SYMBOL, "ES H/5");
    assert_option("#candled symbol=%2520%25", OPTION_SYMBOL, "%20%");
}
END_TEST

START_TEST(a_percent_sign_without_two_capital_digits_is_itself)
{
    assert_option("#candled time-format=%Y-%m-%d", OPTION_TIME_FORMAT, "%Y-%m-%d");
    assert_option("#candled symbol=A%2fB%2", OPTION_SYMBOL, "A%2fB%2");
}
END_TEST

static const char *const forbidden[] = {"#candled db=other.db",  "#candled holidays=days.txt",
                                        "#candled zone=UTC",     "#candled hours=09:30-16:00",
                                        "#candled intervals=1s", "#candled replace"};

START_TEST(a_hello_cannot_set_a_path_a_market_intervals_or_replace)
{
    struct error err = refusal_of(forbidden[_i]);
    assert_contains(err.text, "cannot be given here");
}
END_TEST

START_TEST(a_streams_name_is_printable_text_of_at_most_200_bytes)
{
    char line[256];
    snprintf(line, sizeof line, "#candled stream=%0200d", 0);
    assert_option(line, OPTION_STREAM, line + strlen("#candled stream="));
    snprintf(line, sizeof line, "#candled stream=%0201d", 0);
    refusal_of(line);
    refusal_of("#candled stream=a%0Ab");
    refusal_of("#candled stream=a%FF");
}
END_TEST

static const char *const misplaced_tokens[] = {
    "#candled token:hunter2", "#candled token=my hunter2", "#candled token= hunter2"};

START_TEST(an_error_never_shows_a_part_of_the_token)
{
    struct error err = refusal_of(misplaced_tokens[_i]);
    ck_assert_ptr_null(strstr(err.text, "hunter2"));
}
END_TEST

START_TEST(a_formatted_hello_escapes_its_values_and_leaves_other_options_out)
{
    struct options options = {0};
    struct buffer line = {0};
    struct error err;
    ck_assert(options_set(&options, OPTION_DB, text_of("bars.db"), &err));
    ck_assert(options_set(&options, OPTION_SYMBOL, text_of("A 5%"), &err));
    ck_assert(options_set(&options, OPTION_WHERE, text_of("a=1"), &err));
    ck_assert(options_set(&options, OPTION_WHERE, text_of("b=2"), &err));
    hello_format(&options, &line);
    ck_assert_str_eq(line.data, "#candled symbol=A%205%25 where=a=1 where=b=2\n");
    buffer_release(&line);
    options_release(&options);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, only_the_whole_word_at_the_start_makes_a_hello);
    tcase_add_test(tests, spaces_part_options_and_the_first_equals_sign_parts_a_value);
    tcase_add_test(tests, a_flag_stands_alone);
    tcase_add_test(tests, an_escape_stands_for_one_byte_and_is_read_once);
    tcase_add_test(tests, a_percent_sign_without_two_capital_digits_is_itself);
    add_table_test(tests, a_hello_cannot_set_a_path_a_market_intervals_or_replace, forbidden);
    tcase_add_test(tests, a_streams_name_is_printable_text_of_at_most_200_bytes);
    add_table_test(tests, an_error_never_shows_a_part_of_the_token, misplaced_tokens);
    tcase_add_test(tests, a_formatted_hello_escapes_its_values_and_leaves_other_options_out);
}
