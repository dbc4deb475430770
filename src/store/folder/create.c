/* The file is built as a draft, under the draft's own write lock, and then renamed.
 *
 * An upgrade also holds format 1's write lock, and has three steps: copy, seal, rename. Until the
 * rename, format 1 is the store, sealed or not, and the next attempt starts afresh. From the seal
 * on, 0.1.0 can add nothing to it. So there is no moment at which two stores can grow. */
#include "store/folder/create.h"

#include "base/text.h"
#include "store/folder/pending.h"
#include "store/folder/transaction.h"
#include "store/folder/write_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct draft {
    const struct format1 *old;
    const struct runtime *runtime;
    uuid_source *uuid_source;
    struct file file;
    struct root root;
    struct pending pending;
};

static bool commit_pending(struct draft *draft, rekey_error *error) {
    bool ok =
        pending_commit(&draft->pending, &draft->file, &draft->root, draft->runtime->stop, error);
    pending_clear(&draft->pending);
    return ok;
}

static bool copy_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct draft *draft = context;
    struct mapping copy = *mapping;
    copy.state = MAPPING_PROPOSED;
    progress_advance(draft->runtime->progress, 1);
    /* They come in order, so a larger table would gain nothing. */
    struct pending *pending = &draft->pending;
    return pending_claim(pending, NULL, &draft->root, &copy, 1, error) &&
           ((pending->heap_bytes < 16 * MIB && !pending->full) || commit_pending(draft, error));
}

static bool copy_mappings(struct draft *draft, rekey_error *error) {
    const struct runtime *runtime = draft->runtime;
    uint64_t count;
    if (!format1_count(draft->old, &count, error))
        return false;
    runtime_remark(runtime, "upgrading the store, with %s, to format %d",
                   counted(count, "mapping").text, FOLDER_FORMAT);
    progress_step(runtime->progress, "upgrading the store", count);
    struct store_visitor visitor = {.mapping = copy_mapping, .context = draft};
    bool ok =
        format1_scan(draft->old, &visitor, runtime->stop, error) && commit_pending(draft, error);
    progress_step(runtime->progress, NULL, 0);
    return ok;
}

static bool commit_settings(struct draft *draft, uint64_t revision, struct slice text,
                            rekey_error *error) {
    struct transaction transaction = {&draft->file, .root = draft->root};
    bool ok = transaction_set_settings(&transaction, revision, text, error) &&
              transaction_commit(&transaction, error);
    draft->root = transaction.root;
    transaction_free(&transaction);
    return ok;
}

static bool publish(struct draft *draft, rekey_error *error) {
    int folder = draft->file.folder = draft->old->folder;
    if (renameat(folder, DRAFT_FILE, folder, MAPPINGS_FILE) == 0)
        return file_ensure_witness(&draft->file, &draft->root, error);
    draft->file.folder = -1;
    return FAIL_ERRNO(error, "cannot rename " DRAFT_FILE);
}

/* The lock does not hold off a person, nor a 0.1.0 whose lock file was removed. */
static bool check_all_copied(const struct draft *draft, rekey_error *error) {
    const struct format1 *old = draft->old;
    uint64_t count;
    return format1_count(old, &count, error) &&
           ((count == draft->root.tree.mappings &&
             file_has_name(old->data, old->folder, FORMAT1_DATA_FILE)) ||
            FAIL_AS(error, REKEY_TRY_LATER, "it changed while it was upgraded; try again"));
}

static bool upgrade_locked(struct draft *draft, struct slice first_settings, rekey_error *error) {
    uint64_t revision;
    struct buffer text = {0};
    bool ok = format1_read_settings(draft->old, &revision, &text, error);
    struct slice settings = revision ? buffer_slice(&text) : first_settings;
    ok = ok && (!revision || copy_mappings(draft, error)) &&
         commit_settings(draft, revision + 1, settings, error) && check_all_copied(draft, error) &&
         format1_seal(draft->old, revision + 1, settings, error) &&
         check_all_copied(draft, error) && publish(draft, error) &&
         format1_retire(draft->old, error);
    buffer_free(&text);
    return ok;
}

/* Opens the file, making it if need be, and takes its write lock. */
static bool lock_file(const struct draft *draft, const char *name, int *descriptor,
                      rekey_error *error) {
    *descriptor = openat(draft->old->folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *descriptor < 0 ? FAIL_ERRNO(error, "cannot write %s", name)
                           : write_lock_acquire(*descriptor, write_lock_deadline(draft->runtime),
                                                draft->runtime->stop, error);
}

static void unlock_file(int descriptor) {
    if (descriptor < 0)
        return;
    write_lock_release(descriptor);
    close(descriptor);
}

static bool upgrade(struct draft *draft, struct slice first_settings, rekey_error *error) {
    int lock;
    bool ok = lock_file(draft, FORMAT1_LOCK_FILE, &lock, error) &&
              (file_copy_access(draft->old->data, draft->file.descriptor) ||
               FAIL_ERRNO(error, "cannot set the owner of " DRAFT_FILE)) &&
              upgrade_locked(draft, first_settings, error);
    unlock_file(lock);
    return ok;
}

static bool empty_draft(const struct draft *draft, rekey_error *error) {
    return ftruncate(draft->file.descriptor, 0) == 0 ||
           FAIL_ERRNO(error, "cannot write " DRAFT_FILE);
}

static bool create_locked(struct draft *draft, struct slice settings, rekey_error *error) {
    int folder = draft->old->folder;
    /* The draft that was waited for may have become the store. */
    if (faccessat(folder, MAPPINGS_FILE, F_OK, 0) == 0) {
        unlinkat(folder, DRAFT_FILE, 0);
        return true;
    }
    if (errno != ENOENT)
        return FAIL_ERRNO(error, "cannot open " MAPPINGS_FILE);
    draft->root = root_before_commits();
    bool ok = empty_draft(draft, error) && draft->uuid_source(&draft->root.file_id, 1, error) &&
              (draft->old->data >= 0
                   ? upgrade(draft, settings, error)
                   : commit_settings(draft, 1, settings, error) && publish(draft, error));
    /* Its space is given back, but it keeps its name, since others may be waiting for its lock. */
    if (draft->file.folder < 0)
        ok = empty_draft(draft, KEEP_FIRST(ok, error)) && ok;
    return ok;
}

bool create_mappings_file(const struct format1 *old, struct slice settings,
                          const struct store_options *options, rekey_error *error) {
    struct draft draft = {old, &options->runtime, options->uuid_source, .file.folder = -1};
    pending_init(&draft.pending, -1);
    bool ok = lock_file(&draft, DRAFT_FILE, &draft.file.descriptor, error) &&
              create_locked(&draft, settings, error);
    unlock_file(draft.file.descriptor);
    pending_clear(&draft.pending);
    return ok;
}
