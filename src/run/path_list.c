#include "run/path_list.h"

#include "io/atomic_file.h"
#include "store/store.h"

#include <stdlib.h>
#include <xxhash.h>

static uint64_t key_of(const char *resolved) {
    return XXH3_64bits(resolved, strlen(resolved));
}

bool path_list_add_input_folder(struct path_list *list, struct location folder,
                                rekey_error *error) {
    struct path resolved;
    if (!location_resolve(folder, &resolved, error))
        return false;
    struct slice text = slice_of(resolved.text);
    vector_push(
        &list->input_folders,
        arena_join(&list->text, text, slice_ends_with(text, SLICE("/")) ? SLICE("") : SLICE("/")));
    return vector_check(&list->input_folders, error) && arena_check(&list->text, error);
}

/* The next run would take it for an input. */
static bool check_outside_inputs(const struct path_list *list, const char *label,
                                 struct slice resolved, rekey_error *error) {
    for (size_t i = 0; i < vector_count(&list->input_folders); i++) {
        struct slice folder = list->input_folders.items[i];
        if (slice_starts_with(resolved, folder) ||
            slice_equal(resolved, slice_head(folder, folder.size - 1)))
            return FAIL_AS(error, REKEY_USAGE,
                           "%s lies in the input folder %s; keep outputs, the work folder "
                           "(--work-dir) and the store outside it",
                           label, folder.data);
    }
    return true;
}

void path_list_add_managed(struct path_list *list, const char *resolved, const char *origin) {
    vector_push(&list->paths, {key_of(resolved), PATH_MANAGED, NULL, origin});
}

bool path_list_add(struct path_list *list, struct location location, enum path_use use,
                   const char *origin, struct path *resolved, rekey_error *error) {
    struct file_facts facts = {0};
    struct path draft;
    bool local = location.type == LOCATION_PATH;
    if (!location_resolve(location, resolved, error) ||
        ((local || location_is_standard(location)) &&
         !location_describe(location, list->runtime, &facts, error)))
        return false;
    const char *label = location.type == LOCATION_STDOUT ? "standard output" : location.text;
    if (facts.type == FILE_REGULAR)
        vector_push(&list->paths, {facts.inode, use, label, origin});
    if (!local || facts.type != FILE_STREAM) /* a device may well be both read and written */
        vector_push(&list->paths, {key_of(resolved->text), use, label, origin});
    if (use == PATH_READ)
        return true;
    if (!check_outside_inputs(list, label, slice_of(resolved->text), error))
        return false;
    if (!local || use == PATH_MANAGED)
        return true;
    if (!store_check_not_its_file(list->store, resolved->text, error) ||
        !atomic_file_draft(resolved->text, &draft, error))
        return false;
    path_list_add_managed(list, draft.text, origin);
    return true;
}

static int by_key_and_use(const void *left, const void *right) {
    const struct listed_path *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->use != b->use ? (int)a->use - (int)b->use : strcmp(a->origin, b->origin);
}

static struct slice folder_of(const char *path) {
    return slice_between(path, path_name(path));
}

static bool fail_clash(const struct listed_path *first, const struct listed_path *second,
                       rekey_error *error) {
    if (first->use == PATH_READ)
        return FAIL_AS(error, REKEY_USAGE,
                       "%s is an input, and this run would write over it; write to another name",
                       second->label ? second->label : first->label);
    if (second->use == PATH_MANAGED)
        return FAIL_AS(error, REKEY_USAGE,
                       "%s is a name that rekey needs for %s; write to another name", first->label,
                       second->origin);
    bool inputs = !slice_starts_with(slice_of(first->origin), SLICE("--")) &&
                  !slice_starts_with(slice_of(second->origin), SLICE("--"));
    return FAIL_AS(error, REKEY_USAGE, "%s and %s would both be written as %s; %s", first->origin,
                   second->origin, second->label,
                   !inputs ? "write to another name"
                   : slice_equal(folder_of(first->origin), folder_of(second->origin))
                       ? "rename or leave out one of them"
                       : "give the folder that holds them both, and each keeps its path");
}

bool path_list_check(struct path_list *list, rekey_error *error) {
    struct listed_path *paths = list->paths.items;
    size_t count = vector_count(&list->paths);
    if (!vector_check(&list->paths, error))
        return false;
    qsort(paths, count, sizeof *paths, by_key_and_use);
    for (size_t i = 1; i < count; i++)
        if (paths[i - 1].key == paths[i].key && paths[i - 1].use != PATH_MANAGED &&
            paths[i].use != PATH_READ)
            return fail_clash(&paths[i - 1], &paths[i], error);
    return true;
}

void path_list_free(struct path_list *list) {
    vector_free(&list->paths);
    vector_free(&list->input_folders);
    arena_free(&list->text);
}
