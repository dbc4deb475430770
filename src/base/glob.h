/* Patterns for paths. */
#pragma once

#include <stdbool.h>

/* As the shell matches, where * and ? stop at a slash, and a part that is ** stands for any number
 * of parts. */
bool glob_matches(const char *pattern, const char *path);
