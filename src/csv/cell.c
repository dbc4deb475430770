#include "csv/cell.h"

#include "base/text.h"

static void keep_field(void *field, size_t size, void *text) {
    buffer_append(text, field, size);
}

/* PostgreSQL and MySQL spell these control characters with a letter. */
static char escaped_byte(char c) {
    return (char)(c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c);
}

/* libcsv knows no backslashes. */
static bool remove_backslashes(struct cell_decoder *decoder, struct slice cell, struct slice *text,
                               rekey_error *error) {
    if (slice_equal(slice_trim(*text), SLICE("\\N")))
        return true; /* the mark of a missing value, and no N */
    bool in_quotes = cell_is_in_quotes(decoder->quoting, cell);
    buffer_clear(&decoder->text);
    if (!buffer_reserve(&decoder->text, text->size))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < text->size; i++) {
        char c = text->data[i];
        if (i + 1 < text->size && (c == '\\' || (c == '"' && in_quotes)))
            c = escaped_byte(text->data[++i]);
        decoder->text.data[decoder->text.size++] = c;
    }
    *text = buffer_slice(&decoder->text);
    return true;
}

bool cell_unescape(struct cell_decoder *decoder, struct slice cell, struct slice *text,
                   rekey_error *error) {
    if (decoder->quoting.backslash)
        return remove_backslashes(decoder, cell, text, error);
    struct csv_parser *parser = &decoder->parser;
    if (!decoder->ready)
        decoder->ready = csv_init(parser, 0) == 0;
    /* libcsv grows its buffer in equal steps, which would be quadratic for a long cell. */
    csv_set_blk_size(parser, size_max(cell.size, KIB));
    buffer_clear(&decoder->text);
    size_t parsed = csv_parse(parser, cell.data, cell.size, keep_field, NULL, &decoder->text);
    bool ok = csv_fini(parser, keep_field, NULL, &decoder->text) == 0 && parsed == cell.size;
    *text = buffer_slice(&decoder->text);
    return ok ? buffer_check(&decoder->text, error) : FAIL_MEMORY(error);
}

struct cell_walk cell_walk_start(struct quoting quoting, struct slice cell, struct slice text) {
    bool in_quotes = cell_is_in_quotes(quoting, cell);
    struct slice content = in_quotes ? cell_content(cell) : cell;
    return (struct cell_walk){content.data, text.data, content.data + content.size, in_quotes,
                              quoting.backslash && content.size != text.size};
}

const char *cell_walk_to(struct cell_walk *walk, const char *place) {
    for (; walk->in_text < place; walk->in_text++) {
        char c = *walk->in_cell++;
        walk->in_cell += walk->in_cell < walk->cell_end &&
                         ((c == '"' && walk->in_quotes) || (c == '\\' && walk->backslash));
    }
    return walk->in_cell;
}

/* An apostrophe of the text's own would be swallowed. No ID starts with white space, which could
 * hide a formula. */
static bool needs_apostrophe(struct slice text) {
    return text.size && text.data[0] && strchr("=+-@'", text.data[0]);
}

static bool is_special(char c, struct cell_style style) {
    return !is_digit(c) && ((c == '"' && !style.quoting.no_quotes) || strchr(style.separators, c));
}

static bool needs_quotes(struct slice text, struct cell_style style) {
    for (size_t i = 0; !style.quoting.backslash && i < text.size; i++)
        if (is_special(text.data[i], style))
            return true;
    return false;
}

bool cell_encode(struct slice text, struct cell_style style, struct buffer *bytes) {
    bool in_quotes = style.in_quotes || needs_quotes(text, style);
    bool adds_quotes = in_quotes && !style.is_part && !style.quoting.no_quotes;
    if (!buffer_reserve(bytes, 2 * text.size + strlen("\"'\"")))
        return true;
    char *next = bytes->data + bytes->size;
    if (adds_quotes)
        *next++ = '"';
    if (style.starts_cell && needs_apostrophe(text))
        *next++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (style.quoting.backslash && (c == '\\' || (in_quotes ? c == '"' : is_special(c, style))))
            *next++ = '\\';
        else if (c == '"' && in_quotes)
            *next++ = '"';
        *next++ = c;
    }
    if (adds_quotes)
        *next++ = '"';
    bytes->size = (size_t)(next - bytes->data);
    return adds_quotes || in_quotes == style.in_quotes;
}

const char *backslash_hint(struct quoting quoting, struct slice text) {
    return !quoting.backslash && memchr(text.data, '\\', text.size)
               ? "; if backslashes are escapes in this file, add --backslash"
               : "";
}

struct slice cell_without_apostrophe(struct slice text) {
    return slice_from(text,
                      slice_starts_with(text, SLICE("'")) && needs_apostrophe(slice_from(text, 1)));
}

void cell_decoder_free(struct cell_decoder *decoder) {
    csv_free(&decoder->parser);
    buffer_free(&decoder->text);
    decoder->ready = false;
}
