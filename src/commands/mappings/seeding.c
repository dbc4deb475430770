/* The store is read twice, so that the very first item can give the digest of all. A table that
 * gets only some of the lines is then refused by `init`. */
#include "commands/mappings/seeding.h"

#include "store/seed.h"

#define BLOCK_BYTES (512 * KIB)

/* The import takes parts side by side, and does best with some of a like size. */
enum {
    PARTS_WANTED = 64,
    PART_MAPPINGS_MIN = 10000,
    PART_MAPPINGS_MAX = 4000000
};

struct seeding {
    struct run *run;
    struct rekey_store *store;
    struct mapping_digest expected, written;
    uint64_t part_mappings;
    struct run_file *part; /* the one that is open */
    struct output *output;
    struct output_block block;
    uint64_t exported[KINDS_MAX];
};

static bool check_frozen(const struct seeding *seeding, const char *location, rekey_error *error) {
    return store_settings(seeding->store)->frozen ||
           FAIL(error,
                "store %s could still create IDs that the new table would lack; first run: rekey "
                "freeze",
                location);
}

static bool list_parts(struct seeding *seeding, const char *location, rekey_error *error) {
    struct run *run = seeding->run;
    uint64_t count = seeding->expected.count, first = 0;
    seeding->part_mappings =
        run->destination.file
            ? UINT64_MAX
            : size_min(size_max(count / PARTS_WANTED + 1, PART_MAPPINGS_MIN), PART_MAPPINGS_MAX);
    do {
        struct short_text name = phrase("part-%05zu.json.zst", vector_count(&run->list.files));
        struct run_file file = {.input.text = location,
                                .input_name = arena_copy(&run->list.text, slice_of(name.text)).data,
                                .options = run->options};
        if (!file_list_add_file(&run->list, file, run->destination, error))
            return false;
        first += seeding->part_mappings;
    } while (first < count);
    return run_begin_on(run, run->destination.file ? run->list.files.items->name : "parts", error);
}

static bool open_part(struct seeding *seeding, struct run_file *part, rekey_error *error) {
    seeding->part = part;
    output_close(seeding->output);
    seeding->output = NULL;
    return run_open_output(seeding->run, part->output, (struct output_options){.mode = 0600},
                           &seeding->output, error);
}

static bool publish_part(struct seeding *seeding, rekey_error *error) {
    if (!output_write(seeding->output, &seeding->block, error) ||
        !output_publish(seeding->output, error))
        return false;
    seeding->part->rows.written = seeding->part->rows.read;
    seeding->part->outcome = OUTCOME_OK;
    return true;
}

static bool fail_changed(rekey_error *error) {
    return FAIL(error, "the mappings changed while they were read; stop whatever writes them, and "
                       "run this again");
}

static bool write_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct seeding *seeding = context;
    if (seeding->written.count == seeding->expected.count)
        return fail_changed(error);
    if (seeding->part->rows.read == seeding->part_mappings &&
        !(publish_part(seeding, error) && open_part(seeding, seeding->part + 1, error)))
        return false;
    seed_append_mapping(&seeding->block.plain, store_settings(seeding->store), mapping);
    mapping_digest_add(&seeding->written, mapping);
    seeding->part->rows.read++;
    seeding->exported[mapping->kind]++;
    progress_advance(seeding->run->runtime->progress, 1);
    return seeding->block.plain.size < BLOCK_BYTES ||
           output_write(seeding->output, &seeding->block, error);
}

static bool refuse_fault(void *context, const char *problem, rekey_error *error) {
    (void)context, (void)problem;
    return fail_changed(error);
}

static bool write_parts(struct seeding *seeding, rekey_error *error) {
    progress_step(seeding->run->runtime->progress, "writing", seeding->expected.count);
    return open_part(seeding, seeding->run->list.files.items, error) &&
           seed_append_settings(&seeding->block.plain, store_settings(seeding->store),
                                seeding->expected, error) &&
           store_scan(seeding->store, &(struct store_visitor){write_mapping, refuse_fault, seeding},
                      error) &&
           (seeding->written.sum == seeding->expected.sum || fail_changed(error)) &&
           publish_part(seeding, error);
}

bool export_seed(struct run *run, const struct store_choice *choice, struct destination destination,
                 rekey_error *error) {
    struct seeding seeding = {.run = run};
    run->destination = destination;
    bool ok = run_open_store(run, choice, &seeding.store, error) &&
              check_frozen(&seeding, choice->location, error) &&
              store_digest(seeding.store, &seeding.expected, error);
    /* Also after a failure, since only a run that has begun writes a report. */
    ok = list_parts(&seeding, choice->location, KEEP_FIRST(ok, error)) && ok &&
         write_parts(&seeding, error) && run_report_digest(run, seeding.expected, error) &&
         run_report_kinds(run, seeding.store, "exported", seeding.exported, error);
    output_block_free(&seeding.block);
    output_close(seeding.output);
    run_close_store(run, seeding.store);
    return ok;
}
