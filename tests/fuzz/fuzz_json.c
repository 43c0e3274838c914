/* JSON lines and documents: rewriting, detection and the reader. */
#include "format/read/json_document.h"
#include "fuzz.h"

static bool rewrite(struct text input, size_t first_bytes, struct buffer *lines)
{
    struct json_document document = {0};
    json_document_push(&document, (struct text){input.data, first_bytes}, lines);
    json_document_push(&document, text_after(input, first_bytes), lines);
    bool ok = json_document_check(&document, true, &(struct error){0});
    json_document_release(&document);
    return ok;
}

static void fuzz_document(struct text input)
{
    struct buffer whole = {0};
    struct buffer in_parts = {0};
    REQUIRE(rewrite(input, 0, &whole) == rewrite(input, input.length / 2, &in_parts));
    REQUIRE(text_equal(buffer_text(&whole), buffer_text(&in_parts)));
    fuzz_source(buffer_text(&whole), FORMAT_JSON);
    buffer_release(&whole);
    buffer_release(&in_parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = {(const char *)data, size};
    fuzz_source(input, FORMAT_JSON);
    if (json_document_begins(input)) {
        fuzz_document(input);
    }
    return 0;
}
