#include "store/folder/transaction.h"

#include <stdlib.h>

#define CHAIN_ROOM (PAGE_BYTES - offsetof(struct chain_page, bytes))

void transaction_release(struct transaction *transaction, struct link link) {
    vector_push(&transaction->released, link.page);
}

static bool allocate(struct transaction *transaction, uint64_t *page, rekey_error *error) {
    struct root *root = &transaction->root;
    while (!vector_count(&transaction->usable) && root->free_pages.page) {
        transaction_release(transaction, root->free_pages);
        if (!file_read_chain(transaction->file, &root->free_pages, &transaction->usable.bytes,
                             error))
            return false;
    }
    size_t count = vector_count(&transaction->usable);
    *page = count ? transaction->usable.items[count - 1] : root->page_count++;
    vector_set_count(&transaction->usable, count ? count - 1 : 0);
    return true;
}

static bool flush(struct transaction *transaction, rekey_error *error) {
    struct slice pages = buffer_slice(&transaction->unwritten);
    buffer_clear(&transaction->unwritten);
    return file_write_pages(transaction->file, transaction->first_unwritten, pages, error);
}

static bool write_to(struct transaction *transaction, uint64_t number, const void *page,
                     struct link *link, rekey_error *error) {
    struct buffer *run = &transaction->unwritten;
    if (number != transaction->first_unwritten + run->size / PAGE_BYTES || run->size >= 256 * KIB) {
        if (!flush(transaction, error))
            return false;
        transaction->first_unwritten = number;
    }
    buffer_append(run, page, PAGE_BYTES);
    link->page = number;
    link->checksum = page_checksum(page);
    return buffer_check(run, error);
}

bool transaction_write(struct transaction *transaction, const void *page, struct link *link,
                       rekey_error *error) {
    uint64_t number;
    return allocate(transaction, &number, error) &&
           write_to(transaction, number, page, link, error);
}

bool transaction_set_settings(struct transaction *transaction, uint64_t revision, struct slice text,
                              rekey_error *error) {
    struct link *chain = &transaction->root.settings;
    struct buffer old = {0};
    bool ok = true;
    while (ok && chain->page) {
        transaction_release(transaction, *chain);
        ok = file_read_chain(transaction->file, chain, &old, error);
    }
    buffer_free(&old);
    while (ok && text.size) {
        struct chain_page page = {.next = *chain, .size = size_min(text.size, CHAIN_ROOM)};
        text.size -= page.size;
        memcpy(page.bytes, text.data + text.size, page.size);
        ok = transaction_write(transaction, &page, chain, error);
    }
    transaction->root.revision = revision;
    return ok;
}

static int falling(const void *a, const void *b) {
    return (*(const uint64_t *)a < *(const uint64_t *)b) -
           (*(const uint64_t *)a > *(const uint64_t *)b);
}

static void fill_from(struct chain_page *page, struct buffer *numbers) {
    size_t size = size_min(numbers->size, CHAIN_ROOM - page->size);
    numbers->size -= size;
    memcpy(page->bytes + page->size, buffer_slice(numbers).data + numbers->size, size);
    page->size += size;
}

static size_t pages_to_list(const struct transaction *transaction) {
    size_t size = transaction->released.bytes.size + transaction->usable.bytes.size;
    return (size + CHAIN_ROOM - 1) / CHAIN_ROOM;
}

/* The chain's own pages are all allocated first, since what it then lists may not be used yet.
 * Numbers are taken from the end of a page, and rising ones make for long writes. */
static bool list_free_pages(struct transaction *transaction, rekey_error *error) {
    VECTOR(uint64_t) own = {0};
    bool ok = true;
    while (ok && vector_count(&own) < pages_to_list(transaction)) {
        uint64_t number = 0;
        ok = allocate(transaction, &number, error);
        vector_push(&own, number);
        ok = ok && vector_check(&own, error);
    }
    for (size_t i = 0; ok && i < vector_count(&own); i++) {
        struct chain_page page = {.next = transaction->root.free_pages};
        fill_from(&page, &transaction->released.bytes);
        fill_from(&page, &transaction->usable.bytes);
        qsort(page.bytes, page.size / sizeof *own.items, sizeof *own.items, falling);
        ok = write_to(transaction, own.items[i], &page, &transaction->root.free_pages, error);
    }
    vector_free(&own);
    return ok && vector_check(&transaction->released, error);
}

bool transaction_commit(struct transaction *transaction, rekey_error *error) {
    return list_free_pages(transaction, error) && flush(transaction, error) &&
           file_commit(transaction->file, &transaction->root, error);
}

void transaction_free(struct transaction *transaction) {
    vector_free(&transaction->usable);
    vector_free(&transaction->released);
    buffer_free(&transaction->unwritten);
}
