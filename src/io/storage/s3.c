/* S3, where a folder is the keys that start with its name. */
#include "aws/s3/write.h"
#include "io/storage/download.h"
#include "io/storage/upload.h"

/* Keys have one spelling already: a/../b and b are two objects. */
static bool resolve(struct location location, struct path *resolved, rekey_error *error) {
    return path_format(resolved, error, S3_SCHEME "%.*s/%s", SLICE_ARGS(s3_bucket(location.text)),
                       s3_key(location.text));
}

static bool describe(struct location location, const struct runtime *runtime,
                     struct file_facts *facts, rekey_error *error) {
    struct s3_target target = {runtime, .url = location.text};
    struct s3_object object;
    *facts = (struct file_facts){.type = FILE_FOLDER};
    if (s3_is_folder(location.text))
        return true;
    if (!upload_find_published(target, &object) && !s3_describe(target, &object, error))
        return false;
    *facts = object_facts(&object);
    return true;
}

/* ---- Folders ---- */

struct listing {
    struct path folder;
    const struct folder_visitor *visitor;
};

/* An empty part is harmless, since a path is put after the folder's name and a slash. */
static bool is_wanted(const struct folder_visitor *visitor, struct folder_entry *entry) {
    for (const char *rest = entry->name; *rest; rest += strspn(rest, "/")) {
        char part[PATH_MAX];
        rest += snprintf(part, sizeof part, "%.*s", (int)strcspn(rest, "/"), rest);
        if (strcmp(part, "..") == 0 || strcmp(part, ".") == 0)
            entry->obstacle =
                "its key has . or .. for a part, and so is no path within the folder; rename it";
        else if (*part && !visitor->wants(part))
            return false;
    }
    return true;
}

static bool visit(void *context, struct slice name, const struct s3_object *object,
                  rekey_error *error) {
    const struct listing *listing = context;
    /* What consoles and Hadoop leave to stand for a folder. */
    if (!object->size && (!name.size || slice_ends_with(name, SLICE("/")) ||
                          slice_ends_with(name, SLICE("_$folder$"))))
        return true;
    struct path url;
    if (!path_format(&url, error, "%s%s", listing->folder.text, name.data))
        return false;
    struct folder_entry entry = {url.text, url.text + strlen(listing->folder.text),
                                 object_facts(object),
                                 s3_is_folder(url.text) || strlen(name.data) < name.size
                                     ? "its key is no file's name; rename it"
                                     : NULL};
    return !is_wanted(listing->visitor, &entry) ||
           listing->visitor->visit(listing->visitor->context, &entry, error);
}

static bool list(struct location folder, const struct runtime *runtime,
                 const struct folder_visitor *visitor, rekey_error *error) {
    struct listing listing = {.visitor = visitor};
    return resolve(folder, &listing.folder, error) &&
           s3_list((struct s3_target){runtime, .url = listing.folder.text},
                   (struct s3_visitor){visit, &listing}, error);
}

/* ---- Side files ---- */

/* Starting an upload takes the same permission as a put, and changes nothing. */
static bool check_writable(struct location location, const struct runtime *runtime,
                           rekey_error *error) {
    struct s3_target target = {runtime, .url = location.text};
    struct s3_multipart multipart = {0};
    bool ok =
        s3_check_is_object(location.text, error) && s3_multipart_create(target, &multipart, error);
    s3_multipart_close(target, &multipart);
    return ok;
}

/* An interrupted run still writes its report. */
static bool save(struct location location, struct slice bytes, const struct runtime *runtime,
                 rekey_error *error) {
    return s3_check_is_object(location.text, error) &&
           s3_put((struct s3_target){runtime, location.text, .outlasts_stop = true}, bytes,
                  &(struct s3_etag){0}, error);
}

const struct storage S3_STORAGE = {resolve, describe,    list,       check_writable,
                                   save,    &S3_READING, &S3_WRITING};
