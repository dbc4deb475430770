/* Any page that passes for a node of a folder store can be searched and unpacked within its bounds,
 * and each member of a group is found where its ID says. The input is the start of the page. */
#include "fuzz.h"

#include "store/folder/node.h"

static void check_group(const char *group) {
    for (uint32_t left = group_members(group); left; left &= left - 1) {
        char room[KEY_MAX_SIZE];
        unsigned member = (unsigned)__builtin_ctz(left);
        struct mapping stored = group_mapping(group, member, room), asked = stored;
        struct address address = address_of(&asked);
        /* The key of a made-up group need not be one that any ID has. */
        if (address_is_in(&address, group) && address.member == member) {
            memset(&asked.uuid, 0, sizeof asked.uuid);
            REQUIRE(address_settle(&address, group) && uuid_equal(&asked.uuid, &stored.uuid));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct node node = {0};
    memcpy(&node, data, size_min(size, sizeof node));
    for (size_t level = 0; level < 2; level++) {
        bool sound = node_is_sound(&node, level);
        for (size_t i = 0; sound && i < node.count; i++) {
            const char *entry = node_entry(&node, i);
            REQUIRE(entry + entry_size(entry, level) <= (char *)(&node + 1));
            REQUIRE(node_search(&node, entry) < node.count);
            if (!level)
                check_group(entry);
        }
    }
    return 0;
}
