/* What fits into one part is put at once. Anything longer is a multipart upload, whose parts are
 * sent while the next is filled. Parts lie in memory while the run's share lasts, and otherwise in
 * the work folder. */
#include "io/storage/upload.h"

#include "aws/s3/write.h"
#include "io/spool.h"
#include "io/storage/future.h"

#include <stdlib.h>

#define SLOT_COUNT 6
#define HELD_MAX_BYTES (24 * MIB)
#define HELD_PART_MAX_BYTES (8 * MIB)

struct slot {
    struct upload *upload;
    struct s3_part part; /* with no number unless it is being sent */
    struct spool bytes;
    size_t held; /* its part of the client's held_bytes */
    struct future future;
};

struct upload {
    struct s3_target target;
    struct s3_multipart multipart;
    unsigned sent; /* parts, some of them still on their way */
    struct slot slots[SLOT_COUNT];
    struct s3_object object;
    struct upload *next; /* among the published */
};

static bool open_upload(struct location location, mode_t mode, const struct runtime *runtime,
                        void **opened, rekey_error *error) {
    (void)mode; /* the bucket says who may read */
    if (!s3_check_is_object(location.text, error))
        return false;
    struct upload *upload = *opened = calloc(1, sizeof *upload);
    if (!upload)
        return FAIL_MEMORY(error);
    upload->target = (struct s3_target){runtime, .url = location.text};
    for (size_t i = 0; i < SLOT_COUNT; i++)
        upload->slots[i] = (struct slot){upload, .bytes = SPOOL_IN(runtime->work_dir)};
    return true;
}

/* ---- Memory ---- */

static void release_memory(struct slot *slot) {
    slot->upload->target.runtime->s3->held_bytes -= slot->held;
    slot->held = 0;
}

static bool may_hold(struct slot *slot, size_t size) {
    size_t more = size_max(size, slot->held) - slot->held;
    slot->held += more;
    size_t all = atomic_fetch_add(&slot->upload->target.runtime->s3->held_bytes, more) + more;
    return !more || (all <= HELD_MAX_BYTES && size <= HELD_PART_MAX_BYTES);
}

static bool keep(struct slot *slot, struct slice bytes, rekey_error *error) {
    struct spool *spool = &slot->bytes;
    if (spool->spilled)
        return spool_append(spool, bytes, error);
    bool in_memory = may_hold(slot, spool->tail.size + bytes.size);
    buffer_append_slice(&spool->tail, bytes);
    if (!in_memory)
        release_memory(slot);
    return buffer_check(&spool->tail, error) && (in_memory || spool_spill(spool, error));
}

static void free_slot(struct slot *slot) {
    spool_free(&slot->bytes);
    release_memory(slot);
}

/* ---- Parts ---- */

static struct slot *slot_after(struct upload *upload, unsigned sent) {
    return &upload->slots[sent % SLOT_COUNT];
}

static bool send_part(void *context, rekey_error *error) {
    struct slot *slot = context;
    struct s3_target target = slot->upload->target;
    target.cancelled = &slot->future.cancelled;
    struct slice bytes;
    return spool_view(&slot->bytes, &bytes, error) &&
           s3_multipart_send(target, &slot->upload->multipart, &slot->part, bytes, error);
}

static bool start_part(struct upload *upload, rekey_error *error) {
    struct slot *slot = slot_after(upload, upload->sent);
    if (upload->sent == S3_PARTS_MAX)
        return FAIL(error, "%s is too large for S3", upload->target.url);
    if (!upload->sent && !s3_multipart_create(upload->target, &upload->multipart, error))
        return false;
    slot->part.number = ++upload->sent;
    return future_start(&slot->future, send_part, slot, error);
}

/* Leaves the slot empty. */
static bool finish_part(struct slot *slot, rekey_error *error) {
    if (!slot->part.number)
        return true;
    if (!future_wait(&slot->future, NULL, error))
        return false;
    s3_multipart_add(&slot->upload->multipart, &slot->part);
    slot->part.number = 0;
    if (slot->bytes.spilled)
        spool_free(&slot->bytes);
    buffer_clear(&slot->bytes.tail);
    return true;
}

/* A full part waits for the next byte, so the last is never empty. */
static bool write_upload(void *context, struct slice bytes, struct bulk_copy *later,
                         rekey_error *error) {
    (void)later;
    struct upload *upload = context;
    upload->object.size += bytes.size;
    while (bytes.size) {
        struct slot *slot = slot_after(upload, upload->sent);
        struct slice piece =
            slice_head(bytes, s3_part_size(upload->sent + 1) - spool_size(&slot->bytes));
        if (!(piece.size ? keep(slot, piece, error)
                         : start_part(upload, error) &&
                               finish_part(slot_after(upload, upload->sent), error)))
            return false;
        bytes = slice_from(bytes, piece.size);
    }
    return true;
}

static bool flush_upload(void *context, rekey_error *error) {
    struct upload *upload = context;
    if (!upload->sent)
        return true;
    if (!start_part(upload, error))
        return false;
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        struct slot *oldest = slot_after(upload, upload->sent + i);
        if (!finish_part(oldest, error))
            return false;
        free_slot(oldest);
    }
    return true;
}

/* ---- Publishing ---- */

static bool publish_upload(void *context, rekey_error *error) {
    struct upload *upload = context;
    struct s3_client *client = upload->target.runtime->s3;
    struct s3_etag *etag = &upload->object.etag;
    struct slice bytes;
    upload->target.outlasts_stop = true; /* once it is sent, it is better to know how it went */
    if (!(upload->sent ? s3_multipart_complete(upload->target, &upload->multipart, etag, error)
                       : spool_view(&upload->slots->bytes, &bytes, error) &&
                             s3_put(upload->target, bytes, etag, error)))
        return false;
    free_slot(upload->slots);
    pthread_mutex_lock(&client->mutex);
    upload->next = client->published;
    client->published = upload;
    pthread_mutex_unlock(&client->mutex);
    return true;
}

bool upload_find_published(struct s3_target target, struct s3_object *object) {
    struct s3_client *client = target.runtime->s3;
    pthread_mutex_lock(&client->mutex);
    const struct upload *upload = client->published;
    while (upload && strcmp(upload->target.url, target.url) != 0)
        upload = upload->next;
    if (upload)
        *object = upload->object;
    pthread_mutex_unlock(&client->mutex);
    return upload;
}

static void close_upload(void *context) {
    struct upload *upload = context;
    struct s3_client *client = upload->target.runtime->s3;
    pthread_mutex_lock(&client->mutex);
    struct upload **link = &client->published;
    while (*link && *link != upload)
        link = &(*link)->next;
    if (*link)
        *link = upload->next;
    pthread_mutex_unlock(&client->mutex);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        future_cancel(&upload->slots[i].future);
        free_slot(&upload->slots[i]);
    }
    s3_multipart_close(upload->target, &upload->multipart);
    free(upload);
}

const struct storage_writing S3_WRITING = {open_upload, write_upload, flush_upload, publish_upload,
                                           close_upload};
