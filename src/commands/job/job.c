#include "commands/job/job.h"

#include "commands/job/grouping.h"
#include "commands/orders/audit.h"
#include "commands/orders/load.h"
#include "commands/translate/translate.h"
#include "commands/verify/verify.h"

#include <stdlib.h>

struct job_run {
    struct run *run;
    const struct job *job;
    const char *file;
    struct file_group *groups; /* one for each table */
};

/* ---- Before the work ---- */

static bool check_table(const struct job_table *table, struct file_group *group,
                        rekey_error *error) {
    bool ok = id_columns_parse(&group->ids, &table->columns, error);
    for (size_t step = 0; ok && step < LOAD_STEPS; step++)
        ok = !table->loads[step].wanted || load_check_request(&table->loads[step].request, error);
    return ok;
}

static bool plan(struct job_run *self, rekey_error *error) {
    const struct job *job = self->job;
    if (!job->input || (!job->out_dir && !self->run->options->dry_run))
        return FAIL_AS(error, REKEY_USAGE, "%s: name the folders `input` and `out-dir`", job->file);
    if (!(self->groups = calloc(job->table_count, sizeof *self->groups)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < job->table_count; i++) {
        if (!check_table(&job->tables[i], &self->groups[i], error)) {
            error_prefix(error, "%s: table %zu (%s): ", job->file, i + 1,
                         job->tables[i].files.items[0]);
            return false;
        }
    }
    self->run->also_read = (struct words){&self->file, 1};
    return job_group_files(self->run, job, self->groups, error);
}

static void tell_what_is_amiss(const struct job_run *self) {
    const struct runtime *runtime = self->run->runtime;
    struct file_range files = file_list_all(&self->run->list);
    for (struct run_file *file = files.begin; file < files.end; file++) {
        if (!file->obstacle || file->outcome != OUTCOME_NOT_STARTED)
            continue;
        rekey_error failure;
        error_set(&failure, REKEY_FAILED, "%s: %s", file->input.text, file->obstacle);
        run_file_failed(file, runtime, &failure);
    }
    for (size_t i = 0; i < self->job->table_count; i++)
        if (!self->groups[i].count)
            runtime_remark(runtime, "table %zu (%s) takes no file", i + 1,
                           self->job->tables[i].files.items[0]);
}

static bool may_create(const struct file_group *groups, size_t count, struct slice kind_name) {
    for (const struct file_group *group = groups; group < groups + count; group++)
        for (const struct id_column *id = group->ids.items;
             group->count && id < group->ids.items + group->ids.count; id++)
            if (!id->no_create && slice_equal(id->kind_name, kind_name))
                return true;
    return false;
}

/* A dry run would reject every ID that an earlier table is yet to create. */
static void relax_no_create(const struct job_run *self) {
    for (size_t i = 0; i < self->job->table_count; i++) {
        struct id_columns *ids = &self->groups[i].ids;
        for (struct id_column *id = ids->items; id < ids->items + ids->count; id++) {
            if (!id->no_create || !may_create(self->groups, i, id->kind_name))
                continue;
            id->no_create = false;
            runtime_remark(self->run->runtime,
                           "table %zu: a dry run cannot check no-create for %s, since an earlier "
                           "table creates such IDs",
                           i + 1, id->name);
        }
    }
}

static void job_run_free(struct job_run *self) {
    for (size_t i = 0; self->groups && i < self->job->table_count; i++)
        id_columns_free(&self->groups[i].ids);
    free(self->groups);
}

/* ---- The orders table ---- */

/* Lists the translations that stand, as inputs of a later step. */
static bool add_outputs(const struct job_run *self, size_t table, const struct run_options *options,
                        const char *step, rekey_error *error) {
    struct run *run = self->run;
    const struct file_group *group = &self->groups[table];
    for (size_t i = group->first; i < group->first + group->count; i++) {
        const struct run_file *done = &run->list.files.items[i];
        struct run_file file = {done->output, .input_name = done->name, .step = step,
                                .options = options, .target = done->target};
        if (done->outcome == OUTCOME_FAILED || done->outcome == OUTCOME_NOT_STARTED)
            continue;
        if (!location_describe(file.input, run->runtime, &file.facts, error) ||
            !file_list_add_file(&run->list, file, (struct destination){0}, error))
            return false;
    }
    return true;
}

typedef bool load_action(struct run *run, struct file_range files,
                         const struct load_request *request, rekey_error *error);

static bool for_each_load(const struct job_run *self, enum load_step step, const char *name,
                          load_action *action, rekey_error *error) {
    struct run *run = self->run;
    for (size_t i = 0; i < self->job->table_count && !run->halted; i++) {
        const struct job_load *load = &self->job->tables[i].loads[step];
        size_t first = vector_count(&run->list.files);
        if (load->wanted && !add_outputs(self, i, &load->options, name, error))
            return false;
        struct file_range files = file_list_all(&run->list);
        files.begin += first;
        if (files.begin < files.end && !action(run, files, &load->request, error))
            return false;
    }
    return true;
}

static bool has_loads(const struct job *job) {
    for (size_t i = 0; i < job->table_count; i++)
        if (job->tables[i].loads[LOAD_USERS].wanted || job->tables[i].loads[LOAD_ORDERS].wanted)
            return true;
    return false;
}

static bool load_all(const struct job_run *self, rekey_error *error) {
    const struct run *run = self->run;
    if (!has_loads(self->job))
        return true;
    if (run->options->dry_run) {
        runtime_remark(run->runtime,
                       "a dry run has no translations to load, so it leaves the orders table out");
        return true;
    }
    /* An order may have rows in any file, and its user too. */
    if (run->options->shard.count) {
        runtime_remark(run->runtime, "a shard loads nothing; when all have finished, run the job "
                                     "with --resume and no --shard");
        return true;
    }
    return for_each_load(self, LOAD_USERS, "load users", load_files, error) &&
           for_each_load(self, LOAD_ORDERS, "load orders", load_files, error);
}

/* ---- The two commands ---- */

bool job_run(struct run *run, const struct job *job, rekey_error *error) {
    struct job_run self = {run, job, .file = job->file};
    bool ok = plan(&self, error) && run_begin(run, NULL, error);
    if (ok) {
        file_list_shard(&run->list, run->options->shard);
        tell_what_is_amiss(&self);
        if (run->options->dry_run)
            relax_no_create(&self);
        ok = translate_groups(run, &job->store, self.groups, job->table_count, error) &&
             load_all(&self, error);
    }
    job_run_free(&self);
    return ok;
}

bool job_verify(struct run *run, const struct job *job, rekey_error *error) {
    struct job_run self = {run, job, .file = job->file};
    struct findings findings;
    run->list.reads_outputs = true;
    bool ok = plan(&self, error) && findings_begin(&findings, run, path_name(job->file), error);
    if (ok) {
        tell_what_is_amiss(&self);
        ok = verify_groups(&findings, &job->store, self.groups, job->table_count, error) &&
             for_each_load(&self, LOAD_ORDERS, "audit", audit_files, error);
        ok = findings_end(&findings, ok, error);
    }
    job_run_free(&self);
    return ok;
}
