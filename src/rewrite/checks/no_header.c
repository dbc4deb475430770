/* Some row of a file with no header may well hold the number that was meant as a position. */
#include "rewrite/checks/checks.h"

static bool is_number(struct slice name) {
    while (name.size && is_digit(*name.data))
        name = slice_from(name, 1);
    return !name.size;
}

static bool start(struct inquiry *inquiry, rekey_error *error) {
    const struct layout *layout = inquiry->subject->layout;
    for (size_t i = 0; layout->header.line && i < vector_count(&layout->wanted); i++) {
        struct slice name = header_name(&layout->header, layout->wanted.items[i]);
        if (name.size && is_number(name))
            return inquiry_raise(inquiry, error, layout->header.line,
                                 "this row was taken for the header only because its column %zu "
                                 "holds the number that was asked for; to go by position, add "
                                 "--no-header and --delimiter",
                                 layout->wanted.items[i] + 1);
    }
    return true;
}

const struct check NO_HEADER_CHECK = {
    .name = "no-header",
    .help = "a column is asked for by a number, without --no-header",
    .start = start,
};
