#include "cli/job_file.h"

#include "base/text.h"
#include "cli/orders.h"
#include "cli/yaml.h"
#include "commands/job/description.h"

#include <stdlib.h>

enum {
    TABLES_MAX = 1000
};

#define LOAD_KEYS \
    LOAD_ORDERS_OPTIONS, READING_OPTIONS, OPTION_MAX_REJECTS, OPTION_ALLOW, OPTION_THREADS
#define TABLE_KEYS LOAD_KEYS, OPTION_ID, COLUMN_OPTIONS

/* What a mapping may hold: options, and keys with more below them. */
struct level {
    const char *name;
    enum option_id options[2 * OPTION_COUNT];
    const char *nested[LOAD_STEPS];
};

static const struct level TOP = {"the top level", {TABLE_KEYS, JOB_OPTIONS}, {"tables"}};
static const struct level TABLE = {"a table",
                                   {TABLE_KEYS, OPTION_FILES},
                                   {[LOAD_USERS] = "load-users", [LOAD_ORDERS] = "load-orders"}};
static const struct level LOAD = {"a load", {LOAD_KEYS}, {NULL}};

struct job_file {
    struct yaml_file yaml;
    struct job job;
    struct arena paths;
    VECTOR(struct arguments) layers; /* which own the lists */
};

static enum option_id option_named(const struct level *level, const char *key) {
    const enum option_id *id = level->options;
    while (*id && strcmp(OPTIONS[*id].name, key) != 0)
        id++;
    return *id;
}

static const char *from_job_folder(struct job_file *file, const char *path) {
    const char *job = file->job.file;
    struct location location;
    bool is_path = location_parse(path, LOCATION_STDOUT, &location, &(rekey_error){0}) &&
                   location.type == LOCATION_PATH;
    if (strcmp(path, ".") == 0 && path_name(job) > job)
        path = "";
    return is_path && *path != '/'
               ? arena_join(&file->paths, slice_between(job, path_name(job)), slice_of(path)).data
               : path;
}

static bool take_values(struct job_file *file, struct arguments *arguments, enum option_id id,
                        const yaml_node_t *values, rekey_error *error) {
    const struct option_spec *spec = &OPTIONS[id];
    bool is_list = values->type == YAML_SEQUENCE_NODE && !spec->type->parse;
    if (is_list && !yaml_count(values) && !arguments->fixed[id])
        *(struct words *)((char *)arguments + spec->offset) = (struct words){0};
    for (size_t i = 0; i < (is_list ? yaml_count(values) : 1); i++) {
        const yaml_node_t *value = is_list ? yaml_item(&file->yaml, values, i) : values;
        const char *text = yaml_text(value);
        if (!text)
            return YAML_FAIL(&file->yaml, value, error, "`%s` takes %s", spec->name,
                             spec->type->parse ? spec->type->expected
                                               : "a value, or a list of them");
        if (spec->type->is_path)
            text = from_job_folder(file, text);
        if (!arena_check(&file->paths, error) ||
            (!arguments->fixed[id] && !arguments_set(arguments, id, text, error)))
            return yaml_blame(&file->yaml, value, error);
    }
    return true;
}

/* Takes the options, and leaves what is nested to the caller. */
static bool take_keys(struct job_file *file, struct arguments *arguments,
                      const yaml_node_t *mapping, const struct level *level,
                      const yaml_node_t *nested[LOAD_STEPS], rekey_error *error) {
    if (mapping->type != YAML_MAPPING_NODE)
        return YAML_FAIL(&file->yaml, mapping, error, "%s takes keys and their values",
                         level->name);
    bool seen[OPTION_COUNT + LOAD_STEPS] = {0};
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_node(&file->yaml, pair->key),
                          *value = yaml_node(&file->yaml, pair->value);
        const char *key = yaml_text(name) ? yaml_text(name) : "";
        size_t index = option_named(level, key);
        for (size_t i = 0; i < LOAD_STEPS; i++)
            if (level->nested[i] && strcmp(level->nested[i], key) == 0)
                index = OPTION_COUNT + i;
        if (!index)
            return YAML_FAIL(&file->yaml, name, error, "%s has no key `%s`%s", level->name,
                             shown(slice_of(key)).text,
                             option_named(&TOP, key) ? "; it belongs further up" : "");
        if (seen[index])
            return YAML_FAIL(&file->yaml, name, error,
                             "`%s` is given twice; for several values, write a list: [a, b]", key);
        seen[index] = true;
        if (index >= OPTION_COUNT)
            nested[index - OPTION_COUNT] = value;
        else if (!take_values(file, arguments, (enum option_id)index, value, error))
            return false;
    }
    return true;
}

/* `layer` starts as what is inherited. */
static bool take_layer(struct job_file *file, struct arguments *layer, const yaml_node_t *mapping,
                       const struct level *level, const yaml_node_t *nested[LOAD_STEPS],
                       rekey_error *error) {
    if (!vector_reserve(&file->layers, 1))
        return FAIL_MEMORY(error);
    bool ok = take_keys(file, layer, mapping, level, nested, error);
    vector_push(&file->layers, *layer);
    return ok && (arguments_check(layer, error) || yaml_blame(&file->yaml, mapping, error));
}

/* A translation is in UTF-8, and lacks the footer and the bad rows of its source. */
static void read_as_translated(struct run_options *options) {
    options->reading.encoding = NULL;
    options->reading.skip_footer = 0;
    options->expected_rows.given = false;
}

static bool take_load(struct job_file *file, const struct arguments *table,
                      const yaml_node_t *mapping, enum load_step step, struct job_load *load,
                      rekey_error *error) {
    struct arguments layer = arguments_inherit(table);
    read_as_translated(&layer.run);
    layer.run.shard = (struct shard){0}; /* all of it is loaded */
    if (!take_layer(file, &layer, mapping, &LOAD, NULL, error))
        return false;
    *load = (struct job_load){true, load_request_from(&layer, step == LOAD_ORDERS), layer.run};
    return true;
}

static bool take_table(struct job_file *file, const struct arguments *top,
                       const yaml_node_t *mapping, struct job_table *table, rekey_error *error) {
    struct arguments layer = arguments_inherit(top);
    const yaml_node_t *loads[LOAD_STEPS] = {0};
    if (!take_layer(file, &layer, mapping, &TABLE, loads, error))
        return false;
    if (!layer.files.count)
        return YAML_FAIL(&file->yaml, mapping, error,
                         "a table needs `files`, such as \"**/orders*.csv\"");
    if (layer.columns.reverse)
        read_as_translated(&layer.run);
    *table = (struct job_table){layer.files, layer.columns, .options = layer.run};
    /* The way back gives legacy IDs, which have no place in an orders table. */
    for (enum load_step step = 0; step < LOAD_STEPS && !layer.columns.reverse; step++)
        if (loads[step] && !take_load(file, &layer, loads[step], step, &table->loads[step], error))
            return false;
    return true;
}

bool job_file_read(struct arguments *arguments, struct job_file **read, rekey_error *error) {
    struct job_file *file = *read = calloc(1, sizeof *file);
    if (!file)
        return FAIL_MEMORY(error);
    struct job *job = &file->job;
    const yaml_node_t *root, *nested[LOAD_STEPS] = {0};
    job->file = arguments->job_file;
    if (!yaml_file_read(&file->yaml, job->file, &root, error) ||
        !take_keys(file, arguments, root, &TOP, nested, error))
        return false;
    const yaml_node_t *tables = nested[0];
    if (!tables || tables->type != YAML_SEQUENCE_NODE || !yaml_count(tables) ||
        yaml_count(tables) > TABLES_MAX)
        return YAML_FAIL(&file->yaml, tables ? tables : root, error,
                         "a job needs `tables`: a list of 1 to %d", TABLES_MAX);

    *job = (struct job){
        job->file,         arguments->input, arguments->destination.folder,
        arguments->ignore, arguments->store, calloc(yaml_count(tables), sizeof *job->tables),
        yaml_count(tables)};
    arguments->job = job;
    bool ok = job->tables || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < job->table_count; i++)
        ok = take_table(file, arguments, yaml_item(&file->yaml, tables, i), &job->tables[i], error);
    return ok;
}

void job_file_free(struct job_file *file) {
    if (!file)
        return;
    for (size_t i = 0; i < vector_count(&file->layers); i++)
        arguments_free(&file->layers.items[i]);
    vector_free(&file->layers);
    arena_free(&file->paths);
    free(file->job.tables);
    yaml_file_free(&file->yaml);
    free(file);
}
