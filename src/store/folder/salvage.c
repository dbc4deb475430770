#include "store/folder/salvage.h"

#include "base/text.h"

static void append_bound(struct buffer *line, const struct settings *settings, const char *key) {
    struct mapping bound = mapping_from_key(key);
    buffer_printf(line, "%s %s",
                  bound.kind < settings->kind_count ? settings->kinds[bound.kind].name
                                                    : "a new kind",
                  quoted(mapping_id(&bound)).text);
}

bool salvage_report_loss(const struct salvage *salvage, const char *what, const char *from,
                         const char *to, rekey_error *error) {
    struct buffer line = {0};
    buffer_printf(&line, "damage has taken %s between %s", what, from ? "" : "the start");
    if (from)
        append_bound(&line, salvage->settings, from);
    buffer_printf(&line, " and %s", to ? "" : "the end");
    if (to)
        append_bound(&line, salvage->settings, to);
    bool ok = salvage->visitor->fault(salvage->visitor->context, buffer_string(&line), error);
    buffer_free(&line);
    return ok;
}
