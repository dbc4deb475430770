#include "commands/job/grouping.h"

#include "base/glob.h"

#include <stdlib.h>

struct taken_file {
    size_t table; /* past the last one if none takes it */
    size_t place; /* in the listing */
};

static bool any_matches(struct words patterns, const char *name) {
    for (size_t i = 0; i < patterns.count; i++)
        if (glob_matches(patterns.items[i], name))
            return true;
    return false;
}

static size_t find_table(const struct job *job, struct run_file *file) {
    size_t found = job->table_count;
    for (size_t i = 0; i < job->table_count && !file->obstacle; i++) {
        if (!any_matches(job->tables[i].files, file->input_name))
            continue;
        if (found < job->table_count)
            file->obstacle = "two tables of the job take it; narrow their `files`";
        found = i;
    }
    if (found == job->table_count && !file->obstacle)
        file->obstacle =
            "no table of the job takes it; add it to a table's `files`, or to `ignore`";
    return file->obstacle ? job->table_count : found;
}

static int by_table(const void *left, const void *right) {
    const struct taken_file *a = left, *b = right;
    return (a->table == b->table ? a->place < b->place : a->table < b->table) ? -1 : 1;
}

static bool is_ignored(struct run *run, const struct job *job, const struct run_file *file,
                       struct file_facts job_file) {
    bool ignored = (file->facts.inode && file->facts.inode == job_file.inode) ||
                   (*file->input_name && any_matches(job->ignore, file->input_name));
    if (ignored && run->options->dry_run)
        runtime_remark(run->runtime, "ignored: %s", file->input_name);
    return ignored;
}

static bool regroup(struct run *run, const struct job *job, struct file_range listed,
                    struct file_group *groups, rekey_error *error) {
    struct file_facts job_file;
    if (!location_describe((struct location){LOCATION_PATH, job->file}, run->runtime, &job_file,
                           error))
        return false;
    VECTOR(struct taken_file) taken = {0};
    for (struct run_file *file = listed.begin; file < listed.end; file++)
        if (!is_ignored(run, job, file, job_file))
            vector_push(&taken, {find_table(job, file), (size_t)(file - listed.begin)});
    if (vector_count(&taken))
        qsort(taken.items, vector_count(&taken), sizeof *taken.items, by_table);

    for (size_t i = 0; i < vector_count(&taken); i++) {
        size_t table = taken.items[i].table;
        struct run_file file = listed.begin[taken.items[i].place];
        file.step = "translate";
        if (table < job->table_count) {
            file.options = &job->tables[table].options;
            if (!groups[table].count++)
                groups[table].first = i;
            if (run->options->dry_run)
                runtime_remark(run->runtime, "table %zu (%s) takes %s", table + 1,
                               job->tables[table].files.items[0], file.input_name);
        }
        vector_push(&run->list.files, file);
    }
    bool ok = vector_check(&taken, error) && vector_check(&run->list.files, error);
    vector_free(&taken);
    return ok;
}

bool job_group_files(struct run *run, const struct job *job, struct file_group *groups,
                     rekey_error *error) {
    const char *input = job->input;
    if (!run_list_files(run, (struct words){&input, 1},
                        (struct destination){.folder = job->out_dir}, error))
        return false;
    struct file_list listing = {.files = run->list.files};
    if (!vector_count(&run->list.folders))
        run->list.files.items->obstacle = "the job's input is no folder";
    memset(&run->list.files, 0, sizeof run->list.files);
    bool ok = regroup(run, job, file_list_all(&listing), groups, error);
    vector_free(&listing.files);
    return ok;
}
