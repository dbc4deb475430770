#include "csv/cell.h"

#include "base/text.h"

static void keep_field(void *field, size_t size, void *text) {
    buffer_append(text, field, size);
}

bool cell_unescape(struct cell_decoder *decoder, struct slice cell, struct slice *text,
                   rekey_error *error) {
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

struct cell_walk cell_walk_start(struct slice cell, struct slice text) {
    bool in_quotes = cell_is_quoted(cell);
    return (struct cell_walk){in_quotes ? cell_content(cell).data : cell.data, text.data,
                              in_quotes};
}

const char *cell_walk_to(struct cell_walk *walk, const char *place) {
    for (; walk->in_text < place; walk->in_text++)
        walk->in_cell += walk->in_quotes && *walk->in_text == '"' ? 2 : 1;
    return walk->in_cell;
}

/* An apostrophe of the text's own would be swallowed. No ID starts with white space, which could
 * hide a formula. */
static bool needs_apostrophe(struct slice text) {
    return text.size && text.data[0] && strchr("=+-@'", text.data[0]);
}

static bool needs_quotes(struct slice text, const char *separators) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '"' || (!is_digit(text.data[i]) && strchr(separators, text.data[i])))
            return true;
    return false;
}

bool cell_encode(struct slice text, struct cell_style style, struct buffer *bytes) {
    bool in_quotes = style.in_quotes || needs_quotes(text, style.separators);
    bool adds_quotes = in_quotes && !style.is_part;
    if (!buffer_reserve(bytes, 2 * text.size + strlen("\"'\"")))
        return true;
    char *next = bytes->data + bytes->size;
    if (adds_quotes)
        *next++ = '"';
    if (style.starts_cell && needs_apostrophe(text))
        *next++ = '\'';
    for (size_t i = 0; i < text.size; i++)
        if ((*next++ = text.data[i]) == '"')
            *next++ = '"';
    if (adds_quotes)
        *next++ = '"';
    bytes->size = (size_t)(next - bytes->data);
    return adds_quotes || in_quotes == style.in_quotes;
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
