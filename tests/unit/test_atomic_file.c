/* Files large enough to be written past the page cache. */
#include "scratch.h"

#include "io/atomic_file.h"

#include <signal.h>
#include <sys/resource.h>

static struct slice make_content(size_t size, struct buffer *content) {
    buffer_clear(content);
    for (uint64_t word = 0; content->size < size; word++)
        buffer_append(content, &word, sizeof word);
    return slice_head(buffer_slice(content), size);
}

static bool write_in_parts(uint64_t seed, struct slice bytes, rekey_error *error) {
    struct atomic_file file;
    bool ok = atomic_file_open(&file, "large", 0600, 0, error);
    while (ok && bytes.size) {
        struct bulk_copy copies[2] = {0};
        for (size_t i = 0; ok && i < COUNT_OF(copies); i++) {
            struct slice part =
                slice_head(bytes, random_below(&seed, seed % 2 ? 9 * MIB : 9 * KIB));
            ok = atomic_file_write(&file, part, seed % 3 ? &copies[i] : NULL, error);
            bytes = slice_from(bytes, part.size);
        }
        bulk_copy_finish(&copies[1]);
        bulk_copy_finish(&copies[0]);
    }
    ok = ok && atomic_file_publish(&file, DURABLE, error);
    atomic_file_discard(&file);
    return ok;
}

static void every_byte_arrives_whatever_the_size(void **state) {
    (void)state;
    const size_t sizes[] = {16 * MIB, 16 * MIB + 1, 20 * MIB, 41 * MIB + 123};
    struct buffer content = {0}, found = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct slice bytes = make_content(sizes[i], &content);
        assert_ok(write_in_parts(i, bytes, &error));
        read_whole_file("large", &found);
        assert_slice_equal(buffer_slice(&found), bytes);
    }
    buffer_free(&content), buffer_free(&found);
}

static void a_size_limit_is_named_and_leaves_the_old_file(void **state) {
    (void)state;
    const rlim_t limits[] = {20 * MIB, 21 * MIB + 7, 29 * MIB};
    struct buffer content = {0}, found = {0};
    struct slice bytes = make_content(30 * MIB, &content);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    write_whole_file("large", SLICE("old"));
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        rekey_error error;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limits[i], usual.rlim_max});
        bool ok = write_in_parts(i, bytes, &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(ok);
        assert_string_equal(error.message, "cannot write large: File too large");
        read_whole_file("large", &found);
        assert_slice_equal(buffer_slice(&found), SLICE("old"));
        assert_int_equal(access(".large.rekey-part", F_OK), -1);
    }
    buffer_free(&content), buffer_free(&found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_arrives_whatever_the_size),
        cmocka_unit_test(a_size_limit_is_named_and_leaves_the_old_file),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
