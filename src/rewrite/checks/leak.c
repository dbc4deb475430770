/* A translation hides nothing if SO71774 stands beside the UUID of order 71774.
 *
 * But numbers also meet by chance: sooner or later a price equals an order number. Chance favours
 * an ID no more than its neighbours, so the times that a column holds those tell how often it
 * should hold the ID itself. A leak is an excess over that which chance would hardly ever give.
 * Each finding counts once, however many rows repeat it. */
#include "rewrite/checks/checks.h"
#include "rewrite/checks/echoes.h"
#include "rewrite/checks/sample.h"

#include <math.h>
#include <stdlib.h>

enum {
    IDS_MIN = 3,
    LONG_ID_SIZE = 5,
    EXCESS_MIN = 4 /* as a factor */
};

#define SURPRISE_MIN 9.5 /* three IDs of three digits, and hardly a neighbour, just pass it */

/* Against one column, for one ID column. */
struct evidence {
    double ids, expected;
    uint64_t rows, first_line, last_line; /* that hold their own ID */
    bool has_short_id, leaks;
};

struct state {
    struct evidence *evidence; /* column after column */
    uint64_t rows_with_id[ID_COLUMNS_MAX];
    struct sample seen[2]; /* apart, so that the many neighbours do not thin out the IDs */
};

static bool start(struct inquiry *inquiry, rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    struct state *state = inquiry->state;
    state->evidence =
        calloc(subject->layout->header.column_count * subject->id_count, sizeof *state->evidence);
    return state->evidence || FAIL_MEMORY(error);
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    (void)inquiry, (void)error;
    echoes_find(exhibit->batch, exhibit->notes);
    return true;
}

/* The surprise is minus the logarithm of Chernoff's bound on a Poisson count. */
static bool is_beyond_chance(double count, double expected) {
    return count >= IDS_MIN && count >= EXCESS_MIN * expected &&
           count * log(count / expected) - count + expected >= SURPRISE_MIN;
}

static void weigh(struct state *state, struct evidence *evidence, struct echo echo, uint64_t line) {
    bool same = echo.likeness == ECHO_SAME;
    if (same && line != evidence->last_line) {
        evidence->first_line = evidence->rows++ ? evidence->first_line : line;
        evidence->last_line = line;
        evidence->has_short_id |= echo.id_size < LONG_ID_SIZE;
    }
    struct sample *sample = &state->seen[same];
    uint64_t *seen = sample_value(sample, echo.hash);
    if (!seen || (*seen)++)
        return;
    /* Near neighbours weigh more, for a second counter that runs close to the first. */
    bool one_in_ten = echo.likeness == ECHO_LAST_DIFFERS || echo_open_size(echo.id_size) == 1;
    double count = (double)(UINT64_C(1) << sample->zero_bits);
    evidence->expected += count * (one_in_ten ? 0.1 : 0.01);
    evidence->ids += same ? count : 0;
    evidence->leaks |= same && is_beyond_chance(evidence->ids, evidence->expected);
}

static bool is_in_every_row(const struct evidence *evidence, uint64_t rows_with_id) {
    return evidence->rows && evidence->rows == rows_with_id &&
           (evidence->ids >= IDS_MIN || !evidence->has_short_id);
}

/* Names every column that leaks. */
static bool conclude(struct inquiry *inquiry, bool is_final, rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    const struct state *state = inquiry->state;
    struct buffer names = {0};
    uint64_t line = UINT64_MAX;
    for (size_t column = 0; column < subject->layout->header.column_count; column++) {
        for (size_t i = 0; i < subject->id_count; i++) {
            const struct evidence *evidence = &state->evidence[column * subject->id_count + i];
            if (!evidence->leaks &&
                !(is_final && is_in_every_row(evidence, state->rows_with_id[i])))
                continue;
            buffer_printf(&names, "%s'%s' (%s)", names.size ? ", " : "",
                          column_shown(subject, column).text,
                          subject->plan->ids->items[i].kind->name);
            line = evidence->first_line < line ? evidence->first_line : line;
            break;
        }
    }
    bool ok =
        line == UINT64_MAX ||
        inquiry_raise(inquiry, error, line,
                      "other columns would give the legacy IDs away; translate each with --id "
                      "KIND=COLUMN (and --match, for IDs within text), empty it with --drop "
                      "COLUMN, or accept it with --keep COLUMN: %s",
                      buffer_string(&names));
    buffer_free(&names);
    return ok;
}

static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    struct state *state = inquiry->state;
    const struct echoes *found = (const void *)((struct buffer *)exhibit->notes)->data;
    size_t id_count = inquiry->subject->id_count;
    bool leaks = false, is_final = exhibit->chunk->last || exhibit->ends_first_rows;
    for (const struct echo *echo = found->items; echo < found->items + found->count; echo++) {
        struct evidence *evidence = &state->evidence[echo->column * id_count + echo->id_index];
        weigh(state, evidence, *echo,
              csv_row_line(exhibit->chunk, csv_chunk_rows(exhibit->chunk) + echo->row));
        leaks |= evidence->leaks;
    }
    for (size_t i = 0; i < id_count; i++)
        state->rows_with_id[i] += found->rows_with_id[i];
    return sample_check(&state->seen[false], error) && sample_check(&state->seen[true], error) &&
           (!(leaks || is_final) || conclude(inquiry, is_final, error));
}

static void free_state(void *space) {
    struct state *state = space;
    free(state->evidence);
    sample_free(&state->seen[false]);
    sample_free(&state->seen[true]);
}

const struct check LEAK_CHECK = {
    .name = "leak",
    .help = "a column that stays holds the row's own legacy ID",
    .needs_plan = true,
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
    .free_state = free_state,
};
