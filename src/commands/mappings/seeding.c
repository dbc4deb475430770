/* The store is read twice, so that the very first item can give the digest of all. A table that
 * gets only some of the lines is then refused by `init`. */
#include "commands/mappings/seeding.h"

#include "commands/mappings/mapping_list.h"
#include "store/seed.h"

#include <stdio.h>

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

static bool check_frozen(const struct seeding *job, const char *location, rekey_error *error) {
    return store_settings(job->store)->frozen ||
           FAIL(error,
                "store %s could still create IDs that the new table would lack; first run: rekey "
                "freeze",
                location);
}

static bool list_parts(struct seeding *job, const char *location, rekey_error *error) {
    struct run *run = job->run;
    uint64_t count = job->expected.count, first = 0;
    job->part_mappings =
        run->destination.file
            ? UINT64_MAX
            : size_min(size_max(count / PARTS_WANTED + 1, PART_MAPPINGS_MIN), PART_MAPPINGS_MAX);
    do {
        struct short_text name;
        snprintf(name.text, sizeof name.text, "part-%05zu.json.zst",
                 vector_count(&run->list.files));
        struct run_file file = {.input.text = location,
                                .input_name = arena_copy(&run->list.text, slice_of(name.text)).data,
                                .options = run->options};
        if (!file_list_add_file(&run->list, file, run->destination, error))
            return false;
        first += job->part_mappings;
    } while (first < count);
    struct path name;
    return path_format(&name, error, "%s.%s",
                       run->destination.file ? run->list.files.items->name : "parts",
                       run->command) &&
           run_begin(run, name.text, error);
}

static bool open_part(struct seeding *job, struct run_file *part, rekey_error *error) {
    job->part = part;
    output_close(job->output);
    job->output = NULL;
    return run_open_output(job->run, part->output, (struct output_options){.mode = 0600},
                           &job->output, error);
}

static bool publish_part(struct seeding *job, rekey_error *error) {
    if (!output_pack_and_write(job->output, &job->block, error) ||
        !output_publish(job->output, error))
        return false;
    job->part->rows.written = job->part->rows.read;
    job->part->outcome = OUTCOME_OK;
    return true;
}

static bool fail_changed(rekey_error *error) {
    return FAIL(error, "the mappings changed while they were read; stop whatever writes them, and "
                       "run this again");
}

static bool write_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct seeding *job = context;
    if (job->written.count == job->expected.count)
        return fail_changed(error);
    if (job->part->rows.read == job->part_mappings &&
        !(publish_part(job, error) && open_part(job, job->part + 1, error)))
        return false;
    seed_append_mapping(&job->block.plain, store_settings(job->store), mapping);
    mapping_digest_add(&job->written, mapping);
    job->part->rows.read++;
    job->exported[mapping->kind]++;
    progress_advance(job->run->runtime->progress, 1);
    return job->block.plain.size < BLOCK_BYTES ||
           output_pack_and_write(job->output, &job->block, error);
}

static bool refuse_fault(void *context, const char *problem, rekey_error *error) {
    (void)context, (void)problem;
    return fail_changed(error);
}

static bool write_parts(struct seeding *job, rekey_error *error) {
    progress_step(job->run->runtime->progress, "writing", job->expected.count);
    return open_part(job, job->run->list.files.items, error) &&
           seed_append_settings(&job->block.plain, store_settings(job->store), job->expected,
                                error) &&
           store_scan(job->store, &(struct store_visitor){write_mapping, refuse_fault, job},
                      error) &&
           (job->written.sum == job->expected.sum || fail_changed(error)) &&
           publish_part(job, error);
}

bool export_seed(struct run *run, const struct store_choice *choice, struct destination destination,
                 rekey_error *error) {
    struct seeding job = {.run = run};
    run->destination = destination;
    bool ok = run_open_store(run, choice, &job.store, error) &&
              check_frozen(&job, choice->location, error) &&
              store_digest(job.store, &job.expected, error);
    /* Also after a failure, since only a run that has begun writes a report. */
    ok = list_parts(&job, choice->location, KEEP_FIRST(ok, error)) && ok &&
         write_parts(&job, error) && run_report_digest(run, job.expected, error) &&
         report_by_kind(run, job.store, "exported", job.exported, error);
    output_block_free(&job.block);
    output_close(job.output);
    run_close_store(run, job.store);
    return ok;
}
