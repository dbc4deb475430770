#include "commands/orders/columns.h"

#include "base/text.h"
#include "base/uuid.h"
#include "commands/orders/entry.h"
#include "commands/orders/json_text.h"
#include "ids/rules.h"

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
    json_t *chosen = free_name(used, name.size ? name : SLICE("column"));
    if (!chosen)
        return FAIL_MEMORY(error);
    struct column named = {arena_copy(&columns->text, slice_of(json_string_value(chosen))),
                           .unnamed = !name.size};
    json_decref(chosen);
    struct buffer opening = {0};
    buffer_append_slice(&opening, SLICE("\""));
    write_escaped(&opening, named.name);
    named.opening = arena_join(&columns->text, buffer_slice(&opening), SLICE("\":{\"S\":\""));
    bool ok = buffer_check(&opening, error);
    buffer_free(&opening);
    vector_push(&columns->all, named);
    columns->row_overhead += named.name.size;
    return ok && vector_check(&columns->all, error) && arena_check(&columns->text, error);
}

bool columns_name(struct columns *columns, const struct reader *reader, const char *const *taken,
                  rekey_error *error) {
    /* A map costs 3 bytes, and 1 in its list. Each member costs 1, which its CELL_END stands for.
     */
    columns->row_overhead = 4;
    json_t *used = json_object();
    bool ok = true;
    for (; ok && *taken; taken++)
        ok = json_object_set_new(used, *taken, json_integer(1)) == 0 || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < reader_layout(reader)->header.column_count; i++)
        ok = name_column(columns, reader, i, used, error);
    json_decref(used);
    return ok;
}

void columns_add_time(struct columns *columns, size_t column, const struct time_rules *rules) {
    columns->times = rules;
    columns->time_columns[columns->time_count++] = column;
    columns->all.items[column].is_time = true;
}

bool columns_equal(const struct columns *a, const struct columns *b) {
    bool equal = vector_count(&a->all) == vector_count(&b->all) &&
                 memcmp(a->time_columns, b->time_columns, sizeof a->time_columns) == 0;
    for (size_t i = 0; equal && i < vector_count(&a->all); i++)
        equal = slice_equal(column_name(a, i), column_name(b, i)) &&
                a->all.items[i].unnamed == b->all.items[i].unnamed;
    return equal;
}

void columns_free(struct columns *columns) {
    vector_free(&columns->all);
    arena_free(&columns->text);
}

/* ---- Values ---- */

/* A separator at the end of every line makes a column of nothing. */
static bool is_padding(const struct columns *columns, size_t column, struct slice cell) {
    return !cell.size && columns->all.items[column].unnamed;
}

void joined_time_add(struct joined_time *time, struct slice cell) {
    cell = slice_trim(cell);
    if (is_missing_word(cell))
        return;
    if (time->size && time->size < sizeof time->text)
        time->text[time->size++] = ' ';
    cell = slice_head(cell, sizeof time->text - time->size);
    memcpy(time->text + time->size, cell.data, cell.size);
    time->size += cell.size;
}

void columns_write(const struct columns *columns, struct slice cells, struct buffer *body) {
    size_t start = body->size;
    for (size_t column = 0; cells.size; column++) {
        struct slice cell = packed_cell_take(&cells);
        if (is_padding(columns, column, cell))
            continue;
        if (body->size > start)
            buffer_append_slice(body, SLICE(","));
        buffer_append_slice(body, columns->all.items[column].opening);
        write_escaped(body, cell);
        buffer_append_slice(body, SLICE("\"}"));
    }
}

/* ---- Comparing ---- */

/* Gives any line end as a line feed. */
static char take_character(struct slice *text) {
    char first = text->data[0];
    *text = slice_from(*text, slice_starts_with(*text, SLICE("\r\n")) ? 2 : 1);
    return (char)(first == '\r' ? '\n' : first);
}

static bool cells_match(struct slice a, struct slice b) {
    a = slice_trim(a);
    b = slice_trim(b);
    if (slice_equal(a, b))
        return true;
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

static struct slice cell_at(struct slice cells, size_t column) {
    while (column--)
        packed_cell_take(&cells);
    return packed_cell_take(&cells);
}

/* The stored time may come from a file that was loaded with no --time-format. */
static bool times_match(const struct columns *columns, struct slice cells, json_t *stored) {
    struct joined_time new = {0}, old = {0};
    for (size_t i = 0; i < columns->time_count; i++) {
        struct slice cell = stored_cell(stored, column_name(columns, columns->time_columns[i]));
        joined_time_add(&old, cell.data ? cell : SLICE(""));
        joined_time_add(&new, cell_at(cells, columns->time_columns[i]));
    }
    struct time_rules iso_8601 = *columns->times;
    iso_8601.formats.count = 0;
    struct slice old_text = {old.text, old.size};
    int64_t moment, old_moment;
    return time_from_text(columns->times, (struct slice){new.text, new.size}, &moment) <=
               TIME_REPEATED &&
           (time_from_text(columns->times, old_text, &old_moment) <= TIME_REPEATED ||
            time_from_text(&iso_8601, old_text, &old_moment) <= TIME_REPEATED) &&
           moment == old_moment;
}

bool columns_match(const struct columns *columns, struct slice cells, json_t *stored, size_t others,
                   struct buffer *difference) {
    size_t compared = 0;
    struct slice rest = cells;
    for (size_t column = 0; rest.size; column++) {
        struct slice cell = packed_cell_take(&rest), name = column_name(columns, column);
        if (is_padding(columns, column, cell))
            continue;
        struct slice old = stored_cell(stored, name);
        if (!old.data || !(cells_match(cell, old) || (columns->all.items[column].is_time &&
                                                      times_match(columns, cells, stored)))) {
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
