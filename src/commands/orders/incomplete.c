#include "commands/orders/incomplete.h"

#include "commands/orders/cell_guesses.h"
#include "commands/orders/layout.h"
#include "ids/scope.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    LOOKUPS_AT_ONCE = 4096,
    SCOPES_MAX = 8 /* if a row could have more, it could have any */
};

struct note_reading {
    struct incomplete_orders *found;
    const struct incomplete_search *search;
    struct rekey_store *store;

    /* The note. */
    size_t order_column, scope_column;
    const struct id_column *id; /* NULL if the order's column was only copied */
    VECTOR(struct mapping) keys;
    VECTOR(struct incomplete_order) keyed; /* one for each of the keys */
    VECTOR(struct incomplete_order)
    unscoped; /* with the hash of a legacy ID that lacks its scope */
    struct arena text;

    /* The row. */
    struct incomplete_order order;
    struct buffer row;
    struct cell_guesses guesses;
    struct slice scopes[SCOPES_MAX];
    size_t scope_count;
    struct pattern_search matches;
};

static uint64_t hash_of(struct slice id) {
    return XXH3_64bits(id.data, id.size);
}

static int by_hash(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

static const struct incomplete_order *
search_for(struct slice id, const struct incomplete_order *sorted, size_t count) {
    return count ? bsearch(&(uint64_t){hash_of(id)}, sorted, count, sizeof *sorted, by_hash) : NULL;
}

static void add_order(struct incomplete_orders *found, struct incomplete_order order,
                      struct slice id) {
    order.hash = hash_of(id);
    vector_push(&found->orders, order);
}

/* ---- From keys to UUIDs ---- */

static bool look_up_keys(struct note_reading *self, rekey_error *error) {
    size_t count = vector_count(&self->keys);
    if (!vector_check(&self->keys, error) || !vector_check(&self->keyed, error) ||
        !arena_check(&self->text, error) ||
        (count && !store_find(self->store, self->keys.items, count, error)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (mapping_settled(&self->keys.items[i]))
            add_order(self->found, self->keyed.items[i],
                      slice_of(uuid_text(&self->keys.items[i].uuid).text));
    vector_clear(&self->keys);
    vector_clear(&self->keyed);
    arena_free(&self->text);
    return true;
}

static bool see_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    (void)error;
    struct note_reading *self = context;
    if (mapping->kind != self->id->kind->number)
        return true;
    struct slice id = mapping_id(mapping);
    scope_take(&id);
    const struct incomplete_order *order =
        search_for(id, self->unscoped.items, vector_count(&self->unscoped));
    if (order)
        add_order(self->found, *order, slice_of(uuid_text(&mapping->uuid).text));
    return true;
}

static bool pass_over_fault(void *context, const char *problem, rekey_error *error) {
    (void)context, (void)problem, (void)error;
    return true;
}

/* Only a scan can tell in which scopes an ID is known. */
static bool look_up_unscoped(struct note_reading *self, rekey_error *error) {
    size_t count = vector_count(&self->unscoped);
    if (!count)
        return vector_check(&self->unscoped, error);
    qsort(self->unscoped.items, count, sizeof *self->unscoped.items, by_hash);
    return vector_check(&self->unscoped, error) &&
           store_scan(self->store, &(struct store_visitor){see_mapping, pass_over_fault, self},
                      error);
}

/* ---- From rows to keys ---- */

static void add_key(struct note_reading *self, struct slice key) {
    vector_push(&self->keys, mapping_of(self->id->kind, key));
    vector_push(&self->keyed, self->order);
}

static void add_legacy_id(struct note_reading *self, struct slice text) {
    struct slice id, key;
    if (id_from_cell(self->id->kind, text, &id) != ID_GOOD)
        return;
    if (!self->id->kind->scoped)
        add_key(self, arena_copy(&self->text, id));
    else if (!self->scope_count || self->scope_count > SCOPES_MAX)
        vector_push(&self->unscoped, {hash_of(id), self->order.line, self->order.note, false});
    else
        for (size_t i = 0; i < self->scope_count; i++)
            if (scope_join(self->scopes[i], id, &self->text, &key) == ID_GOOD)
                add_key(self, key);
}

static bool add_cell(struct note_reading *self, struct slice cell, rekey_error *error) {
    rekey_uuid room;
    if (!self->id) {
        add_order(self->found, self->order, id_in_key(slice_trim(cell), &room));
        return true;
    }
    if (!self->id->pattern) {
        add_legacy_id(self, cell);
        return true;
    }
    self->matches.text = cell;
    self->matches.offset = 0;
    for (struct slice match; pattern_next(self->id->pattern, &self->matches, &match, error);) {
        if (!match.data)
            return true;
        add_legacy_id(self, match);
    }
    return false;
}

static void find_scopes(struct note_reading *self) {
    self->scopes[0] = self->id->fixed_scope;
    self->scope_count = self->id->fixed_scope.size > 0;
    for (size_t i = 0; self->id->scope_column && i < vector_count(&self->guesses.all); i++) {
        const struct cell_guess *guess = &self->guesses.all.items[i];
        struct slice scope;
        if (cell_may_be_in(guess, self->scope_column) &&
            scope_from_cell(self->id->kind, guess->text, &scope) == ID_GOOD &&
            self->scope_count++ < SCOPES_MAX)
            self->scopes[self->scope_count - 1] = scope;
    }
}

static bool take_row(struct note_reading *self, const struct set_aside_note *note,
                     rekey_error *error) {
    struct row_shape shape = {note->delimiter, note->quoting, json_array_size(note->column_names)};
    if (!cell_guesses_make(&self->guesses, buffer_slice(&self->row), shape, error))
        return false;
    self->order.certain = self->guesses.certain;
    if (self->id)
        find_scopes(self);
    for (size_t i = 0; i < vector_count(&self->guesses.all); i++) {
        const struct cell_guess *guess = &self->guesses.all.items[i];
        if (cell_may_be_in(guess, self->order_column) && !add_cell(self, guess->text, error))
            return false;
    }
    return stop_check(self->search->runtime->stop, error) &&
           (vector_count(&self->keys) < LOOKUPS_AT_ONCE || look_up_keys(self, error));
}

/* ---- Notes ---- */

/* Most notes name the same store, which then stays open. */
static bool open_store(struct note_reading *self, const struct set_aside_note *note,
                       rekey_error *error) {
    if (self->store &&
        strcmp(store_settings(self->store)->identity, note->store.expect_identity) == 0)
        return true;
    store_close(self->store);
    self->store = NULL;
    struct store_options options = {*self->search->runtime,
                                    .expect_identity = note->store.expect_identity};
    if (store_open(note->store.location, STORE_EXISTING, NULL, &options, &self->store, error))
        return true;
    error_prefix(error,
                 "translate set rows of %s aside (see %s), and only its store can tell which "
                 "orders they belong to: ",
                 note->input, note->path);
    return false;
}

static bool find_id_column(struct note_reading *self, const struct set_aside_note *note,
                           struct id_columns *ids, rekey_error *error) {
    if (!id_columns_parse(ids, &note->options, error))
        return false;
    self->id = NULL;
    for (const struct id_column *id = ids->items; id < ids->items + ids->count; id++)
        if (set_aside_column(note, id->name) == self->order_column)
            self->id = id;
    if (self->id && self->id->scope_column)
        self->scope_column = set_aside_column(note, self->id->scope_column);
    return !self->id ||
           (open_store(self, note, error) && id_columns_resolve(ids, self->store, error));
}

static bool read_note(void *context, const struct set_aside_note *note, rekey_error *error) {
    struct note_reading *self = context;
    struct incomplete_orders *found = self->found;
    self->order_column = set_aside_column(note, self->search->order_column);
    if (self->order_column == NO_COLUMN || !self->search->applies(self->search->context, note))
        return true;
    self->order.note = (uint32_t)vector_count(&found->notes);
    vector_push(&found->notes, {arena_copy(&found->text, slice_of(note->path)).data,
                                arena_copy(&found->text, slice_of(note->input)).data});
    vector_clear(&self->unscoped);
    struct id_columns ids = {0};
    bool ok = find_id_column(self, note, &ids, error);
    while (ok && (ok = set_aside_next_row(note, &self->order.line, &self->row, error)) &&
           self->row.size)
        ok = take_row(self, note, error);
    ok = ok && look_up_keys(self, error) && look_up_unscoped(self, error);
    id_columns_free(&ids);
    return ok;
}

bool incomplete_orders_find(struct incomplete_orders *found, const struct incomplete_search *search,
                            rekey_error *error) {
    struct note_reading self = {found, .search = search};
    bool ok = set_aside_visit(search->runtime->work_dir, read_note, &self, error) &&
              vector_check(&found->orders, error) && vector_check(&found->notes, error) &&
              arena_check(&found->text, error);
    if (vector_count(&found->orders))
        qsort(found->orders.items, vector_count(&found->orders), sizeof *found->orders.items,
              by_hash);
    store_close(self.store);
    vector_free(&self.keys);
    vector_free(&self.keyed);
    vector_free(&self.unscoped);
    arena_free(&self.text);
    buffer_free(&self.row);
    cell_guesses_free(&self.guesses);
    pattern_search_free(&self.matches);
    return ok;
}

bool incomplete_orders_explain(const struct incomplete_orders *found, struct slice order,
                               struct buffer *reason) {
    size_t count = vector_count(&found->orders);
    const struct incomplete_order *match = search_for(order, found->orders.items, count);
    /* After --match, the UUID is only a part of the ID. */
    struct slice within = count && !match ? uuid_search(order) : (struct slice){0};
    if (within.data)
        match = search_for(within, found->orders.items, count);
    if (!match)
        return false;
    const struct incomplete_note *note = &found->notes.items[match->note];
    buffer_printf(reason,
                  "translate set aside line %" PRIu64 " of %s, which %s to the order %s (mend that "
                  "row and translate the file again; or, if these inputs have the whole order, "
                  "delete %s)",
                  match->line, escaped(note->input).text, match->certain ? "belongs" : "may belong",
                  quoted(order).text, escaped(note->path).text);
    return true;
}

void incomplete_orders_free(struct incomplete_orders *found) {
    vector_free(&found->orders);
    vector_free(&found->notes);
    arena_free(&found->text);
}
