#include "commands/mappings/lookup.h"

#include "base/text.h"
#include "commands/mappings/lookup_questions.h"
#include "ids/scope.h"
#include "rewrite/reversal.h"
#include "run/problems.h"

#include <unistd.h>

enum {
    SAID_MAX = 5
};

/* In reverse, questions wait in a spool for the scan of the store. */
struct waiting_question {
    struct uuid uuid;
    bool is_uuid;
};

struct lookup {
    struct run *run;
    struct rekey_store *store;
    const struct kind *kind;
    struct output *output;
    struct output_block block;
    struct problems misses;
    uint64_t asked;

    VECTOR(struct mapping) mappings; /* of one batch */
    struct arena keys;

    struct reversal *reversal;
    struct spool waiting;
    uint64_t bad_items;
};

static void add_line(struct lookup *lookup, struct slice answer) {
    buffer_append_slice(&lookup->block.plain, answer);
    buffer_append_slice(&lookup->block.plain, SLICE("\n"));
}

/* ---- From IDs to UUIDs ---- */

static bool answer_ids(void *context, const struct slice *questions, size_t count,
                       rekey_error *error) {
    struct lookup *lookup = context;
    struct slice key;
    vector_clear(&lookup->mappings);
    arena_free(&lookup->keys);
    for (size_t i = 0; i < count; i++)
        if (key_from_text(id_as_stored, lookup->kind, questions[i], &lookup->keys, &key) == ID_GOOD)
            vector_push(&lookup->mappings, mapping_of(lookup->kind, key));
    if (!vector_check(&lookup->mappings, error) || !arena_check(&lookup->keys, error) ||
        !store_find(lookup->store, lookup->mappings.items, vector_count(&lookup->mappings), error))
        return false;

    for (size_t i = 0, next = 0; i < count; i++) {
        enum id_verdict verdict =
            key_from_text(id_as_stored, lookup->kind, questions[i], &lookup->keys, &key);
        const struct mapping *mapping = verdict == ID_GOOD ? &lookup->mappings.items[next++] : NULL;
        bool found = mapping && mapping_settled(mapping);
        add_line(lookup, slice_of(found ? uuid_text(&mapping->uuid).text : ""));
        if (found)
            continue;
        if (mapping)
            buffer_printf(&lookup->misses.line, "the store has no %s %s", lookup->kind->name,
                          quoted(questions[i]).text);
        else if (uuid_from_text(questions[i], &(struct uuid){0}))
            buffer_printf(&lookup->misses.line, "%s is a UUID (for its ID, add --reverse)",
                          quoted(questions[i]).text);
        else
            id_explain(lookup->kind, questions[i], verdict, &lookup->misses.line);
        problems_say(&lookup->misses);
    }
    lookup->asked += count;
    return output_write(lookup->output, &lookup->block, error);
}

/* ---- From UUIDs to IDs ---- */

static bool ask_uuids(void *context, const struct slice *questions, size_t count,
                      rekey_error *error) {
    struct lookup *lookup = context;
    for (size_t i = 0; i < count; i++) {
        struct waiting_question question = {0};
        question.is_uuid = uuid_from_text(slice_trim(questions[i]), &question.uuid);
        if (!question.is_uuid) {
            buffer_printf(&lookup->misses.line, "%s is not a UUID", quoted(questions[i]).text);
            problems_say(&lookup->misses);
        }
        if ((question.is_uuid && !reversal_ask(lookup->reversal, &question.uuid, error)) ||
            !spool_append(&lookup->waiting,
                          (struct slice){(const char *)&question, sizeof question}, error))
            return false;
    }
    lookup->asked += count;
    return true;
}

/* A UUID that serves two IDs gets no answer, since either could be the wrong one. */
static void add_answer(struct lookup *lookup, const struct uuid *uuid,
                       struct reversal_answer answer, bool on_terminal) {
    const struct kind *kind = &store_settings(lookup->store)->kinds[answer.kind];
    if (answer.count == 1 && (!lookup->kind || lookup->kind->number == answer.kind)) {
        /* An ID holds no control characters, but it may hold marks that turn a terminal's text
         * around. */
        char safe[4 * ID_MAX_BYTES + 16];
        if (on_terminal)
            text_escape(answer.id, safe, sizeof safe);
        if (!lookup->kind)
            buffer_printf(&lookup->block.plain, "%s\t", kind->name);
        buffer_append_slice(&lookup->block.plain, on_terminal ? slice_of(safe) : answer.id);
        return;
    }
    if (answer.count > 1)
        buffer_printf(&lookup->misses.line, "%s serves %u IDs; to list them, run: rekey verify",
                      uuid_text(uuid).text, answer.count);
    else if (answer.count)
        buffer_printf(&lookup->misses.line, "%s is of the kind %s", uuid_text(uuid).text,
                      kind->name);
    else
        buffer_printf(&lookup->misses.line, "the store has no %s", uuid_text(uuid).text);
    problems_say(&lookup->misses);
}

static bool print_answers(struct lookup *lookup, rekey_error *error) {
    bool on_terminal = isatty(STDOUT_FILENO), ok = true;
    struct waiting_question questions[4096];
    for (uint64_t done = 0; ok && done < lookup->asked; done += COUNT_OF(questions)) {
        size_t count = size_min(COUNT_OF(questions), lookup->asked - done);
        ok = spool_read(&lookup->waiting, done * sizeof *questions, questions,
                        count * sizeof *questions, error);
        for (size_t i = 0; ok && i < count; i++) {
            struct reversal_answer answer;
            if (questions[i].is_uuid &&
                (ok = reversal_answer(lookup->reversal, &questions[i].uuid, &answer, error)))
                add_answer(lookup, &questions[i].uuid, answer, on_terminal);
            add_line(lookup, SLICE(""));
        }
        ok = ok && output_write(lookup->output, &lookup->block, error);
    }
    return ok;
}

static bool answer_uuids(struct lookup *lookup, struct words questions, rekey_error *error) {
    return reversal_create(lookup->run->runtime, &lookup->reversal, error) &&
           questions_read(lookup->run, questions, ask_uuids, lookup, error) &&
           reversal_join(lookup->reversal, lookup->store, &lookup->bad_items, error) &&
           print_answers(lookup, error);
}

bool look_up(struct run *run, const struct lookup_request *request, rekey_error *error) {
    struct lookup lookup = {run, .misses = PROBLEMS_INIT(run->runtime, SAID_MAX),
                            .waiting = SPOOL_IN(run->runtime->work_dir)};
    bool ok =
        run_open_store(run, &request->store, &lookup.store, error) &&
        (!request->kind ||
         store_kind(lookup.store, slice_of(request->kind), &lookup.kind, error)) &&
        output_open((struct location){LOCATION_STDOUT, "-"}, (struct output_options){0},
                    run->runtime, &lookup.output, error) &&
        (request->reverse ? answer_uuids(&lookup, request->questions, error)
                          : questions_read(run, request->questions, answer_ids, &lookup, error)) &&
        store_sync(lookup.store, error) && output_publish(lookup.output, error);
    run->findings = lookup.misses.count;
    if (ok && run->findings)
        runtime_say(run->runtime, "%s of %s not found%s", grouped(lookup.misses.count).text,
                    grouped(lookup.asked).text,
                    lookup.bad_items
                        ? "; the store also has items that are no mappings (see: rekey verify)"
                        : "");
    output_close(lookup.output);
    output_block_free(&lookup.block);
    problems_free(&lookup.misses);
    vector_free(&lookup.mappings);
    arena_free(&lookup.keys);
    reversal_free(lookup.reversal);
    spool_free(&lookup.waiting);
    run_close_store(run, lookup.store);
    return ok;
}
