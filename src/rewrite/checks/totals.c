/* A rule that takes any text would give "Total" a UUID, and publish the sums as an order. */
#include "rewrite/checks/checks.h"

enum {
    ROWS_MAX = 5 /* Net, Tax, Total and the like */
};

/* Of one ID column. */
struct tally {
    uint64_t ids, words; /* a word is an ID with no digit */
    uint64_t last_words; /* those after the last other ID */
    uint64_t word_line;  /* of the last */
};

struct state {
    struct tally tallies[ID_COLUMNS_MAX];
    uint64_t last_line; /* of a row with an ID column */
};

typedef VECTOR(struct tally) notes; /* for each ID column */

static bool start(struct inquiry *inquiry, rekey_error *error) {
    (void)error;
    bool takes_text = false;
    for (size_t i = 0; i < inquiry->subject->id_count; i++)
        takes_text |= inquiry->subject->plan->ids->items[i].kind->rule != REKEY_INTEGER;
    inquiry->closed = !takes_text;
    return true;
}

/* A short hash has no digit now and then, and a database's "(12 rows)" has. */
static bool is_word(struct slice id) {
    if (memchr(id.data, ' ', id.size) && !is_digit(id.data[id.size - 1]) &&
        memmem(id.data, id.size, " row", strlen(" row")))
        return true;
    if (has_digit(id) || id_doubt(id) != ID_GOOD)
        return false;
    size_t hexadecimal = 0;
    for (size_t i = 0; i < id.size; i++)
        hexadecimal += (uint8_t)((id.data[i] | 0x20) - 'a') < 6;
    return id.size < 6 || hexadecimal < id.size;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    (void)error;
    const struct batch *batch = exhibit->batch;
    struct tally tallies[ID_COLUMNS_MAX] = {0};
    for (const struct span *span = batch->spans.items; span < batch_spans_end(batch); span++) {
        if (span->type != SPAN_ID || span->is_part)
            continue;
        struct tally *tally = &tallies[span->id_index];
        tally->ids++;
        bool word = is_word(batch_id(batch, span));
        tally->words += word;
        tally->last_words = word ? tally->last_words + 1 : 0;
        if (word && tally->words <= ROWS_MAX)
            tally->word_line = csv_row_line(exhibit->chunk, batch_row_of(batch, span));
    }
    buffer_append(exhibit->notes, tallies, inquiry->subject->id_count * sizeof *tallies);
    return true;
}

/* Of several, only if there are more other IDs: in a sorted file, words come last too. */
static bool ends_in_words(const struct tally *tally) {
    return tally->words && tally->words <= ROWS_MAX && tally->words == tally->last_words &&
           tally->ids - tally->words >= 2 * tally->words - 1;
}

static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    const struct batch *batch = exhibit->batch;
    struct state *state = inquiry->state;
    const struct span *span = batch_spans_end(batch);
    while (span > batch->spans.items && span[-1].type == SPAN_REMOVED)
        span--;
    if (span > batch->spans.items)
        state->last_line = csv_row_line(exhibit->chunk, batch_row_of(batch, span - 1));

    for (size_t i = 0; i < subject->id_count; i++) {
        struct tally *tally = &state->tallies[i], more = ((notes *)exhibit->notes)->items[i];
        *tally =
            (struct tally){tally->ids + more.ids, tally->words + more.words,
                           more.last_words + (more.last_words == more.ids ? tally->last_words : 0),
                           more.words ? more.word_line : tally->word_line};
        if (exhibit->chunk->last && ends_in_words(tally) && tally->word_line == state->last_line)
            return inquiry_raise(
                inquiry, error, state->last_line,
                "this last row looks like one of totals: in column '%s', only the end "
                "of the file has words; leave the footer out with --skip-footer N",
                column_shown(subject, subject->layout->wanted.items[i]).text);
    }
    return true;
}

const struct check TOTALS_CHECK = {
    .name = "totals",
    .help = "the IDs of the last rows have no digit, and all others have",
    .needs_plan = true,
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
};
