/* IDs of every shape, with the UUIDs that a store has shown for them. */
#pragma once

#include "scratch.h"

#include "store/store.h"

enum {
    INTEGERS,
    TEXTS
};

struct model {
    size_t count;
    struct mapping *mappings;
    char *ids;
};

static inline struct rekey_store *create_store(const char *path) {
    const rekey_kind kinds[] = {{"order", REKEY_INTEGER}, {"sku", REKEY_TEXT}};
    struct settings_change change = {.kinds = kinds, .kind_count = COUNT_OF(kinds)};
    struct rekey_store *store;
    assert_ok(store_open(path, STORE_CREATE_IF_ABSENT, &change, &(struct store_options){0}, &store,
                         &error));
    return store;
}

/* Distinct for each `number`. Returns the kind. */
static inline uint16_t spell_id(size_t number, char *id, size_t room) {
    uint64_t seed = number;
    size_t serial = number / 8, noise = random_below(&seed, SIZE_MAX);
    switch (number % 8) {
    case 0:
    case 1:
    case 2:
        return snprintf(id, room, "%zu", serial * 3 + number % 8 + 1), INTEGERS;
    case 3:
        return snprintf(id, room, "%zu%07zu", 100000 + noise % 900000, serial), INTEGERS;
    case 4:
        return snprintf(id, room, "SO%zu", serial), TEXTS;
    case 5:
        return snprintf(id, room, "%s/%zu", noise % 2 ? "de" : "fr", serial), TEXTS;
    case 6:
        return snprintf(id, room, "%016zx", noise), TEXTS;
    default:
        return snprintf(id, room, "%*zux", (int)(noise % 9 ? 0 : noise % ID_MAX_BYTES), serial),
               TEXTS;
    }
}

static inline void shuffle(struct mapping *mappings, size_t count, uint64_t *seed) {
    for (size_t i = count; i > 1; i--) {
        struct mapping *other = &mappings[random_below(seed, i)], last = mappings[i - 1];
        mappings[i - 1] = *other;
        *other = last;
    }
}

/* None is claimed yet. */
static inline struct model model_create(size_t count, uint64_t *seed) {
    struct model model = {count, calloc(count, sizeof *model.mappings),
                          malloc(count * 32 + 4 * ID_MAX_BYTES)};
    assert_true(model.mappings && model.ids);
    char *id = model.ids;
    for (size_t i = 0; i < count; i++) {
        uint16_t kind = spell_id(i, id, ID_MAX_BYTES + 1);
        model.mappings[i] = (struct mapping){id, (uint16_t)strlen(id), .kind = kind};
        id += strlen(id);
    }
    shuffle(model.mappings, count, seed);
    return model;
}

static inline void model_free(struct model *model) {
    free(model->mappings);
    free(model->ids);
}

static inline struct mapping question_for(const struct mapping *known) {
    return (struct mapping){known->id, known->id_size, .kind = known->kind};
}

static inline bool is_answer_for(const struct mapping *answer, const struct mapping *known) {
    return answer->state == MAPPING_FOUND && uuid_equal(&answer->uuid, &known->uuid);
}

/* The store has the first `count`, and none of the others. */
static inline void assert_holds(struct rekey_store *store, const struct model *model,
                                size_t count) {
    struct mapping *answers = calloc(model->count, sizeof *answers);
    assert_non_null(answers);
    for (size_t i = 0; i < model->count; i++)
        answers[i] = question_for(&model->mappings[i]);
    assert_ok(store_find(store, answers, model->count, &error));
    for (size_t i = 0; i < model->count; i++)
        assert_true(i < count ? is_answer_for(&answers[i], &model->mappings[i])
                              : answers[i].state == MAPPING_UNKNOWN);
    free(answers);
}

static inline void claim_new(struct rekey_store *store, struct mapping *mappings, size_t count) {
    assert_ok(store_claim(store, mappings, count, &error) && store_sync(store, &error));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(mappings[i].state, MAPPING_CREATED);
}
