/* A small YAML file as a tree of texts, with messages that give the line. */
#pragma once

#include "base/error.h"

#include <yaml.h>

/* Start from zeros. */
struct yaml_file {
    const char *path;
    yaml_document_t document;
};

/* Any fault of the text is wrong usage. `path` is borrowed. */
MUST_USE bool yaml_file_read(struct yaml_file *file, const char *path, const yaml_node_t **root,
                             rekey_error *error);

static inline const yaml_node_t *yaml_node(struct yaml_file *file, int number) {
    return yaml_document_get_node(&file->document, number);
}

/* Of a sequence. */
static inline size_t yaml_count(const yaml_node_t *list) {
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

static inline const yaml_node_t *yaml_item(struct yaml_file *file, const yaml_node_t *list,
                                           size_t index) {
    return yaml_node(file, list->data.sequence.items.start[index]);
}

/* NULL unless it is a scalar with some text and no NUL. */
const char *yaml_text(const yaml_node_t *node);

/* Puts the node's place before a message, and returns false. */
bool yaml_blame(const struct yaml_file *file, const yaml_node_t *node, rekey_error *error);

#define YAML_FAIL(file, node, error, ...) \
    (error_set(error, REKEY_USAGE, __VA_ARGS__), yaml_blame(file, node, error), false)

void yaml_file_free(struct yaml_file *file);
