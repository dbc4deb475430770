#include "csv/header.h"

#include "base/text.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* The next character that counts in a name, in lower case; 0 at the end. */
static ucs4_t next_letter(struct slice *name) {
    while (name->size) {
        ucs4_t character;
        int length = u8_mbtouc(&character, (const uint8_t *)name->data, name->size);
        *name = slice_from(*name, (size_t)length);
        if (character != '_' && character != '-' && character != 0xfeff &&
            !uc_is_property_white_space(character))
            return character ? uc_tolower(character) : 0xfffd;
    }
    return 0;
}

bool names_are_alike(struct slice a, struct slice b) {
    for (bool any = false;; any = true) {
        ucs4_t letter = next_letter(&a);
        if (letter != next_letter(&b))
            return false;
        if (!letter)
            return any;
    }
}

struct slice header_name(const struct csv_header *header, size_t column) {
    const uint32_t *ends = header->name_ends.items;
    return slice_from(slice_head(buffer_slice(&header->name_text), ends[column]),
                      column ? ends[column - 1] : 0);
}

size_t header_matches(const struct csv_header *header, const char *name, size_t columns[2]) {
    size_t count = 0;
    for (int exact = 1; exact >= 0 && !count; exact--)
        for (size_t i = 0; i < header->column_count && count < 2; i++)
            if ((exact ? slice_equal : names_are_alike)(header_name(header, i), slice_of(name)))
                columns[count++] = i;
    return count;
}

void header_list(const struct csv_header *header, struct buffer *text) {
    const size_t room = 1200;
    size_t listed = 0;
    while (listed < header->column_count && text->size < room) {
        buffer_printf(text, "%s%s", listed ? ", " : "", quoted(header_name(header, listed)).text);
        listed++;
    }
    if (listed < header->column_count)
        buffer_printf(text, " and %zu more", header->column_count - listed);
}

bool header_column(const struct csv_header *header, const char *name, size_t *column,
                   rekey_error *error) {
    size_t columns[2] = {0};
    size_t count = header_matches(header, name, columns);
    *column = columns[0];
    if (count == 1)
        return true;
    if (count)
        return FAIL(error,
                    "'%s' matches both column %zu (%s) and column %zu (%s); spell it exactly, or "
                    "rename one of them",
                    name, columns[0] + 1, quoted(header_name(header, columns[0])).text,
                    columns[1] + 1, quoted(header_name(header, columns[1])).text);
    if (!header->line)
        return FAIL(error, "there is no column '%s'; with --no-header they are numbered 1 to %zu",
                    name, header->column_count);
    struct buffer seen = {0};
    header_list(header, &seen);
    error_set(error, REKEY_FAILED, "there is no column '%s'; the columns are %s", name,
              buffer_string(&seen));
    buffer_free(&seen);
    return false;
}

bool row_is_blank(struct slice row, char delimiter) {
    for (size_t i = 0; i < row.size; i++) {
        char c = row.data[i];
        /* Exporters that quote everything write an empty row as "","". A lone "" is a cell. */
        bool empty_quotes = slice_starts_with(slice_from(row, i), SLICE("\"\"")) && row.size > 2 &&
                            (i + 2 == row.size || row.data[i + 2] == delimiter);
        i += empty_quotes;
        if (!empty_quotes && c != delimiter && c != ' ' && c != '\t' && c != '\x1a')
            return false;
    }
    return true;
}

bool row_is_filler(struct slice row, char delimiter) {
    bool has_rule = false;
    for (size_t i = 0; i < row.size; i++) {
        char c = row.data[i];
        if (c == '-' || c == '=' || c == '+')
            has_rule = true;
        else if (c != delimiter && c != ' ' && c != '\t' && c != '"' && c != '\x1a')
            return false;
    }
    return has_rule || row_is_blank(row, delimiter);
}

bool row_ends_in_delimiter(struct slice row, char delimiter) {
    while (delimiter != ' ' && slice_ends_with(row, SLICE(" ")))
        row.size--;
    if (slice_ends_with(row, SLICE("\"\"")))
        row.size -= 2;
    return row.size && row.data[row.size - 1] == delimiter;
}

bool header_end_name(struct csv_header *header, rekey_error *error) {
    vector_push(&header->name_ends, (uint32_t)header->name_text.size);
    return buffer_check(&header->name_text, error) && vector_check(&header->name_ends, error);
}

void header_free(struct csv_header *header) {
    buffer_free(&header->bytes);
    buffer_free(&header->name_text);
    vector_free(&header->name_ends);
    *header = (struct csv_header){0};
}
