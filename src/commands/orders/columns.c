#include "commands/orders/columns.h"

#include "base/text.h"
#include "base/uuid.h"
#include "commands/orders/entry.h"
#include "commands/orders/layout.h"

/* ---- Names ---- */

/* `used` has each name that is taken, with the last number that was put after it. */
static json_t *free_name(json_t *used, struct slice wanted) {
    json_t *name = json_stringn(wanted.data, wanted.size);
    json_t *number = json_object_getn(used, wanted.data, wanted.size);
    while (name && json_object_get(used, json_string_value(name))) {
        json_integer_set(number, json_integer_value(number) + 1);
        json_decref(name);
        name = json_sprintf("%.*s_%" JSON_INTEGER_FORMAT, SLICE_ARGS(wanted),
                            json_integer_value(number));
    }
    if (name && json_object_set_new(used, json_string_value(name), json_integer(1)) == 0)
        return name;
    json_decref(name);
    return NULL;
}

static bool name_column(struct columns *columns, const struct reader *reader, size_t column,
                        json_t *used, rekey_error *error) {
    struct slice name = header_name(&reader_layout(reader)->header, column);
    if (!text_is_utf8(name) || memchr(name.data, '\0', name.size))
        return FAIL(error,
                    "%s: the name of column %zu, %s, is not UTF-8 text (name the file's encoding, "
                    "as in --encoding windows-1252)",
                    reader_name(reader), column + 1, quoted(name).text);
    if (json_array_append_new(columns->names, free_name(used, name.size ? name : SLICE("column"))))
        return FAIL_MEMORY(error);
    columns->row_overhead += column_name(columns, column).size;
    return true;
}

bool columns_name(struct columns *columns, const struct reader *reader, const char *const *taken,
                  rekey_error *error) {
    /* A map costs 3 bytes, and 1 in its list. Each member costs 1, which its CELL_END stands for.
     */
    *columns = (struct columns){&reader_layout(reader)->header, json_array(), .row_overhead = 4};
    json_t *used = json_object();
    bool ok = true;
    for (; ok && *taken; taken++)
        ok = json_object_set_new(used, *taken, json_integer(1)) == 0 || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < reader_layout(reader)->header.column_count; i++)
        ok = name_column(columns, reader, i, used, error);
    json_decref(used);
    return ok;
}

struct slice column_name(const struct columns *columns, size_t column) {
    const json_t *name = json_array_get(columns->names, column);
    return (struct slice){json_string_value(name), json_string_length(name)};
}

void columns_free(struct columns *columns) {
    json_decref(columns->names);
}

/* ---- Values ---- */

static struct slice take_cell(struct slice *row) {
    struct slice cell = slice_between(row->data, memchr(row->data, *CELL_END, row->size));
    *row = slice_from(*row, cell.size + 1);
    return cell;
}

/* A separator at the end of every line makes a column of nothing. */
static bool is_padding(const struct columns *columns, size_t column, struct slice cell) {
    return !cell.size && !header_name(columns->header, column).size;
}

json_t *columns_fill(const struct columns *columns, struct slice row, json_t *map) {
    for (size_t column = 0; row.size; column++) {
        struct slice cell = take_cell(&row), name = column_name(columns, column);
        if (!is_padding(columns, column, cell) &&
            json_object_setn_new_nocheck(map, name.data, name.size, string_attribute(cell)) != 0) {
            json_decref(map);
            return NULL;
        }
    }
    return map;
}

/* ---- Comparing ---- */

/* Gives any line end as a line feed. */
static char take_character(struct slice *text) {
    char first = text->data[0];
    *text = slice_from(*text, slice_starts_with(*text, SLICE("\r\n")) ? 2 : 1);
    return (char)(first == '\r' ? '\n' : first);
}

/* The stored time may come from a file that was loaded with no --time-format. */
static bool times_match(const struct time_rules *rules, struct slice cell, struct slice stored) {
    struct time_rules iso_8601 = *rules;
    iso_8601.formats.count = 0;
    int64_t moment, stored_moment;
    return time_from_text(rules, cell, &moment) <= TIME_REPEATED &&
           (time_from_text(rules, stored, &stored_moment) <= TIME_REPEATED ||
            time_from_text(&iso_8601, stored, &stored_moment) <= TIME_REPEATED) &&
           moment == stored_moment;
}

static bool cells_match(const struct columns *columns, size_t column, struct slice a,
                        struct slice b) {
    a = slice_trim(a);
    b = slice_trim(b);
    if (slice_equal(a, b))
        return true;
    if (columns->times && column == columns->time_column)
        return times_match(columns->times, a, b);
    struct uuid uuid_a, uuid_b;
    if (uuid_from_text(a, &uuid_a) && uuid_from_text(b, &uuid_b))
        return uuid_equal(&uuid_a, &uuid_b);
    while (a.size && b.size)
        if (take_character(&a) != take_character(&b))
            return false;
    return !a.size && !b.size;
}

static struct slice stored_cell(json_t *stored, struct slice name) {
    if (json_object_get(stored, name.data))
        return attribute_string(stored, name.data);
    const char *key;
    json_t *value;
    json_object_foreach(stored, key, value) {
        if (names_are_alike(slice_of(key), name))
            return attribute_string(stored, key);
    }
    return (struct slice){0};
}

bool columns_match(const struct columns *columns, struct slice row, json_t *stored, size_t others,
                   struct buffer *difference) {
    size_t compared = 0;
    for (size_t column = 0; row.size; column++) {
        struct slice cell = take_cell(&row), name = column_name(columns, column);
        if (is_padding(columns, column, cell))
            continue;
        struct slice old = stored_cell(stored, name);
        if (!old.data || !cells_match(columns, column, cell, old)) {
            buffer_printf(difference, "with %s in %s, not %s",
                          old.data ? quoted(old).text : "no text", quoted(name).text,
                          quoted(cell).text);
            return false;
        }
        compared++;
    }
    if (compared + others == json_object_size(stored))
        return true;
    buffer_printf(difference, "with other columns");
    return false;
}
