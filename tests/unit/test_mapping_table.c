#include "unit.h"

#include "store/mapping_table.h"

#include <sys/mman.h>

static struct address hashed_as(struct mapping *mapping, uint32_t hash) {
    struct address address = address_of(mapping);
    address.hash = hash;
    return address;
}

/* A free slot has that hash too, but no group. The table ends where readable memory does. */
static void a_hash_of_zero_reads_nothing_outside_the_table(void **state) {
    (void)state;
    const size_t readable = 64 * KIB, room = 256;
    char *memory = mmap(NULL, 4 * readable, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(memory, readable, PROT_READ | PROT_WRITE), 0);
    uint64_t slots[8] = {0};
    struct mapping_table table = {0};
    mapping_table_move(&table, slots, COUNT_OF(slots),
                       (struct buffer){.data = memory + readable - room, .capacity = room});

    struct mapping mappings[] = {{"a", .id_size = 1}, {"b", .id_size = 1}, {"b", .id_size = 1}};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        struct address address = hashed_as(&mappings[i], i ? 0 : 1);
        assert_ok(mapping_table_claim_all(&table, &address, 1, &error));
        assert_int_equal(mappings[i].state, i < 2 ? MAPPING_CREATED : MAPPING_FOUND);
    }
    munmap(memory, 4 * readable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hash_of_zero_reads_nothing_outside_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
