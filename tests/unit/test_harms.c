/* Whatever happens to a folder's files, a known ID gets its UUID or the call fails. The harms know
 * nothing of the format. REKEY_HARMS says how many to try. */
#include "old_store.h"

#include <dirent.h>

enum {
    COMMITS = 8,
    PER_COMMIT = 100,
    FILES_MAX = 8,
    BLOCK = 4096
};

/* The weakness to plant: this takes the place of libxxhash's, and can be made blind to pages. */
static bool pages_go_unchecked;
uint64_t weakened_checksum(const void *bytes, size_t size) __asm__("XXH3_64bits");
uint64_t weakened_checksum(const void *bytes, size_t size) {
    return pages_go_unchecked && size == BLOCK ? 0 : XXH3_64bits(bytes, size);
}

/* A store's files after each of its commits. */
struct history {
    struct model model;
    size_t file_count;
    struct path paths[FILES_MAX];
    struct buffer contents[COMMITS][FILES_MAX];
};

static void list_files(struct history *history) {
    DIR *folder = opendir("store");
    assert_non_null(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            assert_ok(path_format(&history->paths[history->file_count++], &error, "store/%s",
                                  entry->d_name));
    closedir(folder);
}

static void remove_store(void) {
    nftw("store", remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void record_history(struct history *history, int format, uint64_t *seed) {
    *history = (struct history){.model = model_create(COMMITS * PER_COMMIT, seed)};
    remove_store();
    struct rekey_store *store = format == 1 ? NULL : create_store("store");
    for (size_t commit = 0; commit < COMMITS; commit++) {
        struct mapping *next = history->model.mappings + commit * PER_COMMIT;
        if (store)
            claim_new(store, next, PER_COMMIT);
        else
            claim_in_old_store("store", next, PER_COMMIT);
        if (!commit)
            list_files(history);
        for (size_t file = 0; file < history->file_count; file++)
            read_whole_file(history->paths[file].text, &history->contents[commit][file]);
    }
    store_close(store);
}

static void free_history(struct history *history) {
    for (size_t commit = 0; commit < COMMITS; commit++)
        for (size_t file = 0; file < history->file_count; file++)
            buffer_free(&history->contents[commit][file]);
    model_free(&history->model);
}

enum harm {
    FLIPPED_BIT,
    ZEROS,
    NOISE,
    SWAPPED_BLOCKS,
    LOST_WRITE,
    MISSING_BLOCK,
    CUT,
    OLDER_FILE,
    REMOVED_FILE,
    HARMS_TO_ONE_FILE,
    COPY_DURING_COMMITS = HARMS_TO_ONE_FILE
};

static void harm_bytes(enum harm harm, struct buffer *file, struct slice older, uint64_t *seed) {
    size_t unit = random_below(seed, 4) ? BLOCK : 512, blocks = (file->size + unit - 1) / unit;
    if (!blocks)
        return;
    size_t at = random_below(seed, blocks) * unit, other = random_below(seed, blocks) * unit;
    size_t size =
        size_min(unit << (random_below(seed, 4) ? 0 : random_below(seed, 4)), file->size - at);
    char *block = file->data + at;
    if (!size)
        abort();
    if (harm == FLIPPED_BIT) { /* as often near the start of a block as anywhere in it */
        size_t bit = random_below(seed, 8 * (random_below(seed, 2) ? size : size_min(size, 160)));
        ((uint8_t *)block)[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    for (size_t i = 0; i < size; i++) {
        char byte = block[i];
        if (harm == ZEROS || harm == NOISE)
            block[i] = (char)random_below(seed, harm == ZEROS ? 1 : 256);
        if (harm == LOST_WRITE)
            block[i] = (char)(at + i < older.size ? older.data[at + i] : 0);
        if (harm == SWAPPED_BLOCKS && other + i < file->size) {
            block[i] = file->data[other + i];
            file->data[other + i] = byte;
        }
    }
    if (harm == MISSING_BLOCK) {
        file->size -= size;
        memmove(block, block + size, file->size - at);
    } else if (harm == CUT) {
        file->size = at + (random_below(seed, 2) ? 0 : random_below(seed, size));
    } else if (harm == OLDER_FILE) {
        buffer_clear(file);
        buffer_append_slice(file, older);
    }
}

/* Each block is as it was when the copy got to it. */
static void copy_during_commits(const struct history *history, size_t file, size_t *commit,
                                struct buffer *copy, uint64_t *seed) {
    for (;;) {
        *commit += *commit + 1 < COMMITS && !random_below(seed, 12);
        struct slice now = buffer_slice(&history->contents[*commit][file]);
        if (copy->size >= now.size)
            return;
        buffer_append_slice(copy, slice_head(slice_from(now, copy->size), BLOCK));
    }
}

/* Lays the store out anew, with a harm. Returns how many mappings it must still know. */
static size_t lay_out_harmed(const struct history *history, uint64_t *seed) {
    enum harm harm = (enum harm)random_below(seed, HARMS_TO_ONE_FILE + 1);
    if (!history->file_count)
        abort();
    size_t count = history->file_count, victim = random_below(seed, count);
    for (size_t file = 0; random_below(seed, 4) && file < count; file++)
        if (history->contents[0][file].size > history->contents[0][victim].size)
            victim = file;
    size_t earlier = random_below(seed, 2) ? COMMITS - 2 : random_below(seed, COMMITS - 1);
    size_t copied = earlier;
    remove_store();
    assert_int_equal(mkdir("store", 0700), 0);
    for (size_t i = 0; i < count; i++) {
        size_t file = (victim + i) % count;
        struct buffer bytes = {0};
        if (harm == COPY_DURING_COMMITS)
            copy_during_commits(history, file, &copied, &bytes, seed);
        else
            buffer_append_slice(&bytes, buffer_slice(&history->contents[COMMITS - 1][file]));
        if (file == victim)
            harm_bytes(harm, &bytes, buffer_slice(&history->contents[earlier][file]), seed);
        if (file != victim || harm != REMOVED_FILE)
            write_whole_file(history->paths[file].text, buffer_slice(&bytes));
        buffer_free(&bytes);
    }
    return (harm == COPY_DURING_COMMITS ? earlier + 1 : COMMITS) * PER_COMMIT;
}

enum outcome {
    RIGHT,
    REFUSED,
    WRONG
};

/* Asks as a job would, after a routine `init` or without one. A refusal does not end the asking. */
static enum outcome ask_for(const struct model *model, size_t known, bool init) {
    struct rekey_store *store;
    rekey_error error;
    if (!store_open("store", init ? STORE_CREATE_IF_ABSENT : STORE_EXISTING,
                    init ? &(struct settings_change){0} : NULL, &(struct store_options){0}, &store,
                    &error))
        return strstr(error.message, "is damaged") ? REFUSED : WRONG;
    enum outcome outcome = RIGHT;
    for (size_t i = 0, refusals = 0; i < known && outcome != WRONG && refusals < 20; i++) {
        struct mapping answer = question_for(&model->mappings[i]);
        if (store_claim(store, &answer, 1, &error)) {
            outcome = is_answer_for(&answer, &model->mappings[i]) ? outcome : WRONG;
        } else {
            outcome = strstr(error.message, "is damaged") ? REFUSED : WRONG;
            refusals++;
        }
    }
    store_close(store);
    return outcome;
}

static void try_harms(int format, size_t count, size_t outcomes[WRONG + 1]) {
    uint64_t seed = (uint64_t)format;
    struct history history;
    record_history(&history, format, &seed);
    for (size_t i = 0; i < count; i++) {
        size_t known = lay_out_harmed(&history, &seed);
        outcomes[ask_for(&history.model, known, i % 2)]++;
    }
    free_history(&history);
    print_message("%zu right, %zu refused, %zu wrong\n", outcomes[RIGHT], outcomes[REFUSED],
                  outcomes[WRONG]);
}

static size_t harm_count(void) {
#ifdef __SANITIZE_THREAD__
    return 200; /* they have one thread */
#endif
    const char *wanted = getenv("REKEY_HARMS");
    return wanted ? strtoul(wanted, NULL, 10) : 2000;
}

static void no_harm_gives_a_known_id_another_uuid(void **state) {
    (void)state;
    size_t outcomes[WRONG + 1] = {0};
    try_harms(2, harm_count(), outcomes);
    assert_int_equal(outcomes[WRONG], 0);
    assert_true(outcomes[RIGHT] > harm_count() / 10 && outcomes[REFUSED] > harm_count() / 10);
}

static void no_harm_to_format_1_passes_its_upgrade(void **state) {
    (void)state;
    size_t outcomes[WRONG + 1] = {0};
    try_harms(1, harm_count() / 8, outcomes);
    assert_int_equal(outcomes[WRONG], 0);
    assert_true(outcomes[RIGHT] && outcomes[REFUSED]);
}

static void the_harms_find_a_planted_weakness(void **state) {
    (void)state;
    size_t outcomes[WRONG + 1] = {0};
    pages_go_unchecked = true;
    try_harms(2, 200, outcomes);
    pages_go_unchecked = false;
    assert_true(outcomes[WRONG] > 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_harm_gives_a_known_id_another_uuid),
        cmocka_unit_test(no_harm_to_format_1_passes_its_upgrade),
        cmocka_unit_test(the_harms_find_a_planted_weakness),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
