/* --id order=customer_id would enter every customer as an order, for good. */
#include "rewrite/checks/checks.h"

/* Also where capitals run the words together, as in CUSTOMERID. */
static bool has_word(const char *words, struct slice word) {
    const char *const endings[] = {"_", "s_", "id_", "no_", "nr_", "number_", "key_"};
    for (const char *at = words; (at = strchr(at, '_')) && *++at;)
        for (size_t i = 0; strncmp(at, word.data, word.size) == 0 && i < COUNT_OF(endings); i++)
            if (slice_starts_with(slice_of(at + word.size), slice_of(endings[i])))
                return true;
    return false;
}

/* The kinds eu_customer and customer2 are at home in customer_id. */
static bool has_part_of(const char *words, const char *kind) {
    for (size_t length; *kind; kind += length + (kind[length] != '\0')) {
        length = strcspn(kind, "_0123456789");
        if (length && has_word(words, (struct slice){kind, length}))
            return true;
    }
    return false;
}

static bool start(struct inquiry *inquiry, rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    const struct csv_header *header = &subject->layout->header;
    for (size_t i = 0; (subject->plan || subject->kind) && i < subject->id_count; i++) {
        const char *own = (subject->plan ? subject_kind(subject, i) : subject->kind)->name;
        size_t column = subject->layout->wanted.items[i];
        struct short_text words = name_words(header_name(header, column));
        /* A pattern may well find orders in a customer's note. */
        if (subject_has_pattern(subject, i) || has_part_of(words.text, own))
            continue;
        for (size_t other = 0; other < subject->settings->kind_count; other++) {
            const char *name = subject->settings->kinds[other].name;
            if (has_word(words.text, slice_of(name)))
                return inquiry_raise(inquiry, error, header->line,
                                     "column '%s' is named for the kind %s, but is given the kind "
                                     "%s; check --id",
                                     column_shown(subject, column).text, name, own);
        }
    }
    return true;
}

const struct check SWAPPED_COLUMNS_CHECK = {
    .name = "swapped-columns",
    .help = "an ID column is named for another kind than its own",
    .start = start,
};
