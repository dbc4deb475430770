#include "run/file_list.h"

#include "io/formats.h"

#include <stdlib.h>
#include <xxhash.h>

static const char *last_part(struct location location) {
    return path_name(location_label(location));
}

static bool name_output(struct file_list *list, struct run_file *file,
                        struct destination destination, rekey_error *error) {
    const char *output = destination.file;
    file->name = file->input_name;
    if (destination.folder) {
        if (location_is_standard(file->input))
            return FAIL_AS(error, REKEY_USAGE,
                           "standard input has no name for --out-dir; use -o FILE");
        struct slice folder = slice_of(destination.folder);
        if (!slice_ends_with(folder, SLICE("/")))
            folder = arena_join(&list->text, folder, SLICE("/"));
        output = arena_join(&list->text, folder, format_output_name(file->name)).data;
        if (!arena_check(&list->text, error))
            return false;
        file->name = output + folder.size;
    }
    if (!location_parse(output, list->reads_outputs ? LOCATION_STDIN : LOCATION_STDOUT,
                        &file->output, error))
        return false;
    if (destination.file)
        file->name = last_part(file->output);
    return !destination.file || list->reads_outputs || format_check_output_name(output, error);
}

bool file_list_add_file(struct file_list *list, struct run_file file,
                        struct destination destination, rekey_error *error) {
    if (!file.obstacle && file.input.type && format_is_tar(file.input.text))
        file.obstacle = "this is a tar archive; unpack it into a folder, and name that";
    if (!name_output(list, &file, destination, error))
        return false;
    vector_push(&list->files, file);
    return vector_check(&list->files, error) && arena_check(&list->text, error);
}

struct listing {
    struct file_list *list;
    struct destination destination;
    const struct run_options *options;
    struct location folder;
};

/* Uploads under way, drafts, and marks such as _SUCCESS. */
static bool is_delivery(const char *name) {
    return !strchr("._", *name) && !slice_ends_with(slice_of(name), SLICE(".part")) &&
           !slice_ends_with(slice_of(name), SLICE(".tmp"));
}

static bool add_entry(void *context, const struct folder_entry *entry, rekey_error *error) {
    const struct listing *listing = context;
    struct arena *arena = &listing->list->text;
    const char *text = arena_copy(arena, slice_of(entry->text)).data;
    const char *obstacle =
        entry->obstacle ? arena_copy(arena, slice_of(entry->obstacle)).data : NULL;
    return arena_check(arena, error) &&
           file_list_add_file(listing->list,
                              (struct run_file){.input = {listing->folder.type, text},
                                                .facts = entry->facts,
                                                .input_name = text + (entry->name - entry->text),
                                                .obstacle = obstacle,
                                                .options = listing->options},
                              listing->destination, error);
}

static bool add_folder(struct listing listing, const struct runtime *runtime, rekey_error *error) {
    const char *folder = listing.folder.text;
    if (listing.destination.file)
        return FAIL_AS(error, REKEY_USAGE, "%s is a folder, so %s", folder,
                       listing.list->reads_outputs ? "name the folder of its translations"
                                                   : "use --out-dir DIR");
    size_t before = vector_count(&listing.list->files);
    vector_push(&listing.list->folders, listing.folder);
    /* A share that is not mounted looks like an empty folder. */
    return vector_check(&listing.list->folders, error) &&
           location_list(listing.folder, runtime,
                         &(struct folder_visitor){is_delivery, add_entry, &listing}, error) &&
           (vector_count(&listing.list->files) > before ||
            add_entry(
                &listing,
                &(struct folder_entry){folder, folder + strlen(folder),
                                       .obstacle = "there is no file in it; did the export fail?"},
                error));
}

bool file_list_add(struct file_list *list, struct words inputs, struct destination destination,
                   const struct run_options *options, const struct runtime *runtime,
                   rekey_error *error) {
    for (size_t i = 0; i < inputs.count; i++) {
        struct run_file file = {.options = options};
        if (!location_parse(inputs.items[i], LOCATION_STDIN, &file.input, error) ||
            !location_describe(file.input, runtime, &file.facts, error))
            return false;
        file.input_name = last_part(file.input);
        if (!(file.facts.type == FILE_FOLDER && !location_is_standard(file.input)
                  ? add_folder((struct listing){list, destination, options, file.input}, runtime,
                               error)
                  : file_list_add_file(list, file, destination, error)))
            return false;
    }
    return true;
}

/* By the name alone, so that machines agree wherever they mount the files. */
void file_list_shard(struct file_list *list, struct shard shard) {
    struct file_range all = file_list_all(list);
    for (struct run_file *file = all.begin; shard.count && file < all.end; file++)
        if (XXH64(file->input_name, strlen(file->input_name), 0) % shard.count != shard.index)
            file->outcome = OUTCOME_ELSEWHERE;
}

bool run_file_add_detail(struct run_file *file, const char *key, json_t *value,
                         rekey_error *error) {
    if (!file->details)
        file->details = json_object();
    return json_object_set_new(file->details, key, value) == 0 || FAIL_MEMORY(error);
}

void run_file_failed(struct run_file *file, const struct runtime *runtime,
                     const rekey_error *failure) {
    file->outcome = OUTCOME_FAILED;
    file->failure = failure->status;
    file->error = strdup(failure->message);
    if (failure->status != REKEY_INTERRUPTED)
        runtime_say(runtime, "%s", failure->message);
}

void file_list_free(struct file_list *list) {
    struct file_range all = file_list_all(list);
    for (struct run_file *file = all.begin; file < all.end; file++) {
        reader_close(file->reader);
        free(file->error);
        json_decref(file->details);
    }
    vector_free(&list->files);
    vector_free(&list->folders);
    arena_free(&list->text);
}
