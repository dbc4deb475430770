/* What the permanence of keys rests on, for any cell. */
#include "fuzz.h"

#include "ids/rules.h"

static bool spells(const struct kind *kind, struct slice cell, struct slice expected) {
    struct slice id;
    return id_from_cell(kind, cell, &id) == ID_GOOD && slice_equal(id, expected);
}

static void check_accepted(const struct kind *kind, struct slice cell, struct slice id) {
    REQUIRE(id.size && id.size <= ID_MAX_BYTES && text_is_utf8(id));
    REQUIRE(id.data >= cell.data && id.data + id.size <= cell.data + cell.size);
    /* Else an export could not be imported. */
    REQUIRE(spells(kind, id, id));
    struct slice stored;
    REQUIRE(id_as_stored(kind, id, &stored) == ID_GOOD && slice_equal(stored, id));
    REQUIRE(kind->rule != REKEY_INTEGER || id_doubt(id) == ID_GOOD);
    /* Widening a kind changes no key. */
    struct kind widened = *kind;
    widened.rule = REKEY_MIXED;
    REQUIRE(kind->rule != REKEY_INTEGER || spells(&widened, cell, id));
}

static void check_rejected(const struct kind *kind, struct slice cell, enum id_verdict verdict) {
    struct buffer reason = {0};
    id_explain(kind, cell, verdict, &reason);
    REQUIRE(reason.size && text_is_utf8(buffer_slice(&reason)));
    for (size_t i = 0; i < reason.size; i++)
        REQUIRE((uint8_t)reason.data[i] >= ' ');
    buffer_free(&reason);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct slice cell = {(const char *)data, size}, nulls[] = {SLICE("GUEST"), SLICE("099")};
    for (rekey_rule rule = REKEY_INTEGER; rule <= REKEY_TEXT; rule++) {
        struct kind kind = {"order", rule, .unprefixed = true, nulls, COUNT_OF(nulls), false};
        struct slice id;
        enum id_verdict verdict = id_from_cell(&kind, cell, &id);
        if (verdict == ID_GOOD)
            check_accepted(&kind, cell, id);
        else
            check_rejected(&kind, cell, verdict);
    }
    return 0;
}
