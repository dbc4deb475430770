#include "base/glob.h"

#include "base/slice.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

/* Copies the first part, and gives the rest, or NULL after the last. */
static const char *take_part(const char *path, char part[PATH_MAX]) {
    const char *end = strchrnul(path, '/');
    snprintf(part, PATH_MAX, "%.*s", SLICE_ARGS(slice_between(path, end)));
    return *end ? end + 1 : NULL;
}

/* Only the latest ** ever needs to take more, so this never backtracks far. */
bool glob_matches(const char *pattern, const char *path) {
    const char *after_stars = NULL, *untaken = NULL;
    char wanted[PATH_MAX], part[PATH_MAX];
    if (slice_starts_with(slice_of(pattern), SLICE("./")))
        pattern += strlen("./");
    while (path) {
        const char *rest = pattern ? take_part(pattern, wanted) : NULL;
        const char *below = take_part(path, part);
        if (pattern && strcmp(wanted, "**") == 0) {
            if (!rest)
                return true;
            pattern = after_stars = rest;
            untaken = path;
        } else if (pattern && fnmatch(wanted, part, 0) == 0) {
            pattern = rest;
            path = below;
        } else if (after_stars) {
            pattern = after_stars;
            path = untaken = take_part(untaken, part);
        } else {
            return false;
        }
    }
    return !pattern;
}
