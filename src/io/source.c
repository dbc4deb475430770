#include "io/source.h"

#include <errno.h>
#include <strings.h>

#define BLOCK_SIZE (64 * KIB)

static bool read_unpacked(struct source *source, struct buffer *bytes, size_t size,
                          rekey_error *error) {
    if (!source->codec)
        return input_read(&source->input, bytes, size, error);
    return (source->unpacker || source->codec->start(&source->input, &source->unpacker, error)) &&
           source->codec->unpack(source->unpacker, bytes, size, error);
}

static void stop_unpacking(struct source *source) {
    if (source->unpacker)
        source->codec->free(source->unpacker);
    source->unpacker = NULL;
}

static bool read_converted(struct source *source, struct buffer *text, size_t size,
                           rekey_error *error) {
    const size_t longest_character = 16;
    size_t room = size + longest_character;
    if (!buffer_reserve(text, room))
        return FAIL_MEMORY(error);
    for (;;) {
        char *from = (char *)buffer_slice(&source->encoded).data + source->encoded_used;
        char *start = text->data + text->size, *to = start;
        size_t left = source->encoded.size - source->encoded_used;
        bool invalid =
            iconv(source->converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
        source->encoded_used = source->encoded.size - left;
        text->size += (size_t)(to - start);
        /* What came before a fault is delivered first, so that its line can be told. */
        if (to > start)
            return true;
        if (invalid)
            return FAIL(
                error,
                "these bytes are not %s; check --encoding (usual ones are UTF-8, " USUAL_ENCODINGS
                ")",
                source->encoding);

        buffer_drop_front(&source->encoded, source->encoded_used);
        source->encoded_used = 0;
        if (!read_unpacked(source, &source->encoded, BLOCK_SIZE, error))
            return false;
        if (source->encoded.size == left) {
            /* Some encodings hold a letter back until they know that no accent follows. */
            iconv(source->converter, NULL, NULL, &to, &room);
            text->size += (size_t)(to - start);
            return !left || FAIL(error, "the file ends within a %s character; is it cut off?",
                                 source->encoding);
        }
    }
}

bool source_read(struct source *source, struct buffer *text, size_t size, rekey_error *error) {
    return (source->encoding ? read_converted : read_unpacked)(source, text, size, error);
}

bool source_has_stalled(const struct source *source) {
    return !(source->unpacker && source->codec->holds_more(source->unpacker)) &&
           source->encoded_used == source->encoded.size && input_has_stalled(&source->input);
}

void source_rewind(struct source *source, bool last) {
    stop_unpacking(source);
    input_rewind(&source->input, last);
    source->encoded_used = source->encoded.size = 0;
    if (source->encoding)
        iconv(source->converter, NULL, NULL, NULL, NULL);
}

/* Files that are called Shift JIS are Microsoft's variant. The strict one lacks some of their
 * characters, and would turn each backslash into a yen sign. */
static const char *as_written_in_practice(const char *encoding) {
    const char *const names[] = {"SHIFT_JIS", "SHIFT-JIS", "SJIS", "MS_KANJI", "CSSHIFTJIS"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(encoding, names[i]) == 0)
            return "CP932";
    return encoding;
}

static bool open_converter(const char *encoding, iconv_t *converter) {
    *converter = iconv_open("UTF-8", as_written_in_practice(encoding));
    return (intptr_t)*converter != -1;
}

bool encoding_is_known(const char *name) {
    iconv_t converter;
    /* An empty name means the locale's, and suffixes such as //IGNORE would drop text. */
    return *name && !strchr(name, '/') && open_converter(name, &converter) &&
           iconv_close(converter) == 0;
}

/* Naming the byte order makes iconv keep the mark. */
static const char *encoding_for(struct slice start, const char *named) {
    if (slice_starts_with(start, SLICE("\xff\xfe\0\0")))
        return "UTF-32LE";
    if (slice_starts_with(start, SLICE("\xff\xfe")))
        return "UTF-16LE";
    if (slice_starts_with(start, SLICE("\xfe\xff")))
        return "UTF-16BE";
    return named && slice_starts_with(start, BYTE_ORDER_MARK) ? "UTF-8" : named;
}

static bool choose_encoding(struct source *source, const char *named, rekey_error *error) {
    const size_t longest_mark = 4;
    struct buffer *start = &source->encoded;
    for (size_t before = SIZE_MAX; start->size != before && start->size < longest_mark;) {
        before = start->size;
        if (!read_unpacked(source, start, longest_mark, error))
            return false;
    }
    const char *encoding = encoding_for(buffer_slice(start), named);
    source_rewind(source, false);
    if (encoding && !open_converter(encoding, &source->converter))
        return FAIL_ERRNO(error, "cannot convert from %s", encoding);
    source->encoding = encoding;
    return true;
}

bool source_open(struct source *source, struct location location, const char *encoding,
                 const struct runtime *runtime, rekey_error *error) {
    *source = (struct source){.codec = format_codec(location.text)};
    if (!input_open(&source->input, location, runtime, error))
        return false;
    if (choose_encoding(source, encoding, error))
        return true;
    error_prefix(error, "%s: ", location_label(location));
    return false;
}

void source_close(struct source *source) {
    stop_unpacking(source);
    input_close(&source->input);
    if (source->encoding)
        iconv_close(source->converter);

    buffer_free(&source->encoded);
}
