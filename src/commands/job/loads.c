/* Tables that load alike, as those of several shops do, are one set of files. */
#include "commands/job/loads.h"

#include "commands/orders/audit.h"
#include "commands/orders/load.h"

struct step {
    enum load_step of;
    const char *name;
    bool (*act)(struct run *run, struct file_range files, const struct load_request *request,
                rekey_error *error);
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

/* Does nothing unless the table is the first of its set. */
static bool take_set(struct run *run, const struct job *job, const struct file_group *groups,
                     size_t table, const struct step *step, rekey_error *error) {
    const struct job_load *first = &job->tables[table].loads[step->of];
    struct load_request request = first->request;
    size_t listed = vector_count(&run->list.files);
    for (size_t i = 0; i < job->table_count; i++) {
        const struct job_load *load = &job->tables[i].loads[step->of];
        if (!are_one_set(first, load))
            request.is_part |= groups[i].count && share_table(first, load);
        else if (i < table)
            return true;
        else if (!add_outputs(run, &groups[i], load, step, error))
            return false;
    }
    struct file_range files = file_list_all(&run->list);
    return vector_count(&run->list.files) == listed ||
           step->act(run, (struct file_range){files.begin + listed, files.end}, &request, error);
}

static bool take_step(struct run *run, const struct job *job, const struct file_group *groups,
                      struct step step, rekey_error *error) {
    bool ok = true;
    for (size_t table = 0; ok && table < job->table_count && !run->halted; table++)
        ok = take_set(run, job, groups, table, &step, error);
    return ok;
}

bool job_load(struct run *run, const struct job *job, const struct file_group *groups,
              rekey_error *error) {
    return take_step(run, job, groups, (struct step){LOAD_USERS, "load users", load_files},
                     error) &&
           take_step(run, job, groups, (struct step){LOAD_ORDERS, "load orders", load_files},
                     error);
}

bool job_audit(struct run *run, const struct job *job, const struct file_group *groups,
               rekey_error *error) {
    return take_step(run, job, groups, (struct step){LOAD_USERS, "audit users", audit_files},
                     error) &&
           take_step(run, job, groups, (struct step){LOAD_ORDERS, "audit orders", audit_files},
                     error);
}
