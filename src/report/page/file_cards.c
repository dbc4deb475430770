#include "report/page/file_cards.h"

#include "report/page/html.h"

enum {
    FILES_UNFOLDED = 20
};

static void write_side(struct buffer *page, json_t *file, const char *side, const char *label) {
    uint64_t bytes = count_in(file, phrase("%s_bytes", side).text);
    const char *checksum = text_in(file, phrase("%s_sha256", side).text);
    if (!*text_in(file, side))
        return;
    html(page, "<dt>%s<dd><code>%s</code>", label, text_in(file, side));
    if (bytes)
        html(page, " <small>%s</small>", counted(bytes, "byte").text);
    if (*checksum)
        html(page, "<small class=checksum>SHA-256 <code>%s</code></small>", checksum);
}

static void write_columns(struct buffer *page, json_t *columns) {
    static const char *const LISTS[][2] = {{"dropped", "Emptied"}, {"kept", "Kept"}};
    const char *column;
    json_t *value, *ids = json_object_get(columns, "ids");
    if (json_object_size(ids))
        html(page, "<dt>IDs<dd>");
    json_object_foreach(ids, column, value) {
        html(page, "<span class=column><code>%s</code> <small>as %s</small></span> ", column,
             json_string_value(value));
    }
    for (size_t list = 0, i; list < COUNT_OF(LISTS); list++) {
        json_array_foreach(json_object_get(columns, LISTS[list][0]), i, value) {
            if (i == 0)
                html(page, "<dt>%s<dd>", LISTS[list][1]);
            html(page, "<code class=column>%s</code> ", json_string_value(value));
        }
    }
}

static void write_card(struct buffer *page, const struct digest *run, json_t *file) {
    const char *status = text_in(file, "status");
    const struct tone_style *tone = &TONES[tone_of_status(status)];
    bool checks = digest_is(run, "verify") || digest_is(run, "audit");
    json_t *rows = json_object_get(file, "rows");
    html(page, "<li><p><b class=\"badge %s\">%s %s</b> <b>%s</b> <span>", tone->class, tone->sign,
         same_text(status, "skipped") ? "done before" : tone->name, text_in(file, "step"));
    if (!same_text(status, "skipped")) {
        html(page, "%s read", counted(count_in(rows, "read"), "row").text);
        if (!checks)
            html(page, ", %ju %swritten", count_in(rows, "written"),
                 run->dry_run ? "would be " : "");
    }
    if (count_in(rows, "rejected"))
        html(page, ", <b class=findings>%ju rejected</b>", count_in(rows, "rejected"));
    if (count_in(rows, "skipped"))
        html(page, ", %ju skipped", count_in(rows, "skipped"));
    html(page, "</span><dl>");
    write_side(page, file, "input", checks ? "Source" : "From");
    write_side(page, file, "output", checks ? "Against" : "To");
    write_columns(page, json_object_get(file, "columns"));
    if (*text_in(file, "error"))
        html(page, "<dt>Error<dd class=failed>%s", text_in(file, "error"));
    html(page, "</dl>\n");
}

void file_cards_write(struct buffer *page, const struct digest *run) {
    if (!run->files)
        return;
    /* Under --resume each night's report names all earlier files again. */
    uint64_t unlisted = run->files > FILES_UNFOLDED ? run->files_skipped : 0;
    html(page, "<h2>%s", counted(run->files, "file").text);
    if (unlisted)
        html(page, " <small>%ju done by earlier runs, and not listed</small>", unlisted);
    html(page, "</h2><ul class=files>");
    size_t listed = 0, i;
    json_t *file;
    for (enum tone tone = TONE_COUNT; tone-- > 0;) {
        json_array_foreach(json_object_get(run->report, "files"), i, file) {
            const char *status = text_in(file, "status");
            if (tone_of_status(status) != tone || (unlisted && same_text(status, "skipped")))
                continue;
            if (listed++ == FILES_UNFOLDED)
                html(page, "</ul><details class=more><summary>%s</summary><ul class=files>",
                     counted(run->files - unlisted - FILES_UNFOLDED, "more file").text);
            write_card(page, run, file);
        }
    }
    html(page, listed > FILES_UNFOLDED ? "</ul></details>" : "</ul>");
}
