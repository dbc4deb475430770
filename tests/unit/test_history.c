/* The rules of `rekey stress` on histories with known times. */
#include "unit.h"

#include "commands/stress/history.h"

/* UUIDs are told apart by their first byte. */
static struct call claim(double start, double end, uint8_t candidate, uint8_t answer) {
    return (struct call){start,
                         end,
                         .is_claim = true,
                         .state = candidate == answer ? MAPPING_CREATED : MAPPING_FOUND,
                         .candidate = {{candidate}},
                         .answer = {{answer}}};
}

static struct call miss(double start, double end) {
    return (struct call){.start = start, .end = end};
}

#define HISTORY(...)                                \
    ((struct history){(struct call[]){__VA_ARGS__}, \
                      sizeof((struct call[]){__VA_ARGS__}) / sizeof(struct call)})

static void a_lookup_may_miss_only_until_the_first_answer(void **state) {
    (void)state;
    assert_null(history_violation(HISTORY(claim(1, 9, 1, 1), claim(2, 4, 2, 1), miss(3, 8))));
    assert_non_null(history_violation(HISTORY(claim(1, 9, 1, 1), claim(2, 4, 2, 1), miss(5, 6))));
}

static void the_winner_has_begun_by_the_first_answer(void **state) {
    (void)state;
    assert_null(history_violation(HISTORY(claim(1, 3, 1, 2), claim(2, 5, 2, 2))));
    assert_non_null(history_violation(HISTORY(claim(1, 3, 1, 2), claim(4, 5, 2, 2))));
}

static void exactly_one_claim_wins(void **state) {
    (void)state;
    assert_non_null(history_violation(HISTORY(claim(1, 3, 1, 1), claim(2, 5, 1, 1))));
    assert_non_null(history_violation(HISTORY(claim(1, 3, 1, 3), claim(2, 5, 2, 3))));
}

static void only_claims_that_overlap_are_contended(void **state) {
    (void)state;
    struct history late = HISTORY(claim(1, 2, 1, 1), miss(1, 4), claim(3, 9, 2, 1),
                                  claim(4, 5, 3, 1), claim(6, 7, 4, 1), claim(10, 11, 5, 1));
    assert_int_equal(history_contended(late), 3);
    assert_false(history_was_raced(late));
    assert_true(history_was_raced(HISTORY(claim(1, 3, 1, 1), claim(2, 4, 2, 1))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lookup_may_miss_only_until_the_first_answer),
        cmocka_unit_test(the_winner_has_begun_by_the_first_answer),
        cmocka_unit_test(exactly_one_claim_wins),
        cmocka_unit_test(only_claims_that_overlap_are_contended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
