#include "scratch.h"

#include "store/folder/finder.h"
#include "store/folder/node.h"

#include <fcntl.h>

static void test_a_link_to_no_page_is_damage(void **state) {
    (void)state;
    rekey_error error;
    const struct file file = {open(MAPPINGS_FILE, O_RDWR | O_CREAT, 0600),
                              .folder = open(".", O_RDONLY)};
    struct mapping mapping = {.id = "7", .id_size = 1};
    struct node branch = {.count = 1, .starts = {4}};
    mapping_key(&mapping, (char *)&branch + branch.starts[0]);
    struct root root = root_before_commits();
    root.height = 1;
    root.tree = (struct link){root.page_count++, page_checksum(&branch), 1};
    assert_true(file_write_pages(&file, root.tree.page,
                                 (struct slice){(char *)&branch, sizeof branch}, &error));
    assert_true(file_commit(&file, &root, &error));

    struct finder *finder;
    assert_true(finder_create(&file, &finder, &error));
    /* The second time, the branch is cached, and no page has been read before the link. */
    for (size_t i = 0; i < 2; i++) {
        assert_false(finder_find(finder, &mapping, 1, false, &(uint64_t){0}, &error));
        assert_non_null(strstr(error.message, "it is damaged"));
    }
    finder_free(finder);
    close(file.descriptor);
    close(file.folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_link_to_no_page_is_damage)};
    return RUN_IN_SCRATCH_FOLDER(tests);
}
