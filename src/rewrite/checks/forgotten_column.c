/* parent_order_id holds the IDs of other rows, and so does the note "replaces order 70964". The
 * search for leaks does not look for those.
 *
 * A column becomes a suspect by its name, or by a mention in the first rows. After those, only
 * suspects are read, so most files cost nothing more. */
#include "rewrite/checks/checks.h"
#include "rewrite/checks/mentions.h"
#include "rewrite/checks/sample.h"
#include "store/store.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    SUSPECTS_MAX = 32,
    FOUND_MIN = 3,
    LOOKUPS_MAX = 10 /* for a chunk */
};

/* A column that may keep IDs of the same kind as an ID column. */
struct suspect {
    size_t column, id_index;
    const struct kind *kind;
    bool is_text;      /* they stand within its cells; else it is named like that column */
    bool is_parent;    /* by its name, of this system: not erp_order_id */
    bool may_be_count; /* as are new_customer and sort_order, beside customer and order */
};

struct tally {
    uint64_t values, found; /* different ones, and those of them that are IDs of the file too */
    uint64_t line;          /* where the first was found */
};

struct state {
    bool in_first_rows;
    struct suspect suspects[SUSPECTS_MAX];
    size_t count;
    struct tally tallies[SUSPECTS_MAX];
    struct sample places; /* for each kind and value, a bit for each place where it has been */
};

/* The other places are the suspects' numbers. */
enum {
    AMONG_IDS = SUSPECTS_MAX
};

struct sighting {
    uint64_t hash;
    uint32_t row, place;
};

typedef VECTOR(struct sighting) notes;

/* One chunk, row by row. */
struct search {
    struct inquiry *inquiry;
    const struct exhibit *exhibit;
    struct cursor cursor;
    const struct span *spans, *spans_end; /* of the row */
    size_t lookups;
};

/* ---- Suspects ---- */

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
            if (subject->plan->roles[column] != COLUMN_COPIED || id->pattern ||
                !is_named_like(name, letters.text, id->kind))
                continue;
            bool is_parent = names_a_parent(name);
            state->suspects[state->count++] = (struct suspect){
                column, i, id->kind, .is_parent = is_parent, .may_be_count = is_noun && !is_parent};
        }
    }
    state->in_first_rows = true;
    return true;
}

static bool is_text_suspect(const struct state *state, size_t column, const struct kind *kind) {
    for (const struct suspect *at = state->suspects; at < state->suspects + state->count; at++)
        if (at->is_text && at->column == column && at->kind == kind)
            return true;
    return false;
}

static void suspect_if_mentions(struct search *search, size_t column) {
    const struct id_columns *ids = search->inquiry->subject->plan->ids;
    struct state *state = search->inquiry->state;
    struct slice cell = cursor_cell(&search->cursor, column);
    for (size_t i = 0; i < ids->count && state->count < SUSPECTS_MAX; i++) {
        const struct kind *kind = ids->items[i].kind;
        if (mention_next(cell, kind, &(size_t){0}).size && !is_text_suspect(state, column, kind))
            state->suspects[state->count++] = (struct suspect){column, i, kind, .is_text = true};
    }
}

static void suspect_texts(struct search *search) {
    const struct subject *subject = search->inquiry->subject;
    for (size_t column = 0; column < subject->layout->header.column_count; column++)
        if (subject->plan->roles[column] == COLUMN_COPIED)
            suspect_if_mentions(search, column);
    for (size_t i = 0; i < subject->id_count; i++)
        if (subject_has_pattern(subject, i))
            suspect_if_mentions(search, subject->layout->wanted.items[i]);
}

static void restart(struct inquiry *inquiry) {
    struct state *state = inquiry->state;
    state->in_first_rows = false;
    memset(state->tallies, 0, sizeof state->tallies);
    sample_free(&state->places);
    state->places = (struct sample){0};
    inquiry->closed = !state->count;
}

static bool raise_about(struct inquiry *inquiry, const struct suspect *suspect, uint64_t line,
                        rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    struct short_text name = column_shown(subject, suspect->column);
    if (!suspect->is_text)
        return inquiry_raise(
            inquiry, error, line,
            "column '%s' is named like '%s' and holds IDs from it, but would stay as it is; "
            "translate it with --id %s=COLUMN, empty it with --drop COLUMN, or accept it with "
            "--keep COLUMN",
            name.text, column_shown(subject, subject->layout->wanted.items[suspect->id_index]).text,
            suspect->kind->name);
    return inquiry_raise(inquiry, error, line,
                         "the text in column '%s' names %s IDs of other rows, which would stay; %s",
                         name.text, suspect->kind->name,
                         subject->plan->roles[suspect->column] == COLUMN_ID
                             ? "widen its --match, which misses them"
                             : "translate them with --id KIND=COLUMN and --match, empty it with "
                               "--drop COLUMN, or accept it with --keep COLUMN");
}

/* ---- Taking notes ---- */

/* Order #1001 is order 1001. */
static uint64_t hash_of(const struct kind *kind, struct slice id) {
    id = slice_from(id, slice_starts_with(id, SLICE("#")));
    return XXH3_64bits_withSeed(id.data, id.size, kind->number);
}

static void note(struct search *search, uint64_t hash, size_t place) {
    vector_push((notes *)search->exhibit->notes,
                {hash, (uint32_t)search->cursor.next - 1, (uint32_t)place});
}

static const struct kind *kind_of(const struct search *search, const struct span *span) {
    return search->inquiry->subject->plan->ids->items[span->id_index].kind;
}

/* In the first rows, any kind may yet get a suspect. */
static bool is_wanted(const struct state *state, const struct kind *kind) {
    bool wanted = state->in_first_rows;
    for (size_t i = 0; i < state->count; i++)
        wanted |= state->suspects[i].kind == kind;
    return wanted;
}

/* `own` gets the hash of each ID column's last ID. */
static void note_ids(struct search *search, uint64_t own[ID_COLUMNS_MAX]) {
    memset(own, 0, search->inquiry->subject->id_count * sizeof *own);
    for (const struct span *span = search->spans; span < search->spans_end; span++) {
        const struct kind *kind = kind_of(search, span);
        if (span->type != SPAN_ID || !is_wanted(search->inquiry->state, kind))
            continue;
        own[span->id_index] = hash_of(kind, batch_id(search->exhibit->batch, span));
        note(search, own[span->id_index], AMONG_IDS);
    }
}

/* In a small nightly file, the parents came on earlier nights. */
static bool raise_if_stored(struct search *search, const struct suspect *suspect, struct slice id,
                            rekey_error *error) {
    struct rekey_store *store = search->inquiry->subject->store;
    if (!store || suspect->kind->scoped || ++search->lookups > LOOKUPS_MAX)
        return true;
    struct mapping mapping = mapping_of(suspect->kind, id);
    return store_find(store, &mapping, 1, error) &&
           (!mapping_settled(&mapping) ||
            raise_about(search->inquiry, suspect, cursor_line(&search->cursor), error));
}

static bool note_cell(struct search *search, const struct suspect *suspect, size_t place,
                      rekey_error *error) {
    struct slice id, cell = cursor_cell(&search->cursor, suspect->column);
    if (!cell_decode(search->exhibit->decoder, cell, &cell, error))
        return false;
    if (id_from_cell(suspect->kind, cell, &id) != ID_GOOD ||
        (suspect->may_be_count && id.size == 1))
        return true;
    note(search, hash_of(suspect->kind, id), place);
    return !suspect->is_parent || raise_if_stored(search, suspect, id, error);
}

static int against_span(const void *offset, const void *item) {
    const struct span *span = item;
    return *(const size_t *)offset < span->start ? -1 : *(const size_t *)offset >= span->end;
}

static bool is_replaced(const struct search *search, const char *byte) {
    size_t offset = (size_t)(byte - search->exhibit->chunk->bytes.data);
    return search->spans != search->spans_end &&
           bsearch(&offset, search->spans, (size_t)(search->spans_end - search->spans),
                   sizeof *search->spans, against_span);
}

/* A row's own IDs are left to the search for leaks, so that one --allow is enough. */
static void note_mentions(struct search *search, const struct suspect *suspect, size_t place,
                          const uint64_t own[ID_COLUMNS_MAX]) {
    struct slice id, mention, cell = cursor_cell(&search->cursor, suspect->column);
    for (size_t offset = 0; (mention = mention_next(cell, suspect->kind, &offset)).size;) {
        if (is_replaced(search, mention.data + mention.size - 1) ||
            id_from_cell(suspect->kind, mention, &id) != ID_GOOD)
            continue;
        uint64_t hash = hash_of(suspect->kind, id);
        bool is_own = false;
        for (size_t i = 0; i < search->inquiry->subject->id_count; i++)
            is_own |= own[i] == hash;
        if (!is_own)
            note(search, hash, place);
    }
}

static bool inspect_row(struct search *search, rekey_error *error) {
    const struct state *state = search->inquiry->state;
    uint64_t own[ID_COLUMNS_MAX];
    if (state->in_first_rows)
        suspect_texts(search);
    note_ids(search, own);
    for (size_t i = 0; i < state->count; i++) {
        if (state->suspects[i].is_text)
            note_mentions(search, &state->suspects[i], i, own);
        else if (!note_cell(search, &state->suspects[i], i, error))
            return false;
    }
    return true;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    struct search search = {inquiry, exhibit, .spans_end = exhibit->batch->spans.items};
    cursor_start(&search.cursor, inquiry->subject->layout, exhibit->chunk, CSV_MAX_COLUMNS);
    while (cursor_next(&search.cursor)) {
        search.spans = search.spans_end;
        while (search.spans_end < batch_spans_end(exhibit->batch) &&
               search.spans_end->start <= search.cursor.row->end)
            search.spans_end++;
        if (search.cursor.kind == ROW_DATA && !inspect_row(&search, error))
            return false;
    }
    return true;
}

/* ---- Weighing them ---- */

static bool has_been(uint64_t places, size_t place) {
    return places >> place & 1;
}

/* Another system's numbers meet ours now and then, so a good share must be found. */
static bool weigh(struct inquiry *inquiry, const struct csv_chunk *chunk, struct sighting sighting,
                  rekey_error *error) {
    struct state *state = inquiry->state;
    uint64_t *places = sample_value(&state->places, sighting.hash);
    if (!places || has_been(*places, sighting.place))
        return true;
    *places |= UINT64_C(1) << sighting.place;
    if (sighting.place != AMONG_IDS)
        state->tallies[sighting.place].values++;
    for (size_t i = 0; has_been(*places, AMONG_IDS) && i < state->count; i++) {
        struct tally *tally = &state->tallies[i];
        if (!has_been(*places, i) || (sighting.place != i && sighting.place != AMONG_IDS))
            continue;
        if (!tally->found++)
            tally->line = csv_row_line(chunk, csv_chunk_rows(chunk) + sighting.row);
        if (tally->found >= FOUND_MIN && 10 * tally->found >= tally->values)
            return raise_about(inquiry, &state->suspects[i], tally->line, error);
    }
    return true;
}

static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct state *state = inquiry->state;
    const notes *sightings = exhibit->notes;
    if (!state->count && (exhibit->chunk->last || exhibit->ends_first_rows))
        return true;
    for (size_t i = 0; i < vector_count(sightings); i++)
        if (!weigh(inquiry, exhibit->chunk, sightings->items[i], error))
            return false;
    for (size_t i = 0; exhibit->chunk->last && i < state->count; i++) {
        struct tally tally = state->tallies[i];
        if (!state->suspects[i].is_text && tally.found && 2 * tally.found >= tally.values)
            return raise_about(inquiry, &state->suspects[i], tally.line, error);
    }
    return sample_check(&state->places, error);
}

static void free_state(void *state) {
    sample_free(&((struct state *)state)->places);
}

const struct check FORGOTTEN_COLUMN_CHECK = {
    .name = "forgotten-column",
    .help = "a column that stays holds the IDs of other rows",
    .needs_plan = true,
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
    .restart = restart,
    .free_state = free_state,
};
