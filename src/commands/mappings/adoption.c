/* The files and the store are sorted together, once by UUID and once by ID, so that any two
 * mappings that contradict each other meet. The new ones are claimed from that sorted copy: what is
 * written is what was checked, and the files are read once. */
#include "commands/mappings/adoption.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CLAIMS_AT_ONCE = 8192,
    LINE_BITS = 40 /* above them, a listed mapping's line has the number of its file */
};

bool adoption_start(struct adoption *adoption, struct findings *findings, struct rekey_store *store,
                    rekey_error *error) {
    const struct run *run = findings->run;
    adoption->findings = findings;
    adoption->store = store;
    adoption->absent = SPOOL_IN(run->runtime->work_dir);
    return mapping_list_start(&adoption->all[BY_ID], BY_ID, run, error) &&
           mapping_list_start(&adoption->all[BY_UUID], BY_UUID, run, error);
}

bool adoption_add(struct adoption *adoption, enum list_order order, const struct mapping *mapping,
                  const struct run_file *file, uint64_t line, rekey_error *error) {
    uint64_t number = (uint64_t)(file - adoption->findings->run->list.files.items);
    return mapping_list_add(&adoption->all[order],
                            &(struct listed){*mapping, number << LINE_BITS | line}, error);
}

/* ---- Checking ---- */

static const char *file_of(const struct adoption *adoption, const struct listed *listed) {
    return location_label(
        adoption->findings->run->list.files.items[listed->line >> LINE_BITS].input);
}

static uint64_t line_of(const struct listed *listed) {
    return listed->line & ~(UINT64_MAX << LINE_BITS);
}

static bool add_conflict(struct adoption *adoption, const struct listed *row,
                         const struct listed *rival, rekey_error *error) {
    char place[PATH_MAX] = "in the store";
    bool elsewhere = rival->line >> LINE_BITS != row->line >> LINE_BITS;
    if (rival->line != IN_STORE)
        snprintf(place, sizeof place, "on line %" PRIu64 "%s%s", line_of(rival),
                 elsewhere ? " of " : "", elsewhere ? file_of(adoption, rival) : "");
    adoption->conflicts++;
    return findings_add(adoption->findings, error,
                        "%s:%" PRIu64 ": %s is given %s, but %s %s has %s", file_of(adoption, row),
                        line_of(row), mapping_name(adoption->store, &row->mapping).text,
                        uuid_text(&row->mapping.uuid).text, place,
                        mapping_name(adoption->store, &rival->mapping).text,
                        uuid_equal(&row->mapping.uuid, &rival->mapping.uuid)
                            ? "that UUID"
                            : uuid_text(&rival->mapping.uuid).text);
}

static bool check_uuid(struct adoption *adoption, const struct mapping_list *list,
                       rekey_error *error) {
    return mappings_share_id(&list->current.mapping, &list->first.mapping) ||
           add_conflict(adoption, &list->current, &list->first, error);
}

static bool check_id(struct adoption *adoption, const struct mapping_list *list,
                     rekey_error *error) {
    if (list->starts_group) {
        adoption->absent_count++;
        adoption->to_create[list->current.mapping.kind]++;
        if (adoption->notice)
            adoption->notice(adoption->context, &list->current.mapping);
        return spool_append(&adoption->absent,
                            (struct slice){(const char *)&list->current, sizeof list->current},
                            error) &&
               spool_append(&adoption->absent, mapping_id(&list->current.mapping), error);
    }
    if (!uuid_equal(&list->current.mapping.uuid, &list->first.mapping.uuid))
        return add_conflict(adoption, &list->current, &list->first, error);
    ++*(list->first.line == IN_STORE ? &adoption->unchanged : &adoption->repeated);
    return true;
}

static bool check_list(struct adoption *adoption, enum list_order order, rekey_error *error) {
    struct mapping_list *list = &adoption->all[order];
    struct progress *progress = adoption->findings->run->runtime->progress;
    progress_step(progress, order == BY_ID ? "checking IDs" : "checking UUIDs", list->count);
    while (mapping_list_next(list, error)) {
        if (list->current.line != IN_STORE &&
            !(order == BY_ID ? check_id : check_uuid)(adoption, list, error))
            return false;
        progress_advance(progress, 1);
    }
    mapping_list_free(list);
    return list->ended;
}

bool adoption_check(struct adoption *adoption, rekey_error *error) {
    return mapping_lists_add_store(adoption->all, COUNT_OF(adoption->all), adoption->store,
                                   adoption->findings, error) &&
           check_list(adoption, BY_UUID, error) && check_list(adoption, BY_ID, error);
}

/* ---- Claiming ---- */

struct claims {
    size_t count;
    struct listed wanted[CLAIMS_AT_ONCE];
    struct mapping mappings[CLAIMS_AT_ONCE];
};

static void take_claims(struct slice *absent, struct claims *claims) {
    for (claims->count = 0; absent->size && claims->count < CLAIMS_AT_ONCE; claims->count++) {
        struct listed *wanted =
            memcpy(&claims->wanted[claims->count], absent->data, sizeof *wanted);
        struct mapping *mapping = &claims->mappings[claims->count];
        *mapping = wanted->mapping;
        mapping->id = wanted->mapping.id = absent->data + sizeof *wanted;
        mapping->state = MAPPING_PROPOSED;
        *absent = slice_from(*absent, sizeof *wanted + mapping->id_size);
    }
}

static bool make_claims(struct adoption *adoption, struct claims *claims, rekey_error *error) {
    bool ok = store_claim(adoption->store, claims->mappings, claims->count, error);
    uint64_t created = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const struct listed winner = {claims->mappings[i], IN_STORE};
        if (winner.mapping.state == MAPPING_CREATED) {
            adoption->created[winner.mapping.kind]++;
            created++;
        } else if (!uuid_equal(&winner.mapping.uuid, &claims->wanted[i].mapping.uuid)) {
            ok = ok && add_conflict(adoption, &claims->wanted[i], &winner, error);
        } else {
            adoption->unchanged += mapping_settled(&winner.mapping);
        }
    }
    adoption->findings->run->runtime->progress->created += created;
    progress_advance(adoption->findings->run->runtime->progress, claims->count);
    return ok && (!adoption->conflicts ||
                  FAIL(error,
                       "another writer mapped %s of the IDs first (see %s), so the mappings are "
                       "only partly imported; stop that writer, and decide which UUIDs stand",
                       grouped(adoption->conflicts).text, adoption->findings->log_path.text));
}

bool adoption_claim(struct adoption *adoption, rekey_error *error) {
    const struct run *run = adoption->findings->run;
    if (adoption->absent_count && !store_may_create(adoption->store, error))
        return false;
    if (run->options->dry_run) {
        memcpy(adoption->created, adoption->to_create, sizeof adoption->created);
        return true;
    }
    progress_step(run->runtime->progress, "storing mappings", adoption->absent_count);
    struct claims *claims = malloc(sizeof *claims);
    struct slice absent;
    bool ok = claims ? spool_view(&adoption->absent, &absent, error) : FAIL_MEMORY(error);
    while (ok && absent.size) {
        take_claims(&absent, claims);
        ok = stop_check(run->runtime->stop, error) && make_claims(adoption, claims, error);
    }
    free(claims);
    /* Also after a failure, so that what is reported as created is durable. */
    if (store_sync(adoption->store, KEEP_FIRST(ok, error)))
        return ok;
    memset(adoption->created, 0, sizeof adoption->created);
    return false;
}

bool adoption_end(struct adoption *adoption, bool ok, rekey_error *error) {
    struct run *run = adoption->findings->run;
    uint64_t created = 0;
    for (size_t i = 0; i < KINDS_MAX; i++)
        created += adoption->created[i];
    progress_step(run->runtime->progress, NULL, 0);
    mapping_list_free(&adoption->all[BY_ID]);
    mapping_list_free(&adoption->all[BY_UUID]);
    spool_free(&adoption->absent);
    const char *const keys[] = {"created", "unchanged", "repeated", "conflicts"};
    const uint64_t counts[] = {created, adoption->unchanged, adoption->repeated,
                               adoption->conflicts};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ok = run_count(run, "mappings", keys[i], counts[i], KEEP_FIRST(ok, error)) && ok;
    return ok;
}
