#include "commands/translate/set_aside.h"

#include "base/json.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define FOLDER "set-aside"
#define PENDING ".new" /* its output may or may not have been published */

uint64_t set_aside_header_digest(const struct csv_header *header) {
    uint64_t sum = 0;
    for (size_t column = 0; column < header->column_count; column++) {
        struct slice name = header_name(header, column);
        char letters[256];
        size_t size = 0;
        for (size_t i = 0; i < name.size && size < sizeof letters; i++)
            if (!strchr(" \t_-", name.data[i]))
                letters[size++] = (char)tolower((unsigned char)name.data[i]);
        sum += size ? XXH3_64bits(letters, size) : 0;
    }
    return sum;
}

/* ---- Writing ---- */

static bool note_path(const struct open_file *open, uint64_t name, const char *ending,
                      struct path *path, rekey_error *error) {
    return path_format(path, error, "%s/" FOLDER "/%016" PRIx64 "%s", open->pool.runtime->work_dir,
                       name, ending);
}

/* All such files have the same target, so none may take the place of another's note. */
static bool is_nameless(const struct run_file *file) {
    return location_is_standard(file->input) && location_is_standard(file->output);
}

/* JSON can hold only UTF-8, and a path or a name may be any bytes: so each byte is a character. */
static json_t *bytes_json(struct slice bytes) {
    struct buffer text = {0};
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        const unsigned char pair[] = {0xc0 | byte >> 6, 0x80 | (byte & 0x3f)};
        buffer_append(&text, byte < 0x80 ? &byte : pair, byte < 0x80 ? 1 : 2);
    }
    json_t *string = text.failed ? NULL : json_string(buffer_string(&text));
    buffer_free(&text);
    return string;
}

static json_t *words_json(struct words words) {
    json_t *list = json_array();
    for (size_t i = 0; i < words.count; i++)
        list = json_with_item(list, bytes_json(slice_of(words.items[i])));
    return list;
}

static bool append(struct set_aside_writer *writer, struct slice bytes, rekey_error *error) {
    writer->digest = XXH3_64bits_withSeed(bytes.data, bytes.size, writer->digest);
    return spool_append(&writer->text, bytes, error);
}

static bool add_head(struct set_aside_writer *writer, rekey_error *error) {
    const struct layout *layout = reader_layout(writer->open->reader);
    const struct csv_header *header = &layout->header;
    const struct column_options *options = writer->rewriting->group->ids.options;
    const char *store = writer->rewriting->store_location, *folder = store_folder(store);
    struct path resolved;
    if (folder && !path_resolve(folder, &resolved, error))
        return false;
    json_t *names = json_array();
    for (size_t column = 0; column < header->column_count; column++)
        names = json_with_item(names, bytes_json(header_name(header, column)));
    json_t *head = json_pack(
        "{so so ss si sb sb sI so so so so so}", "input", bytes_json(slice_of(layout->name)),
        "store", bytes_json(slice_of(folder ? resolved.text : store)), "identity",
        store_settings(writer->rewriting->store)->identity, "delimiter", header->delimiter,
        "no-quotes", layout->quoting.no_quotes, "backslash", layout->quoting.backslash,
        "header_digest", (json_int_t)set_aside_header_digest(header), "columns", names, "id",
        words_json(options->ids), "scope", words_json(options->scopes), "scope-is",
        words_json(options->fixed_scopes), "match", words_json(options->matches));
    struct buffer text = {0};
    bool ok = json_append_text(&text, head, JSON_COMPACT, error) &&
              append(writer, buffer_slice(&text), error) && append(writer, SLICE("\n"), error);
    json_decref(head);
    buffer_free(&text);
    return ok;
}

static bool add_row(void *context, const struct bad_row *row, rekey_error *error) {
    struct set_aside_writer *writer = context;
    char numbers[48];
    snprintf(numbers, sizeof numbers, "%" PRIu64 " %zu\n", row->line, row->bytes.size);
    return (spool_size(&writer->text) || add_head(writer, error)) &&
           append(writer, slice_of(numbers), error) && append(writer, row->bytes, error);
}

void set_aside_watch(struct set_aside_writer *writer, const struct rewriting *rewriting,
                     struct open_file *open) {
    *writer =
        (struct set_aside_writer){rewriting, open, .text = SPOOL_IN(open->pool.runtime->work_dir)};
    open->rejects.observe = add_row;
    open->rejects.observer = writer;
}

bool set_aside_save(struct set_aside_writer *writer, bool ok, rekey_error *error) {
    const struct run_file *file = writer->open->file;
    struct path path;
    if (ok && spool_size(&writer->text))
        ok = (is_nameless(file) ? note_path(writer->open, writer->digest, "", &path, error)
                                : note_path(writer->open, file->target, PENDING, &path, error)) &&
             folder_make(path_folder(path.text).text, 0777, error) &&
             spool_save(&writer->text, path.text, writer->open->pool.runtime->stop, error);
    writer->open->rejects.observe = NULL;
    spool_free(&writer->text);
    return ok;
}

bool set_aside_replace_earlier(void *context, struct open_file *open, rekey_error *error) {
    (void)context;
    struct path pending, final;
    if (!open->output || is_nameless(open->file))
        return true;
    if (!note_path(open, open->file->target, PENDING, &pending, error) ||
        !note_path(open, open->file->target, "", &final, error))
        return false;
    if (!rejects_count(&open->rejects))
        return file_remove(pending.text, error) && file_remove(final.text, error);
    return rename(pending.text, final.text) == 0 ||
           FAIL_ERRNO(error, "cannot write %s", final.text);
}

/* ---- Reading ---- */

static bool fail_as_damaged(const char *path, rekey_error *error) {
    return FAIL(error, "cannot read %s, which lists rows that translate set aside", path);
}

/* Undoes bytes_json(), in place. */
static bool restore_bytes(json_t *value) {
    bool ok = true;
    for (size_t i = 0; i < json_array_size(value); i++)
        ok &= restore_bytes(json_array_get(value, i));
    if (!json_is_string(value))
        return ok;
    struct buffer bytes = {0};
    for (const unsigned char *at = (const unsigned char *)json_string_value(value); *at; at++) {
        unsigned char byte = *at;
        if (byte >= 0x80)
            byte = (unsigned char)(byte << 6 | (*++at & 0x3f));
        buffer_append(&bytes, &byte, 1);
    }
    const char *text = buffer_string(&bytes);
    ok = !bytes.failed && json_string_set_nocheck(value, text) == 0;
    buffer_free(&bytes);
    return ok;
}

static const char *text_at(const json_t *list, size_t index) {
    const char *text = json_string_value(json_array_get(list, index));
    return text ? text : "";
}

static struct words words_from(const json_t *list, const char *room[ID_COLUMNS_MAX]) {
    struct words words = {room, size_min(json_array_size(list), ID_COLUMNS_MAX)};
    for (size_t i = 0; i < words.count; i++)
        room[i] = text_at(list, i);
    return words;
}

size_t set_aside_column(const struct set_aside_note *note, const char *name) {
    size_t alike = NO_COLUMN;
    for (size_t column = 0; column < json_array_size(note->column_names); column++) {
        const char *own = text_at(note->column_names, column);
        if (strcmp(own, name) == 0)
            return column;
        if (names_are_alike(slice_of(own), slice_of(name)))
            alike = column;
    }
    return alike;
}

bool set_aside_next_row(const struct set_aside_note *note, uint64_t *line, struct buffer *row,
                        rekey_error *error) {
    char numbers[48], *rest;
    buffer_clear(row);
    if (!fgets(numbers, sizeof numbers, note->rows))
        return !ferror(note->rows) || fail_as_damaged(note->path, error);
    *line = strtoull(numbers, &rest, 10);
    size_t size = strtoull(rest, NULL, 10);
    char *bytes = size <= 2 * CSV_ROW_MAX_BYTES ? buffer_extend(row, size) : NULL;
    return (bytes && fread(bytes, size, 1, note->rows) == 1) || fail_as_damaged(note->path, error);
}

static json_t *read_head(FILE *file) {
    char *line = NULL;
    ssize_t size = getline(&line, &(size_t){0}, file);
    json_t *head = size > 0 ? json_parse((struct slice){line, (size_t)size}, 0) : NULL, *value;
    free(line);
    bool ok = json_is_object(head);
    const char *key;
    json_object_foreach(head, key, value) ok &= restore_bytes(value);
    if (ok)
        return head;
    json_decref(head);
    return NULL;
}

static bool visit_note(struct path *path, set_aside_visitor *visit, void *context,
                       rekey_error *error) {
    FILE *file = fopen(path->text, "re");
    if (!file && errno == ENOENT && slice_ends_with(slice_of(path->text), SLICE(PENDING))) {
        path->text[strlen(path->text) - strlen(PENDING)] = '\0'; /* it has just been renamed */
        file = fopen(path->text, "re");
    }
    if (!file)
        return errno == ENOENT || FAIL_ERRNO(error, "cannot read %s", path->text);
    json_t *head = read_head(file);
    const char *room[4][ID_COLUMNS_MAX];
    struct set_aside_note note = {
        .path = path->text,
        .target = strtoull(path_name(path->text), NULL, 16),
        .header_digest = (uint64_t)json_integer_value(json_object_get(head, "header_digest")),
        .input = text_in(head, "input"),
        .store = {text_in(head, "store"), .expect_identity = text_in(head, "identity")},
        .delimiter = (char)json_integer_value(json_object_get(head, "delimiter")),
        .quoting = {.no_quotes = json_is_true(json_object_get(head, "no-quotes")),
                    .backslash = json_is_true(json_object_get(head, "backslash"))},
        .column_names = json_object_get(head, "columns"),
        .options = {.ids = words_from(json_object_get(head, "id"), room[0]),
                    .scopes = words_from(json_object_get(head, "scope"), room[1]),
                    .fixed_scopes = words_from(json_object_get(head, "scope-is"), room[2]),
                    .matches = words_from(json_object_get(head, "match"), room[3])},
        .rows = file};
    bool ok = head ? visit(context, &note, error) : fail_as_damaged(path->text, error);
    json_decref(head);
    (void)fclose(file);
    return ok;
}

static int is_no_draft(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

bool set_aside_visit(const char *work_dir, set_aside_visitor *visit, void *context,
                     rekey_error *error) {
    struct path folder, path;
    struct dirent **entries;
    if (!path_format(&folder, error, "%s/" FOLDER, work_dir))
        return false;
    int count = scandir(folder.text, &entries, is_no_draft, alphasort);
    if (count < 0)
        return errno == ENOENT || FAIL_ERRNO(error, "cannot read the folder %s", folder.text);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && path_format(&path, error, "%s/%s", folder.text, entries[i]->d_name) &&
             visit_note(&path, visit, context, error);
        free(entries[i]);
    }
    free(entries);
    return ok;
}
