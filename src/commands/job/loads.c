/* Tables that load alike, as those of several shops do, are one set of files. */
#include "commands/job/loads.h"

#include "commands/orders/audit.h"
#include "commands/orders/load.h"

struct step {
    enum load_step of;
    const char *name;
    bool (*act)(struct run *run, const struct input_set *sets, size_t count, rekey_error *error);
};

bool job_has_loads(const struct job *job) {
    for (size_t i = 0; i < job->table_count; i++)
        if (job->tables[i].loads[LOAD_USERS].wanted || job->tables[i].loads[LOAD_ORDERS].wanted)
            return true;
    return false;
}

static bool share_table(const struct job_load *a, const struct job_load *b) {
    return a->wanted && b->wanted &&
           load_request_terms(&a->request).purpose == load_request_terms(&b->request).purpose;
}

static bool are_one_set(const struct job_load *a, const struct job_load *b) {
    return share_table(a, b) && a->request.overwrite == b->request.overwrite &&
           load_request_terms(&a->request).digest == load_request_terms(&b->request).digest;
}

/* Lists a table's translations as inputs of the step. */
static bool add_outputs(struct run *run, const struct file_group *group,
                        const struct job_load *load, const struct step *step, rekey_error *error) {
    for (size_t i = group->first; i < group->first + group->count; i++) {
        const struct run_file *done = &run->list.files.items[i];
        struct run_file file = {done->output, .input_name = done->name, .step = step->name,
                                .options = &load->options, .target = done->target};
        if (done->outcome == OUTCOME_FAILED || done->outcome == OUTCOME_NOT_STARTED) {
            if (step->of == LOAD_USERS)
                continue;
            file.obstacle =
                "its translation failed, and it may hold rows of the other files' orders";
        }
        if (!location_describe(file.input, run->runtime, &file.facts, error) ||
            !file_list_add_file(&run->list, file, (struct destination){0}, error))
            return false;
    }
    return true;
}

/* ---- A step, on one DynamoDB table after another ---- */

struct job_step {
    struct run *run;
    const struct job *job;
    const struct file_group *groups;
    struct step step;
};

static const struct job_load *load_of(const struct job_step *self, size_t table) {
    return &self->job->tables[table].loads[self->step.of];
}

static bool is_first(const struct job_step *self, size_t table,
                     bool (*alike)(const struct job_load *, const struct job_load *)) {
    for (size_t i = 0; i < table; i++)
        if (alike(load_of(self, i), load_of(self, table)))
            return false;
    return true;
}

static bool list_set(const struct job_step *self, size_t first, rekey_error *error) {
    for (size_t i = first; i < self->job->table_count; i++)
        if (are_one_set(load_of(self, first), load_of(self, i)) &&
            !add_outputs(self->run, &self->groups[i], load_of(self, i), &self->step, error))
            return false;
    return true;
}

/* The list of files moves as it grows, so the sets point into it only once all are listed. */
static bool take_sets(const struct job_step *self, size_t first, rekey_error *error) {
    struct file_list *list = &self->run->list;
    VECTOR(struct input_set) sets = {0};
    VECTOR(size_t) bounds = {0};
    vector_push(&bounds, vector_count(&list->files));
    bool ok = true;
    for (size_t i = first; ok && i < self->job->table_count; i++) {
        if (!share_table(load_of(self, first), load_of(self, i)) || !is_first(self, i, are_one_set))
            continue;
        size_t listed = vector_count(&list->files);
        ok = list_set(self, i, error);
        if (vector_count(&list->files) > listed) {
            vector_push(&sets, {.request = &load_of(self, i)->request});
            vector_push(&bounds, vector_count(&list->files));
        }
    }
    ok = ok && vector_check(&sets, error) && vector_check(&bounds, error);
    size_t count = vector_count(&sets);
    for (size_t i = 0; ok && i < count; i++)
        sets.items[i].files = (struct file_range){list->files.items + bounds.items[i],
                                                  list->files.items + bounds.items[i + 1]};
    ok = ok && (!count || self->step.act(self->run, sets.items, count, error));
    vector_free(&sets);
    vector_free(&bounds);
    return ok;
}

static bool take_step(struct run *run, const struct job *job, const struct file_group *groups,
                      struct step step, rekey_error *error) {
    struct job_step self = {run, job, groups, step};
    bool ok = true;
    for (size_t table = 0; ok && table < job->table_count && !run->halted; table++)
        ok = !is_first(&self, table, share_table) || take_sets(&self, table, error);
    return ok;
}

static bool load_sets(struct run *run, const struct input_set *sets, size_t count,
                      rekey_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < count && !run->halted; i++)
        ok = load_files(run, sets[i].files, sets[i].request, error);
    return ok;
}

bool job_load(struct run *run, const struct job *job, const struct file_group *groups,
              rekey_error *error) {
    return take_step(run, job, groups, (struct step){LOAD_USERS, "load users", load_sets}, error) &&
           take_step(run, job, groups, (struct step){LOAD_ORDERS, "load orders", load_sets}, error);
}

bool job_audit(struct run *run, const struct job *job, const struct file_group *groups,
               rekey_error *error) {
    return take_step(run, job, groups, (struct step){LOAD_USERS, "audit users", audit_sets},
                     error) &&
           take_step(run, job, groups, (struct step){LOAD_ORDERS, "audit orders", audit_sets},
                     error);
}
