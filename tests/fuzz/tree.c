/* A folder store whose checksums are right, but whose root and pages are anything at all, can be
 * scanned, counted, salvaged and searched within bounds. The input is a root, and then pages. */
#include "pages.h"

#include "store/folder/finder.h"
#include "store/folder/scan.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGES_MAX 4

/* Where a link has the word "checksum", it gets that of its page, if that is written already. */
static void mend_links(int descriptor, char *bytes) {
    for (char *at = bytes; at + sizeof(struct link) <= bytes + PIECE_BYTES; at++) {
        struct link link;
        char page[PAGE_BYTES];
        memcpy(&link, at, sizeof link);
        if (memcmp(&link.checksum, "checksum", sizeof link.checksum) == 0 && link.page < 100 &&
            pread(descriptor, page, sizeof page, (off_t)link.page * PAGE_BYTES) == sizeof page) {
            link.checksum = page_checksum(page);
            memcpy(at, &link, sizeof link);
        }
    }
}

static void fill_page(const struct file *file, struct slice piece, char page[PAGE_BYTES]) {
    memset(page, 0, PAGE_BYTES);
    memcpy(page, piece.data, piece.size);
    mend_links(file->descriptor, page);
}

static void write_store(const struct file *file, struct slice input) {
    char page[PAGE_BYTES];
    rekey_error error;
    struct slice first = take_piece(&input);
    struct root root = root_before_commits();
    for (size_t i = 0; input.size && i < PAGES_MAX; i++) {
        fill_page(file, take_piece(&input), page);
        REQUIRE(
            file_write_pages(file, root.page_count + i, (struct slice){page, sizeof page}, &error));
    }
    fill_page(file, first, page);
    memcpy(&root, page, sizeof root);
    REQUIRE(file_commit(file, &root, &error));
}

static bool look_up(void *finder, const struct mapping *stored, rekey_error *error) {
    struct mapping asked = {.id = stored->id, .id_size = stored->id_size, .kind = stored->kind};
    REQUIRE(stored->id_size <= ID_MAX_BYTES);
    return finder_find(finder, &asked, 1, false, &(uint64_t){0}, error);
}

static bool check_loss(void *context, const char *problem, rekey_error *error) {
    (void)context, (void)error;
    REQUIRE(text_is_utf8(slice_of(problem)) && !strpbrk(problem, "\n\x1b"));
    return true;
}

static void read_store(const struct file *file, struct finder *finder) {
    struct kind kind = {.name = "order"};
    const struct settings settings = {.kinds = &kind, .kind_count = 1};
    const struct store_visitor visitor = {look_up, check_loss, finder};
    struct root root = finder_root(finder);
    struct buffer text = {0};
    uint64_t counts[KINDS_MAX] = {0};
    rekey_error errors[4] = {0};
    REQUIRE(scan_settings(file, &root, &text, &errors[0]) || errors[0].status);
    REQUIRE(scan_counts(file, root, counts, &errors[1]) || errors[1].status);
    REQUIRE(scan_mappings(file, root, &visitor, NULL, &errors[2]) || errors[2].status);
    REQUIRE(scan_salvage(file, root, &(struct salvage){&settings, &visitor}, NULL, &errors[3]) ||
            errors[3].status);
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct file file = {create_file(), .folder = -1};
    write_store(&file, (struct slice){(const char *)data, size});
    /* A folder with no witness in it. */
    const struct file reading = {file.descriptor, .folder = open("/", O_PATH | O_CLOEXEC)};
    struct finder *finder = NULL;
    if (finder_create(&reading, &finder, &(rekey_error){0}))
        read_store(&reading, finder);
    finder_free(finder);
    close(reading.folder);
    close(file.descriptor);
    return 0;
}
