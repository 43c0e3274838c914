/* The streaming decoders must give the same output wherever their input is split. */
#include <isa-l/igzip_lib.h>

#include "base/gunzip.h"
#include "base/transcoder.h"
#include "format/read/line_joiner.h"
#include "support.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct encoded_text {
    const char *encoding;
    struct text input;
    const char *output;
    bool is_valid;
} encoded_texts[] = {
    {NULL, BYTES("Z\xc3\xbcrich,1\n"), "Z\xc3\xbcrich,1\n", true},
    {NULL, BYTES("7"), "7", true},
    {"latin1", BYTES("Z\xfcrich\n"), "Z\xc3\xbcrich\n", true},
    {"latin1", BYTES(BYTE_ORDER_MARK "\xc3\xbc"), BYTE_ORDER_MARK "\xc3\xbc", true},
    {NULL, BYTES("\xff\xfeX\0\x3d\xd8\xc8\xdc\n\0"), "X\xf0\x9f\x93\x88\n", true},
    {NULL, BYTES("\xfe\xff\0X\x20\xac"), "X\xe2\x82\xac", true},
    {NULL, BYTES("\xff\xfeX\0Y"), "X", false},
};

START_TEST(transcoding_does_not_depend_on_where_the_input_is_split)
{
    const struct encoded_text *item = &encoded_texts[_i];
    for (size_t cut = 0; cut <= item->input.length; cut++) {
        struct text pieces[] = {{item->input.data, cut}, text_after(item->input, cut)};
        struct transcoder transcoder = {item->encoding};
        struct buffer out = {0};
        bool ok = true;
        for (int i = 0; ok && i < 2; i++) {
            ok = transcoder_push(&transcoder, &pieces[i], i == 1, &(struct error){0});
            buffer_append_text(&out, pieces[i]);
        }
        ck_assert_int_eq(ok, item->is_valid);
        ck_assert_str_eq(buffer_string(&out), item->output);
        transcoder_release(&transcoder);
        buffer_release(&out);
    }
}
END_TEST

/* The header has every optional part but its own checksum. */
static void append_gzip(struct buffer *out, const char *text)
{
    static const char header[] = "\x1f\x8b\x08\x1c\0\0\0\0\0\x03\x04\0BC\0\0ticks.csv\0a comment";
    uint8_t packed[512];
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_GZIP_NO_HDR;
    stream.next_in = (uint8_t *)text;
    stream.avail_in = (uint32_t)strlen(text);
    stream.next_out = packed;
    stream.avail_out = sizeof packed;
    ck_assert_int_eq(isal_deflate_stateless(&stream), COMP_OK);
    buffer_append(out, header, sizeof header);
    buffer_append(out, packed, stream.total_out);
}

/* Returns NULL, or the fault. */
static const char *gunzip_split(struct text input, size_t cut, struct buffer *out)
{
    struct text pieces[] = {{input.data, cut}, text_after(input, cut)};
    struct gunzip *gunzip = gunzip_create();
    const char *fault = NULL;
    buffer_clear(out);
    for (int i = 0; i < 2; i++) {
        for (size_t length = 1; fault == NULL && length > 0;) {
            char data[5];
            fault = gunzip_read(gunzip, &pieces[i], i == 1, data, sizeof data, &length);
            buffer_append(out, data, length);
        }
    }
    gunzip_destroy(gunzip);
    return fault;
}

START_TEST(joined_and_padded_gzip_files_are_read_whole_wherever_they_are_split)
{
    struct buffer input = {0};
    struct buffer out = {0};
    append_gzip(&input, "1,10,1\n2,10,1\n3,10,1\n");
    append_gzip(&input, "4,11,2\n");
    buffer_append(&input, "\0\0\0", 3);
    for (size_t cut = 0; cut <= input.length; cut++) {
        ck_assert_pstr_eq(gunzip_split(buffer_text(&input), cut, &out), NULL);
        ck_assert_str_eq(buffer_string(&out), "1,10,1\n2,10,1\n3,10,1\n4,11,2\n");
    }
    buffer_release(&input);
    buffer_release(&out);
}
END_TEST

START_TEST(a_truncated_or_damaged_gzip_file_fails_wherever_it_is_split)
{
    struct buffer input = {0};
    struct buffer out = {0};
    append_gzip(&input, "1,10,1\n");
    for (size_t length = 1; length < input.length; length++) {
        struct text start = {input.data, length};
        ck_assert_pstr_eq(gunzip_split(start, length / 2, &out), "it is cut short");
    }
    input.data[input.length - 8] ^= 1; /* The first byte of the checksum. */
    for (size_t cut = 0; cut <= input.length; cut++) {
        ck_assert_ptr_nonnull(gunzip_split(buffer_text(&input), cut, &out));
    }
    buffer_release(&input);
    buffer_release(&out);
}
END_TEST

static const struct broken_lines {
    enum format format;
    const char *input, *output;
} broken_lines[] = {
    {FORMAT_CSV, "1,\"a\nb\",2\n3,c,4\n", "1,\"a b\",2\n3,c,4\n"},
    {FORMAT_CSV, "1,\"a\"\"\r\nb\"\r\n2,\"c\nd\"", "1,\"a\"\"  b\"\r\n2,\"c d\""},
    {FORMAT_CSV, "1,\"stray\n2,b\n3,c\n", "1,\"stray\n2,b\n3,c\n"},
    {FORMAT_LINE, "t s=\"a\\\"\nb\",p=1 5\nt p=2 6\n", "t s=\"a\\\" b\",p=1 5\nt p=2 6\n"},
};

START_TEST(joining_lines_does_not_depend_on_where_the_input_is_split)
{
    const struct broken_lines *item = &broken_lines[_i];
    size_t length = strlen(item->input);
    for (size_t cut = 0; cut <= length; cut++) {
        char data[64];
        ck_assert(text_copy(text_of(item->input), data, sizeof data));
        size_t done = lines_join(item->format, ',', data, cut, false).settled_bytes;
        done += lines_join(item->format, ',', data + done, length - done, true).settled_bytes;
        ck_assert_uint_eq(done, length);
        ck_assert_str_eq(data, item->output);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, transcoding_does_not_depend_on_where_the_input_is_split, encoded_texts);
    tcase_add_test(tests, joined_and_padded_gzip_files_are_read_whole_wherever_they_are_split);
    tcase_add_test(tests, a_truncated_or_damaged_gzip_file_fails_wherever_it_is_split);
    add_table_test(tests, joining_lines_does_not_depend_on_where_the_input_is_split, broken_lines);
}
