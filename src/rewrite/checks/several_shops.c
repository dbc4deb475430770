/* Shops that each count their orders from 1001 would share a UUID for each number.
 *
 * Each file is held against itself, and then against the others of its run. It has a sample of its
 * own, which their orders cannot thin out. */
#include "rewrite/checks/several_shops.h"

#include "rewrite/checks/checks.h"

#include <xxhash.h>

enum {
    SHOP_COLUMNS_MAX = 4
};

struct state {
    size_t id_index; /* the first of the kind order; a parent order may well be another shop's */
    size_t columns[SHOP_COLUMNS_MAX], column_count;
    uint64_t names[SHOP_COLUMNS_MAX]; /* hashes, by which other files know those columns */
    struct sample shops;              /* of each order, in each of those columns */
};

struct pairing {
    uint64_t order, shop; /* hashes */
    uint32_t row, column;
};

typedef VECTOR(struct pairing) notes;

/* Takes the first of the words that `name` starts with, and any underscore after it. */
static bool take_word(const char **name, const char *const *words) {
    for (; *words; words++) {
        if (slice_starts_with(slice_of(*name), slice_of(*words))) {
            *name += strlen(*words);
            *name += **name == '_';
            return true;
        }
    }
    return false;
}

/* Neither store_credit nor pickup_store, which may differ between the lines of one order. */
static bool names_a_shop(struct slice column_name) {
    struct short_text words = name_words(column_name);
    const char *rest = words.text + 1;
    take_word(&rest, (const char *[]){"web", "online", "source", "origin", "order", "sales", NULL});
    if (!take_word(&rest, (const char *[]){"shop", "store", "site", "tenant", NULL}))
        return false;
    take_word(&rest, (const char *[]){"id", "uuid", "key", "code", "name", "number", "no", "nr",
                                      "domain", "url", NULL});
    return !*rest;
}

static void add_column(struct state *state, size_t column, struct slice name) {
    struct short_text words = name_words(name);
    uint64_t hash = XXH3_64bits(words.text, strlen(words.text));
    for (size_t i = 0; i < state->column_count; i++)
        hash += state->names[i] == hash; /* a second of that name is another column */
    state->names[state->column_count] = hash;
    state->columns[state->column_count++] = column;
}

static bool start(struct inquiry *inquiry, rekey_error *error) {
    (void)error;
    const struct subject *subject = inquiry->subject;
    const struct csv_header *header = &subject->layout->header;
    struct state *state = inquiry->state;
    for (size_t i = 0; i < header->column_count && state->column_count < SHOP_COLUMNS_MAX; i++)
        if (names_a_shop(header_name(header, i)))
            add_column(state, i, header_name(header, i));
    const struct id_column *ids = subject->plan->ids->items, *id = ids;
    while (id < ids + subject->id_count &&
           (strcmp(id->kind->name, "order") != 0 || id->kind->scoped || id->pattern))
        id++;
    state->id_index = (size_t)(id - ids);
    inquiry->closed = !state->column_count || state->id_index == subject->id_count;
    return true;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct state *state = inquiry->state;
    const struct batch *batch = exhibit->batch;
    const struct kind *kind = subject_kind(inquiry->subject, state->id_index);
    const struct csv_row *rows = csv_chunk_rows(exhibit->chunk), *row = rows;
    uint32_t ends[CSV_MAX_COLUMNS];
    for (const struct span *span = batch->spans.items; span < batch_spans_end(batch); span++) {
        if (span->type != SPAN_ID || span->id_index != state->id_index)
            continue;
        while (row->end < span->start)
            row++;
        csv_split(exhibit->chunk, row, ends, state->columns[state->column_count - 1] + 1);
        for (size_t i = 0; i < state->column_count; i++) {
            size_t column = state->columns[i];
            struct slice shop;
            if (!cell_decode(exhibit->decoder, csv_cell(exhibit->chunk, row, ends, column), &shop,
                             error))
                return false;
            enum id_verdict verdict = scope_from_cell(kind, shop, &shop);
            if (verdict != ID_NO_SCOPE)
                vector_push((notes *)exhibit->notes,
                            {XXH3_64bits_withSeed(span->text, span->text_size, state->names[i]),
                             XXH3_64bits(shop.data, shop.size) | 1, (uint32_t)(row - rows),
                             (uint32_t)column});
        }
    }
    return true;
}

/* Adds the pairings to the sample, up to the first that clashes with it, and gives that or NULL. */
static const struct pairing *add_until_clash(struct sample *shops, const notes *pairings) {
    for (size_t i = 0; i < vector_count(pairings); i++) {
        const struct pairing *pairing = &pairings->items[i];
        uint64_t *shop = sample_value(shops, pairing->order);
        if (shop && *shop && *shop != pairing->shop)
            return pairing;
        if (shop)
            *shop = pairing->shop;
    }
    return NULL;
}

static bool raise_about(struct inquiry *inquiry, const struct csv_chunk *chunk,
                        const struct pairing *clash, const char *where, rekey_error *error) {
    return inquiry_raise(inquiry, error, csv_row_line(chunk, csv_chunk_rows(chunk) + clash->row),
                         "this order's ID has stood beside another '%s' %s, and both would get one "
                         "UUID. That is right for one order, as when another store takes its "
                         "return; but if each numbers its own orders, declare a kind for them with "
                         "rekey init --kind NAME:RULE --scoped NAME, and add --scope NAME=COLUMN",
                         column_shown(inquiry->subject, clash->column).text, where);
}

static bool admit_to_run(struct inquiry *inquiry, const struct exhibit *exhibit,
                         rekey_error *error) {
    struct shops_of_run *run = inquiry->subject->shops;
    pthread_mutex_lock(&run->mutex);
    const struct pairing *clash = add_until_clash(&run->shops, exhibit->notes);
    bool ok =
        clash ? raise_about(inquiry, exhibit->chunk, clash, "in another file of this run", error)
              : sample_check(&run->shops, error);
    run->refused_a_file |= clash && !ok;
    pthread_mutex_unlock(&run->mutex);
    return ok;
}

static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    struct state *state = inquiry->state;
    const struct pairing *clash = add_until_clash(&state->shops, exhibit->notes);
    if (clash)
        return raise_about(inquiry, exhibit->chunk, clash, "above", error);
    return sample_check(&state->shops, error) &&
           (!inquiry->subject->shops || admit_to_run(inquiry, exhibit, error));
}

static void free_state(void *state) {
    sample_free(&((struct state *)state)->shops);
}

const struct check SEVERAL_SHOPS_CHECK = {
    .name = "several-shops",
    .help = "one order ID stands beside two shops, stores, sites or tenants",
    .needs_plan = true,
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
    .free_state = free_state,
};
