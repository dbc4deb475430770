#include "commands/mappings/lookup.h"

#include "commands/mappings/lookup_questions.h"
#include "commands/mappings/mapping_list.h"
#include "io/output.h"

#include <endian.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    COMPLAINTS_MAX = 5
};

#define FILTER_BITS (8 * MIB)
#define ANSWERS_MEMORY (24 * MIB)
#define BLOCK_BYTES (256 * KIB)

struct lookup {
    struct run *run;
    struct rekey_store *store;
    const struct kind *kind;
    struct output *output;
    struct output_block block;
    struct buffer complaint;
    uint64_t asked, found, complaints;

    struct buffer mappings; /* of one batch */

    /* In reverse. A question is listed as a mapping with no ID, whose line is its number. */
    struct mapping_list list;
    uint8_t *filter;        /* a bit for each UUID asked, which spares sorting most of the store */
    struct sorter *answers; /* each a question's number, big-endian, and then its line */
    uint64_t bad_items;
};

/* Says and clears the complaint. */
static void complain(struct lookup *job) {
    if (++job->complaints <= COMPLAINTS_MAX)
        runtime_say(job->run->runtime, "%s", buffer_string(&job->complaint));
    buffer_clear(&job->complaint);
}

static void add_line(struct lookup *job, struct slice answer) {
    buffer_append_slice(&job->block.plain, answer);
    buffer_append_slice(&job->block.plain, SLICE("\n"));
    job->found += answer.size > 0;
}

/* ---- From IDs to UUIDs ---- */

static bool answer_ids(void *context, const struct slice *questions, size_t count,
                       rekey_error *error) {
    struct lookup *job = context;
    if (!buffer_reserve(&job->mappings, count * sizeof(struct mapping)))
        return FAIL_MEMORY(error);
    struct mapping *mappings = (struct mapping *)job->mappings.data, *next = mappings;
    struct slice id;
    for (size_t i = 0; i < count; i++)
        if (id_as_stored(job->kind, questions[i], &id) == ID_GOOD)
            *next++ = mapping_of(job->kind, id);
    if (!store_find(job->store, mappings, (size_t)(next - mappings), error))
        return false;

    next = mappings;
    for (size_t i = 0; i < count; i++) {
        enum id_verdict verdict = id_as_stored(job->kind, questions[i], &id);
        const struct mapping *mapping = verdict == ID_GOOD ? next++ : NULL;
        bool found = mapping && mapping_settled(mapping);
        add_line(job, slice_of(found ? uuid_text(&mapping->uuid).text : ""));
        if (!mapping) {
            id_explain(job->kind, questions[i], verdict, &job->complaint);
            complain(job);
        }
    }
    job->asked += count;
    return output_pack_and_write(job->output, &job->block, error);
}

/* ---- From UUIDs to IDs ---- */

static size_t filter_bit(const struct uuid *uuid) {
    return XXH3_64bits(uuid, sizeof *uuid) % FILTER_BITS;
}

static bool note_uuids(void *context, const struct slice *questions, size_t count,
                       rekey_error *error) {
    struct lookup *job = context;
    for (size_t i = 0; i < count; i++) {
        struct listed question = {.mapping.id = "", .line = ++job->asked};
        if (!uuid_from_text(slice_trim(questions[i]), &question.mapping.uuid)) {
            buffer_printf(&job->complaint, "%s is not a UUID", quoted(questions[i]).text);
            complain(job);
            continue;
        }
        size_t bit = filter_bit(&question.mapping.uuid);
        job->filter[bit / 8] |= (uint8_t)(1 << bit % 8);
        if (!mapping_list_add(&job->list, &question, error))
            return false;
    }
    return true;
}

static bool note_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct lookup *job = context;
    size_t bit = filter_bit(&mapping->uuid);
    bool wanted =
        (job->filter[bit / 8] >> bit % 8 & 1) && (!job->kind || job->kind->number == mapping->kind);
    return !wanted || mapping_list_add(&job->list, &(struct listed){*mapping, IN_STORE}, error);
}

static bool note_fault(void *context, const char *problem, rekey_error *error) {
    (void)problem;
    (void)error;
    ((struct lookup *)context)->bad_items++;
    return true;
}

static bool add_answer(struct lookup *job, uint64_t number, const struct mapping *mapping,
                       rekey_error *error) {
    char record[sizeof number + KIND_NAME_MAX + 1 + ID_MAX_BYTES];
    char *next = mempcpy(record, &(uint64_t){htobe64(number)}, sizeof number);
    if (!job->kind) {
        next = stpcpy(next, store_settings(job->store)->kinds[mapping->kind].name);
        *next++ = '\t';
    }
    next = mempcpy(next, mapping->id, mapping->id_size);
    return sorter_add(job->answers, slice_between(record, next), error);
}

/* A UUID that serves two IDs gets no answer, since either could be the wrong one. */
static bool match_questions(struct lookup *job, rekey_error *error) {
    struct mapping_list *list = &job->list;
    size_t owners = 0;
    while (mapping_list_next(list, error)) {
        owners = list->starts_group ? 0 : owners;
        if (list->current.line == IN_STORE) {
            owners++;
        } else if (owners > 1) {
            buffer_printf(&job->complaint, "%s serves %zu IDs; to list them, run: rekey verify",
                          uuid_text(&list->current.mapping.uuid).text, owners);
            complain(job);
        } else if (owners && !add_answer(job, list->current.line, &list->first.mapping, error)) {
            return false;
        }
    }
    return list->ended;
}

/* An ID holds no control characters, but it may hold marks that turn a terminal's text around. */
static void add_answer_line(struct lookup *job, struct slice answer, bool on_terminal) {
    char escaped[4 * ID_MAX_BYTES + 16];
    if (on_terminal) {
        const char *tab = memchr(answer.data, '\t', answer.size);
        size_t id_start = tab ? (size_t)(tab + 1 - answer.data) : 0;
        buffer_append_slice(&job->block.plain, slice_head(answer, id_start));
        text_escape(slice_from(answer, id_start), escaped, sizeof escaped);
        answer = slice_of(escaped);
    }
    add_line(job, answer);
}

static bool print_answers(struct lookup *job, rekey_error *error) {
    bool on_terminal = isatty(STDOUT_FILENO);
    struct slice answer;
    bool ok = sorter_next(job->answers, &answer, error);
    for (uint64_t number = 1; ok && number <= job->asked; number++) {
        const uint64_t key = htobe64(number);
        if (slice_starts_with(answer, (struct slice){(const char *)&key, sizeof key})) {
            add_answer_line(job, slice_from(answer, sizeof key), on_terminal);
            ok = sorter_next(job->answers, &answer, error);
        } else {
            add_line(job, SLICE(""));
        }
        ok = ok && (job->block.plain.size < BLOCK_BYTES ||
                    output_pack_and_write(job->output, &job->block, error));
    }
    return ok && output_pack_and_write(job->output, &job->block, error);
}

static bool answer_uuids(struct lookup *job, struct words questions, rekey_error *error) {
    const struct run *run = job->run;
    if (!(job->filter = calloc(FILTER_BITS / 8, 1)))
        return FAIL_MEMORY(error);
    return mapping_list_start(&job->list, BY_UUID, run, error) &&
           sorter_create(run->runtime->work_dir, ANSWERS_MEMORY, run->runtime->stop, &job->answers,
                         error) &&
           questions_read(run, questions, note_uuids, job, error) &&
           store_scan(job->store, &(struct store_visitor){note_mapping, note_fault, job}, error) &&
           match_questions(job, error) && print_answers(job, error);
}

/* ---- The job ---- */

static void tell_misses(struct lookup *job) {
    struct buffer *line = &job->complaint;
    buffer_printf(line, "%s of %s not found", grouped(job->asked - job->found).text,
                  grouped(job->asked).text);
    if (job->bad_items)
        buffer_printf(line, "; the store also has items that are no mappings (see: rekey verify)");
    runtime_say(job->run->runtime, "%s", buffer_string(line));
}

bool lookup(struct run *run, const struct lookup_request *request, rekey_error *error) {
    struct lookup job = {.run = run};
    /* The store shows only what is durable, so no barrier is needed. */
    bool ok =
        store_job_open(run, &request->store, &job.store, error) &&
        (!request->kind || store_kind(job.store, slice_of(request->kind), &job.kind, error)) &&
        output_open("-", 0, (struct barrier){0}, run->runtime->stop, &job.output, error) &&
        (request->reverse ? answer_uuids(&job, request->questions, error)
                          : questions_read(run, request->questions, answer_ids, &job, error)) &&
        output_publish(job.output, error);
    run->findings = job.found < job.asked;
    if (ok && run->findings)
        tell_misses(&job);
    output_close(job.output);
    output_block_free(&job.block);
    buffer_free(&job.complaint);
    buffer_free(&job.mappings);
    mapping_list_free(&job.list);
    free(job.filter);
    sorter_free(job.answers);
    return store_job_close(run, job.store, ok, error);
}
