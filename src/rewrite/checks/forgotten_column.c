/* parent_order_id holds the IDs of other rows, which the search for leaks does not look for. */
#include "rewrite/checks/checks.h"
#include "rewrite/checks/sample.h"
#include "store/store.h"

#include <xxhash.h>

enum {
    SUSPECTS_MAX = 16,
    FOUND_MIN = 3,
    LOOKUPS_MAX = 10 /* for a chunk */
};

/* A column that is copied, though it is named like an ID column. */
struct suspect {
    size_t column, id_index;
    bool is_parent;         /* by its name, of this system: not erp_order_id */
    bool may_be_count;      /* as are new_customer and sort_order, beside customer and order */
    uint64_t values, found; /* different ones, and those of them that are in the ID column too */
    uint64_t line;          /* where the first was found */
};

struct state {
    struct suspect suspects[SUSPECTS_MAX];
    size_t count;
    struct sample places; /* for each suspect and value, the places where it has been */
};

enum place {
    IN_ID_COLUMN = 1,
    IN_SUSPECT = 2
};

struct sighting {
    uint64_t hash;
    uint32_t row;
    uint8_t suspect, place;
};

typedef VECTOR(struct sighting) notes;

/* With no regard to where words end, since capitals may hide that. */
static struct short_text letters_of(struct slice name) {
    struct short_text letters = name_words(name);
    char *next = letters.text;
    for (const char *at = letters.text; (*next = *at); at++)
        next += *at != '_';
    return letters;
}

/* Most columns end in a name such as id, so then the kind's name or "parent" must stand before it.
 */
static bool is_named_like(struct slice column_name, const char *id_letters,
                          const struct kind *kind) {
    struct short_text letters = letters_of(column_name),
                      kind_letters = letters_of(slice_of(kind->name));
    struct slice head = slice_of(letters.text), ending = slice_of(id_letters);
    if (!ending.size || !slice_ends_with(head, ending))
        return false;
    head.size -= ending.size;
    bool is_general = ending.size <= 3 || slice_equal(ending, SLICE("number")) ||
                      slice_equal(ending, SLICE("code")) || slice_equal(ending, SLICE("name"));
    return !is_general || slice_ends_with(head, slice_of(kind_letters.text)) ||
           slice_equal(head, SLICE("parent"));
}

static bool names_a_parent(struct slice column_name) {
    struct short_text letters = letters_of(column_name);
    return slice_starts_with(slice_of(letters.text), SLICE("parent")) ||
           slice_starts_with(slice_of(letters.text), SLICE("previous"));
}

static bool start(struct inquiry *inquiry, rekey_error *error) {
    (void)error;
    const struct subject *subject = inquiry->subject;
    const struct csv_header *header = &subject->layout->header;
    struct state *state = inquiry->state;
    for (size_t i = 0; header->line && i < subject->id_count; i++) {
        const struct id_column *id = &subject->plan->ids->items[i];
        struct short_text letters =
            letters_of(header_name(header, subject->layout->wanted.items[i]));
        bool is_noun = strcmp(letters.text, letters_of(slice_of(id->kind->name)).text) == 0;
        for (size_t column = 0; column < header->column_count && state->count < SUSPECTS_MAX;
             column++) {
            struct slice name = header_name(header, column);
            if (subject->plan->roles[column] == COLUMN_COPIED && !id->pattern &&
                is_named_like(name, letters.text, id->kind))
                state->suspects[state->count++] =
                    (struct suspect){column, i, names_a_parent(name),
                                     .may_be_count = is_noun && !names_a_parent(name)};
        }
    }
    inquiry->closed = !state->count;
    return true;
}

static bool raise_about(struct inquiry *inquiry, const struct suspect *suspect, uint64_t line,
                        rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    return inquiry_raise(
        inquiry, error, line,
        "column '%s' is named like '%s' and holds IDs from it, but would stay as "
        "it is; translate it with --id %s=COLUMN, empty it with --drop COLUMN, or "
        "accept it with --keep COLUMN",
        column_shown(subject, suspect->column).text,
        column_shown(subject, subject->layout->wanted.items[suspect->id_index]).text,
        subject_kind(subject, suspect->id_index)->name);
}

/* In a small nightly file, the parents came on earlier nights. */
static bool check_unknown(struct inquiry *inquiry, const struct suspect *suspect,
                          struct mapping mapping, uint64_t line, rekey_error *error) {
    return store_find(inquiry->subject->store, &mapping, 1, error) &&
           (!mapping_settled(&mapping) || raise_about(inquiry, suspect, line, error));
}

static bool note(struct inquiry *inquiry, const struct exhibit *exhibit,
                 const struct cursor *cursor, uint8_t number, enum place place, size_t *lookups,
                 rekey_error *error) {
    const struct suspect *suspect = &((const struct state *)inquiry->state)->suspects[number];
    const struct kind *kind = subject_kind(inquiry->subject, suspect->id_index);
    struct slice id, cell = place == IN_SUSPECT ? cursor_cell(cursor, suspect->column)
                                                : cursor_wanted_cell(cursor, suspect->id_index);
    if (!cell_decode(exhibit->decoder, cell, &cell, error))
        return false;
    if (id_from_cell(kind, cell, &id) != ID_GOOD || (suspect->may_be_count && id.size == 1))
        return true;
    vector_push((notes *)exhibit->notes, {XXH3_64bits_withSeed(id.data, id.size, number),
                                          (uint32_t)cursor->next - 1, number, (uint8_t)place});
    bool asks = place == IN_SUSPECT && suspect->is_parent && inquiry->subject->store &&
                !kind->scoped && ++*lookups <= LOOKUPS_MAX;
    return !asks ||
           check_unknown(inquiry, suspect, mapping_of(kind, id), cursor_line(cursor), error);
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct state *state = inquiry->state;
    struct cursor cursor;
    size_t lookups = 0;
    cursor_start(&cursor, inquiry->subject->layout, exhibit->chunk, CSV_MAX_COLUMNS);
    while (cursor_next(&cursor))
        for (uint8_t i = 0; cursor.kind == ROW_DATA && i < state->count; i++)
            if (!note(inquiry, exhibit, &cursor, i, IN_ID_COLUMN, &lookups, error) ||
                !note(inquiry, exhibit, &cursor, i, IN_SUSPECT, &lookups, error))
                return false;
    return true;
}

/* Another system's numbers meet ours now and then, so a good share must be found. */
static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    struct state *state = inquiry->state;
    const notes *sightings = exhibit->notes;
    for (size_t i = 0; i < vector_count(sightings); i++) {
        struct sighting sighting = sightings->items[i];
        struct suspect *suspect = &state->suspects[sighting.suspect];
        uint64_t *places = sample_value(&state->places, sighting.hash);
        if (!places || *places & sighting.place)
            continue;
        suspect->values += sighting.place == IN_SUSPECT;
        if ((*places |= sighting.place) == (IN_ID_COLUMN | IN_SUSPECT) && !suspect->found++)
            suspect->line =
                csv_row_line(exhibit->chunk, csv_chunk_rows(exhibit->chunk) + sighting.row);
        if (suspect->found >= FOUND_MIN && 10 * suspect->found >= suspect->values)
            return raise_about(inquiry, suspect, suspect->line, error);
    }
    for (size_t i = 0; exhibit->chunk->last && i < state->count; i++)
        if (state->suspects[i].found && 2 * state->suspects[i].found >= state->suspects[i].values)
            return raise_about(inquiry, &state->suspects[i], state->suspects[i].line, error);
    return sample_check(&state->places, error);
}

static void free_state(void *state) {
    sample_free(&((struct state *)state)->places);
}

const struct check FORGOTTEN_COLUMN_CHECK = {
    .name = "forgotten-column",
    .help = "a column that stays is named like an ID column, and holds its IDs",
    .needs_plan = true,
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
    .free_state = free_state,
};
