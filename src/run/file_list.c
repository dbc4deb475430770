#include "run/file_list.h"

#include "run/rejects.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static bool is_standard(const char *path) {
    return strcmp(path, "-") == 0;
}

/* `standard` is the descriptor that "-" stands for. */
static bool stat_regular(const char *path, int standard, struct stat *status) {
    return (is_standard(path) ? fstat(standard, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

uint64_t file_list_input_size(const struct run_file *file) {
    struct stat status;
    return stat_regular(file->input, STDIN_FILENO, &status) ? (uint64_t)status.st_size : 0;
}

static bool name_file(struct run_file *file, struct destination destination, rekey_error *error) {
    file->name = is_standard(file->input) ? "stdin" : path_name(file->input);
    if (destination.folder && is_standard(file->input))
        return FAIL_AS(error, REKEY_USAGE, "standard input has no name for --out-dir; use -o FILE");
    if (destination.folder) {
        struct path path;
        const char *slash = slice_ends_with(slice_of(destination.folder), SLICE("/")) ? "" : "/";
        if (!path_format(&path, error, "%s%s%s", destination.folder, slash, file->name))
            return false;
        file->output = strdup(path.text);
    } else if (destination.file) {
        file->output = strdup(destination.file);
        file->name = is_standard(destination.file) ? "stdout" : path_name(destination.file);
    } else {
        return true;
    }
    return file->output || FAIL_MEMORY(error);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct run_file *)a)->name, ((const struct run_file *)b)->name);
}

static bool check_names(const struct run *run, rekey_error *error) {
    struct run_file *sorted = malloc(run->file_count * sizeof *sorted);
    if (!sorted)
        return FAIL_MEMORY(error);
    memcpy(sorted, run->files, run->file_count * sizeof *sorted);
    qsort(sorted, run->file_count, sizeof *sorted, by_name);
    bool ok = true;
    for (size_t i = 1; ok && i < run->file_count; i++)
        ok = by_name(&sorted[i - 1], &sorted[i]) != 0 ||
             FAIL_AS(error, REKEY_USAGE,
                     "%s and %s would both be written as %s; rename one, or give each its own run",
                     sorted[i - 1].input, sorted[i].input, sorted[i].name);
    free(sorted);
    return ok;
}

struct inode {
    uint64_t device, number;
};

struct inodes {
    struct inode *sorted;
    size_t count;
};

static int by_inode(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct inode));
}

static bool check_not_input(struct inodes inputs, const char *path, rekey_error *error) {
    struct stat status;
    return !path || !stat_regular(path, STDOUT_FILENO, &status) ||
           !bsearch(&(struct inode){status.st_dev, status.st_ino}, inputs.sorted, inputs.count,
                    sizeof *inputs.sorted, by_inode) ||
           FAIL_AS(error, REKEY_USAGE,
                   "%s is an input, and this run would write over it; write to another name",
                   is_standard(path) ? "standard output" : path);
}

static bool check_outputs(const struct run *run, rekey_error *error) {
    struct inodes inputs = {calloc(run->file_count, sizeof *inputs.sorted), 0};
    if (!inputs.sorted)
        return FAIL_MEMORY(error);
    struct stat status;
    for (size_t i = 0; i < run->file_count; i++)
        if (stat_regular(run->files[i].input, STDIN_FILENO, &status))
            inputs.sorted[inputs.count++] = (struct inode){status.st_dev, status.st_ino};
    qsort(inputs.sorted, inputs.count, sizeof *inputs.sorted, by_inode);

    bool ok = check_not_input(inputs, run->options->report, error) &&
              check_not_input(inputs, run->options->metrics, error);
    for (size_t i = 0; ok && i < run->file_count; i++) {
        struct path rejects;
        ok = check_not_input(inputs, run->files[i].output, error) &&
             rejects_path(run, &run->files[i], "csv", &rejects, error) &&
             check_not_input(inputs, rejects.text, error);
    }
    free(inputs.sorted);
    return ok;
}

/* By the name alone, so that machines agree wherever they mount the files. */
static void keep_shard(struct run *run) {
    struct shard shard = run->options->shard;
    size_t kept = 0;
    for (size_t i = 0; i < run->file_count; i++) {
        const char *name = path_name(run->files[i].input);
        if (!shard.count || XXH64(name, strlen(name), 0) % shard.count == shard.index)
            run->files[kept++] = run->files[i];
        else
            free(run->files[i].output);
    }
    run->file_count = kept;
}

bool file_list_make(struct run *run, struct words inputs, struct destination destination,
                    rekey_error *error) {
    run->files = calloc(inputs.count, sizeof *run->files);
    if (!run->files)
        return FAIL_MEMORY(error);
    run->file_count = inputs.count;
    for (size_t i = 0; i < inputs.count; i++) {
        run->files[i].input = inputs.items[i];
        if (!name_file(&run->files[i], destination, error))
            return false;
    }
    if (!check_names(run, error) || !check_outputs(run, error))
        return false;
    keep_shard(run);
    for (size_t i = 0; i < run->file_count; i++)
        run->runtime->progress->bytes_total += file_list_input_size(&run->files[i]);
    return true;
}

/* Either may not exist yet. */
static bool is_same_place(const char *a, const char *b) {
    struct stat folder_a, folder_b;
    if (!a || !b || strcmp(path_name(a), path_name(b)) != 0)
        return false;
    return strcmp(a, b) == 0 ||
           (stat(path_folder(a).text, &folder_a) == 0 &&
            stat(path_folder(b).text, &folder_b) == 0 && same_file(&folder_a, &folder_b));
}

/* Told now, since they are written only when all the work is done. */
static bool check_replaceable(const char *option, const char *path, rekey_error *error) {
    struct stat status;
    return !path ||
           (!is_standard(path) && *path_name(path) &&
            (stat(path, &status) != 0 || S_ISREG(status.st_mode))) ||
           FAIL_AS(error, REKEY_USAGE, "%s takes the name of a regular file, not '%s'", option,
                   path);
}

bool file_list_check_side_files(const struct run *run, rekey_error *error) {
    const char *report = run->report_path.text, *metrics = run->options->metrics;
    if (!check_replaceable("--report", run->options->report, error) ||
        !check_replaceable("--metrics", metrics, error))
        return false;
    const char *clash = is_same_place(report, metrics) ? report : NULL;
    for (const struct run_file *file = run->files; file < run->files + run->file_count; file++)
        if (is_same_place(file->output, report) || is_same_place(file->output, metrics))
            clash = file->output;
    return !clash ||
           FAIL_AS(error, REKEY_USAGE,
                   "%s is named twice among the output, the report and the metrics", clash);
}
