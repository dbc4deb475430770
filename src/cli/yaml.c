#include "cli/yaml.h"

#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    DEPTH_MAX = 10,
    ANCHORS_MAX = 1000
};

static bool fail_parsing(const struct yaml_file *file, const yaml_parser_t *parser,
                         rekey_error *error) {
    if (parser->error == YAML_READER_ERROR) /* which has no line */
        return FAIL_AS(error, REKEY_USAGE, "%s: at byte %zu: %s (save the file as UTF-8)",
                       file->path, parser->problem_offset, parser->problem);
    return !parser->problem ? FAIL_MEMORY(error)
                            : FAIL_AS(error, REKEY_USAGE,
                                      "%s:%zu: this is not YAML: %s (put patterns and values with "
                                      "* : # or { in single quotes)",
                                      file->path, parser->problem_mark.line + 1, parser->problem);
}

/* libyaml takes quadratic time over deep nesting and many anchors, and stops at a second document.
 */
static bool check_shape(struct yaml_file *file, yaml_parser_t *parser, rekey_error *error) {
    int depth = 0, anchors = 0, documents = 0;
    for (yaml_event_t event; yaml_parser_parse(parser, &event);) {
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        anchors +=
            (opens || type == YAML_SCALAR_EVENT) && event.data.scalar.anchor; /* first in each */
        documents += type == YAML_DOCUMENT_START_EVENT;
        yaml_event_delete(&event);
        if (depth > DEPTH_MAX || anchors > ANCHORS_MAX || documents > 1)
            return FAIL_AS(
                error, REKEY_USAGE,
                "%s:%zu: this is over the limit of one document, %d levels and %d anchors",
                file->path, line, DEPTH_MAX, ANCHORS_MAX);
        if (type == YAML_STREAM_END_EVENT)
            return documents || FAIL_AS(error, REKEY_USAGE, "%s is empty", file->path);
    }
    return fail_parsing(file, parser, error);
}

static bool load(struct yaml_file *file, yaml_parser_t *parser, rekey_error *error) {
    return yaml_parser_load(parser, &file->document) || fail_parsing(file, parser, error);
}

static bool parse(struct yaml_file *file, struct slice text,
                  bool (*pass)(struct yaml_file *, yaml_parser_t *, rekey_error *),
                  rekey_error *error) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return FAIL_MEMORY(error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);
    bool ok = pass(file, &parser, error);
    yaml_parser_delete(&parser);
    return ok;
}

bool yaml_file_read(struct yaml_file *file, const char *path, const yaml_node_t **root,
                    rekey_error *error) {
    file->path = path;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    struct buffer text = {0};
    bool ok = file_read_small(descriptor, path, &text, error) &&
              parse(file, buffer_slice(&text), check_shape, error) &&
              parse(file, buffer_slice(&text), load, error);
    close(descriptor);
    buffer_free(&text);
    *root = yaml_document_get_root_node(&file->document);
    return ok;
}

const char *yaml_text(const yaml_node_t *node) {
    const char *text = node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
    return *text && strlen(text) == node->data.scalar.length ? text : NULL;
}

bool yaml_blame(const struct yaml_file *file, const yaml_node_t *node, rekey_error *error) {
    error_prefix(error, "%s:%zu: ", file->path, node->start_mark.line + 1);
    return false;
}

void yaml_file_free(struct yaml_file *file) {
    yaml_document_delete(&file->document);
}
