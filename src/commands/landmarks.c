/* The file has a line for each, oldest first: its role, when its run began, its UUID, kind and ID,
 * with a space between them. Before them is a line with the most mappings that the store has had,
 * if it is one that knows without a scan.
 *
 * A landmark makes way only for one of its own role. So no number of runs that create nothing can
 * push out what an earlier run created, and a repair cannot push out what it has yet to mend. */
#include "commands/landmarks.h"

#include "base/clock.h"
#include "base/vector.h"
#include "io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* Together they fit one request to DynamoDB. */
static const struct {
    const char *name;
    size_t most;
} ROLES[LANDMARK_ROLES] = {[LANDMARK_CREATED] = {"created", 40},
                           [LANDMARK_ADOPTED] = {"adopted", 12},
                           [LANDMARK_SEEN] = {"seen", 24},
                           [LANDMARK_HIGHEST] = {"highest", 24}};

#define COUNT_LABEL "mappings "

struct landmark {
    enum landmark_role role;
    struct slice time, kind, id;
    struct uuid uuid;
};

struct landmarks {
    struct path path;
    struct buffer text;
    uint64_t most_mappings;
    VECTOR(struct landmark) list;
};

/* ---- The file ---- */

static bool name_file(struct landmarks *landmarks, const struct run *run,
                      const struct settings *settings, rekey_error *error) {
    return path_format(&landmarks->path, error, "%s/%s.landmarks", run->runtime->work_dir,
                       path_name(settings->identity));
}

static struct slice take_until(struct slice *text, char separator) {
    const char *end = memchr(text->data, separator, text->size);
    struct slice part = end ? slice_between(text->data, end) : *text;
    *text = slice_from(*text, part.size + (end != NULL));
    return part;
}

static bool parse_line(struct slice line, struct landmark *landmark) {
    struct slice role = take_until(&line, ' ');
    landmark->role = 0;
    while (landmark->role < LANDMARK_ROLES &&
           !slice_equal(role, slice_of(ROLES[landmark->role].name)))
        landmark->role++;
    landmark->time = take_until(&line, ' ');
    bool has_uuid = uuid_from_text(take_until(&line, ' '), &landmark->uuid);
    landmark->kind = take_until(&line, ' ');
    landmark->id = line;
    return landmark->role < LANDMARK_ROLES && has_uuid && line.size && line.size <= ID_MAX_BYTES &&
           text_is_utf8(line);
}

/* A line that a power cut has spoilt is passed over. */
static bool read_file(struct landmarks *landmarks, rekey_error *error) {
    const char *path = landmarks->path.text;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT || FAIL_ERRNO(error, "cannot read %s", path);
    bool ok = file_read_small(descriptor, path, &landmarks->text, error);
    close(descriptor);
    buffer_string(&landmarks->text); /* ends it for strtoull() */
    for (struct slice rest = buffer_slice(&landmarks->text); memchr(rest.data, '\n', rest.size);) {
        struct slice line = take_until(&rest, '\n');
        struct landmark landmark;
        if (slice_starts_with(line, SLICE(COUNT_LABEL)))
            landmarks->most_mappings = strtoull(line.data + strlen(COUNT_LABEL), NULL, 10);
        else if (parse_line(line, &landmark))
            vector_push(&landmarks->list, landmark);
    }
    return ok && vector_check(&landmarks->list, error);
}

static bool write_file(const struct landmarks *landmarks, struct atomic_file *file,
                       rekey_error *error) {
    struct buffer text = {0};
    buffer_printf(&text, COUNT_LABEL "%" PRIu64 "\n", landmarks->most_mappings);
    for (size_t i = 0; i < vector_count(&landmarks->list); i++) {
        const struct landmark *at = &landmarks->list.items[i];
        buffer_printf(&text, "%s %.*s %s %.*s %.*s\n", ROLES[at->role].name, SLICE_ARGS(at->time),
                      uuid_text(&at->uuid).text, SLICE_ARGS(at->kind), SLICE_ARGS(at->id));
    }
    bool ok = vector_check(&landmarks->list, error) && buffer_check(&text, error) &&
              atomic_file_write(file, buffer_slice(&text), NULL, error) &&
              atomic_file_publish(file, EXPENDABLE, error);
    buffer_free(&text);
    return ok;
}

static void landmarks_free(struct landmarks *landmarks) {
    buffer_free(&landmarks->text);
    vector_free(&landmarks->list);
}

/* Gives `unknown` for a store that would have to scan. */
static bool count_mappings(struct rekey_store *store, uint64_t unknown, uint64_t *total,
                           rekey_error *error) {
    uint64_t counts[KINDS_MAX];
    bool known;
    if (!store_count(store, counts, &known, error))
        return false;
    *total = known ? 0 : unknown;
    for (size_t i = 0; known && i < KINDS_MAX; i++)
        *total += counts[i];
    return true;
}

/* ---- Adding ---- */

static void remove_landmark(struct landmarks *landmarks, struct landmark *landmark) {
    struct landmark *end = landmarks->list.items + vector_count(&landmarks->list);
    memmove(landmark, landmark + 1, (size_t)(end - landmark - 1) * sizeof *landmark);
    landmarks->list.bytes.size -= sizeof *landmark;
}

static size_t count_of_run(const struct landmarks *landmarks, const struct landmark *one) {
    size_t count = 0;
    for (size_t i = 0; i < vector_count(&landmarks->list); i++)
        count += landmarks->list.items[i].role == one->role &&
                 slice_equal(landmarks->list.items[i].time, one->time);
    return count;
}

/* The run with the most gives one up, so that a repair of only some runs does not pass for whole.
 * Among equals the new UUID chooses one of the older half, so that some reach far back. */
static void make_room(struct landmarks *landmarks, const struct landmark *added) {
    size_t spared = added->uuid.bytes[15] * ROLES[added->role].most / 2 / 256, most = 0;
    struct landmark *chosen = landmarks->list.items, *end = chosen + vector_count(&landmarks->list);
    for (struct landmark *at = chosen; at < end; at++) {
        if (at->role != added->role || (spared && spared--))
            continue;
        size_t count = count_of_run(landmarks, at);
        chosen = count > most ? at : chosen;
        most = size_max(most, count);
    }
    remove_landmark(landmarks, chosen);
}

/* False if it adds nothing. */
static bool add_landmark(struct landmarks *landmarks, struct landmark added) {
    size_t of_role = 0;
    for (size_t i = vector_count(&landmarks->list); i--;) {
        struct landmark *at = &landmarks->list.items[i];
        if (at->role != added.role)
            continue;
        bool rivals = added.role == LANDMARK_HIGHEST && slice_equal(at->kind, added.kind);
        bool higher = added.id.size != at->id.size ? added.id.size > at->id.size
                                                   : slice_compare(added.id, at->id) > 0;
        if (uuid_equal(&at->uuid, &added.uuid) || (rivals && !higher))
            return false;
        if (rivals)
            remove_landmark(landmarks, at);
        else
            of_role++;
    }
    if (of_role >= ROLES[added.role].most)
        make_room(landmarks, &added);
    vector_push(&landmarks->list, added);
    return true;
}

static bool keep(void *context, const struct settings *settings, const struct landmark_picks *picks,
                 rekey_error *error) {
    struct landmarks landmarks = {0};
    struct atomic_file file = {.descriptor = -1};
    const struct run *run = context;
    struct short_text began = clock_iso_8601(run->started_at);
    uint64_t mappings = 0;
    bool ok = name_file(&landmarks, run, settings, error) &&
              atomic_file_open(&file, landmarks.path.text, 0600, SIDE_FILE_PATIENCE, error) &&
              read_file(&landmarks, error) && count_mappings(run->open_store, 0, &mappings, error);
    bool changed = mappings > landmarks.most_mappings;
    if (changed)
        landmarks.most_mappings = mappings;
    for (size_t i = 0; ok && i < COUNT_OF(picks->items); i++) {
        const struct landmark_pick *item = &picks->items[i];
        struct mapping mapping = mapping_from_key(item->key);
        if (mapping.id_size)
            changed |= add_landmark(&landmarks,
                                    (struct landmark){item->role, slice_of(began.text),
                                                      slice_of(settings->kinds[mapping.kind].name),
                                                      mapping_id(&mapping), item->uuid});
    }
    ok = ok && (!changed || write_file(&landmarks, &file, error));
    atomic_file_discard(&file);
    landmarks_free(&landmarks);
    return ok;
}

struct landmark_keeper landmarks_keeper(struct run *run) {
    return (struct landmark_keeper){keep, run};
}

/* ---- Checking ---- */

#define HOW_TO_REPAIR                                                                             \
    "To mend it, run this for each translation since its backup: rekey verify SOURCE TRANSLATED " \
    "--id ... --repair"

static bool refuse(const char *location, const char *path, const struct landmark *landmark,
                   bool differs, rekey_error *error) {
    if (differs)
        return FAIL(error,
                    "store %s is not the copy that this work folder was last used with: on %s, %s "
                    "%s had another UUID. Use that copy, and freeze this one. To go on with this "
                    "one, though some IDs then have two UUIDs, remove %s",
                    location, shown(landmark->time).text, shown(landmark->kind).text,
                    quoted(landmark->id).text, path);
    return FAIL(
        error,
        "store %s has gone back in time: it lacks %s %s, which it had on %s, so known IDs "
        "would get second UUIDs. %s. To accept the loss instead, remove %s",
        location, shown(landmark->kind).text, quoted(landmark->id).text, shown(landmark->time).text,
        landmark->role == LANDMARK_ADOPTED
            ? "To mend it, repeat each `rekey import` and `rekey verify ... --repair` since "
              "its backup"
            : HOW_TO_REPAIR,
        path);
}

static bool check_each(const struct landmarks *landmarks, const char *location,
                       struct rekey_store *store, rekey_error *error) {
    const struct landmark *list = landmarks->list.items;
    size_t count = vector_count(&landmarks->list);
    VECTOR(struct mapping) found = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        /* Another run may have declared the kind since the store was opened. */
        const struct kind *kind = NULL;
        ok = store_kind(store, list[i].kind, &kind, error) ||
             (error->status == REKEY_FAILED &&
              refuse(location, landmarks->path.text, &list[i], false, error));
        if (ok)
            vector_push(&found, mapping_of(kind, list[i].id));
    }
    ok = ok && vector_check(&found, error) && store_find(store, found.items, count, error);
    for (size_t i = 0; ok && i < count; i++) {
        bool known = mapping_settled(&found.items[i]);
        ok = (known && uuid_equal(&found.items[i].uuid, &list[i].uuid)) ||
             refuse(location, landmarks->path.text, &list[i], known, error);
    }
    vector_free(&found);
    return ok;
}

/* No mapping is ever removed. This finds the losses that lie between the landmarks. */
static bool check_count(const struct landmarks *landmarks, const char *location,
                        struct rekey_store *store, rekey_error *error) {
    uint64_t mappings, most = landmarks->most_mappings;
    return count_mappings(store, most, &mappings, error) &&
           (mappings >= most ||
            FAIL(error,
                 "store %s has gone back in time: it lacks %s of the %s that it once had, so known "
                 "IDs "
                 "could get second UUIDs. " HOW_TO_REPAIR
                 ". What is still lacking then was created by an "
                 "import, a service or a file that failed; to accept that loss, remove %s",
                 location, grouped(most - mappings).text, counted(most, "mapping").text,
                 landmarks->path.text));
}

bool landmarks_check(const struct run *run, const char *location, struct rekey_store *store,
                     rekey_error *error) {
    struct landmarks landmarks = {0};
    bool ok = name_file(&landmarks, run, store_settings(store), error) &&
              read_file(&landmarks, error) &&
              (!vector_count(&landmarks.list) || check_each(&landmarks, location, store, error)) &&
              (!landmarks.most_mappings || check_count(&landmarks, location, store, error));
    landmarks_free(&landmarks);
    return ok;
}
