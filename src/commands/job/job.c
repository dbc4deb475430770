#include "commands/job/job.h"

#include "commands/job/grouping.h"
#include "commands/job/loads.h"
#include "commands/orders/load.h"
#include "commands/translate/translate.h"
#include "commands/verify/verify.h"
#include "rewrite/doubts.h"

#include <stdlib.h>

struct work {
    struct run *run;
    const struct job *job;
    const char *job_file;      /* for the run to point at */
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

static bool plan(struct work *work, rekey_error *error) {
    const struct job *job = work->job;
    if (!job->input || (!job->out_dir && !work->run->options->dry_run))
        return FAIL_AS(error, REKEY_USAGE, "%s: name the folders `input` and `out-dir`", job->file);
    if (!(work->groups = calloc(job->table_count, sizeof *work->groups)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < job->table_count; i++) {
        if (!check_table(&job->tables[i], &work->groups[i], error)) {
            error_prefix(error, "%s: table %zu (%s): ", job->file, i + 1,
                         job->tables[i].files.items[0]);
            return false;
        }
    }
    work->run->also_read = (struct words){&work->job_file, 1};
    return job_group_files(work->run, job, work->groups, error);
}

static void tell_what_is_amiss(const struct work *work) {
    const struct runtime *runtime = work->run->runtime;
    struct file_range files = file_list_all(&work->run->list);
    for (struct run_file *file = files.begin; file < files.end; file++) {
        if (!file->obstacle || file->outcome != OUTCOME_NOT_STARTED)
            continue;
        rekey_error failure;
        error_set(&failure, REKEY_FAILED, "%s: %s", file->input.text, file->obstacle);
        run_file_failed(file, runtime, &failure);
    }
    for (size_t i = 0; i < work->job->table_count; i++)
        if (!work->groups[i].count)
            runtime_remark(runtime, "table %zu (%s) takes no file", i + 1,
                           work->job->tables[i].files.items[0]);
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
static void relax_no_create(const struct work *work) {
    for (size_t i = 0; i < work->job->table_count; i++) {
        struct id_columns *ids = &work->groups[i].ids;
        for (struct id_column *id = ids->items; id < ids->items + ids->count; id++) {
            if (!id->no_create || !may_create(work->groups, i, id->kind_name))
                continue;
            id->no_create = false;
            runtime_remark(work->run->runtime,
                           "table %zu: a dry run cannot check no-create for %s, since an earlier "
                           "table creates such IDs",
                           i + 1, id->name);
        }
    }
}

static void work_free(struct work *work) {
    for (size_t i = 0; work->groups && i < work->job->table_count; i++)
        id_columns_free(&work->groups[i].ids);
    free(work->groups);
}

/* ---- The two commands ---- */

static bool translate_and_load(struct work *work, rekey_error *error) {
    struct run *run = work->run;
    const struct job *job = work->job;
    bool done_elsewhere = false, loads = job_has_loads(job);
    if (!translate_groups(run, &job->store, work->groups, job->table_count,
                          loads ? &done_elsewhere : NULL, error))
        return false;
    if (!loads)
        return true;
    if (run->options->dry_run)
        runtime_remark(run->runtime,
                       "a dry run has no translations to load, so it leaves the orders table out");
    else if (!done_elsewhere) /* an order may have rows in any file, and its user too */
        runtime_remark(run->runtime,
                       "other shards have yet to finish cleanly, so nothing is loaded; the "
                       "last one loads, as does a run with --resume and no --shard");
    else
        return job_load(run, job, work->groups, error);
    return true;
}

bool job_run(struct run *run, const struct job *job, rekey_error *error) {
    struct work work = {run, job, .job_file = job->file};
    bool ok = plan(&work, error) && run_begin(run, NULL, error);
    if (ok) {
        file_list_shard(&run->list, run->options->shard);
        tell_what_is_amiss(&work);
        if (run->options->dry_run)
            relax_no_create(&work);
        ok = translate_and_load(&work, error);
    }
    work_free(&work);
    return ok;
}

bool job_verify(struct run *run, const struct job *job, bool repair, rekey_error *error) {
    struct work work = {run, job, .job_file = job->file};
    struct findings findings;
    run->list.reads_outputs = true;
    bool ok = plan(&work, error) && findings_begin(&findings, run, path_name(job->file), error);
    if (ok) {
        tell_what_is_amiss(&work);
        ok = verify_groups(&findings, &job->store, work.groups, job->table_count, repair, error) &&
             job_audit(run, job, work.groups, error);
        ok = findings_end(&findings, ok, error);
    }
    work_free(&work);
    return ok;
}
