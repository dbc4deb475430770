#include "report/page/page.h"

#include "report/page/details.h"
#include "report/page/html.h"
#include "report/page/overview.h"
#include "report/page/reruns.h"
#include "report/page/verdict.h"

#include <stdlib.h>

/* Browsers struggle beyond this. */
#define PAGE_MAX_MIB 48

/* page.css, which the build embeds. */
extern const char PAGE_STYLE[];

bool page_add(struct page *page, json_t *report, const char *path, double saved,
              rekey_error *error) {
    struct digest run = digest_of(report, path);
    run.saved = saved;
    verdict_write(&run);
    details_write(&run, path);
    reruns_note_attempts(&run);
    json_object_del(report, "files");
    json_object_del(report, "timeline");
    page->size += run.details.size;
    if (!buffer_check(&run.verdict, error) || !buffer_check(&run.details, error) ||
        !vector_check(&run.attempts, error) || !vector_reserve(&page->runs, 1)) {
        digest_free(&run);
        return FAIL_MEMORY(error);
    }
    vector_push(&page->runs, run);
    return page->size <= PAGE_MAX_MIB * MIB ||
           FAIL(error, "the page would pass %d MiB; name fewer reports", PAGE_MAX_MIB);
}

static int by_time(const void *one, const void *other) {
    const struct digest *a = one, *b = other;
    double lead = a->started != b->started ? difftime(a->started, b->started) : a->saved - b->saved;
    return (lead > 0) - (lead < 0);
}

static void write_single(struct buffer *text, const struct digest *run) {
    html(text, "<header class=\"%s\"><p>rekey %s <bdi>%s</bdi>%s", TONES[run->tone].class,
         run->command, run->input.text, run->dry_run ? " · dry run" : "");
    if (run->started)
        html(text, " · %s", dated(run->started, MINUTE_FORMAT).text);
    html(text, "</p><h1 data-sign=\"%s\">", TONES[run->tone].sign);
    buffer_append_slice(text, buffer_slice(&run->verdict));
    html(text, "</h1></header>");
    buffer_append_slice(text, buffer_slice(&run->details));
}

bool page_write(struct page *page, struct buffer *text, rekey_error *error) {
    struct digest *runs = page->runs.items;
    size_t count = vector_count(&page->runs);
    qsort(runs, count, sizeof *runs, by_time);
    if (!reruns_find(runs, count))
        return FAIL_MEMORY(error);
    time_t latest = runs[count - 1].started;
    html(text,
         "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
         "<meta http-equiv=Content-Security-Policy "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<title>rekey report %s</title>\n<style>\n",
         latest ? dated(latest, "%F").text : "");
    buffer_append_slice(text, slice_of(PAGE_STYLE));
    html(text, "</style>\n<main>");
    if (count == 1)
        write_single(text, runs);
    else
        overview_write(text, runs, count);
    html(text,
         "<footer>Drawn by rekey " REKEY_VERSION " from %s, which %s no cell of any file."
         "</footer></main></html>\n",
         counted(count, "JSON report").text, count == 1 ? "quotes" : "quote");
    return buffer_check(text, error);
}

void page_free(struct page *page) {
    for (size_t i = 0; i < vector_count(&page->runs); i++)
        digest_free(&page->runs.items[i]);
    vector_free(&page->runs);
}
