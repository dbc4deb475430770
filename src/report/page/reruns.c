#include "report/page/reruns.h"

#include <stdlib.h>
#include <xxhash.h>

/* A name that was done cleanly twice may stand for a new export each night. The next night then
 * makes up for nothing. */
#define SAME_NIGHT_SECONDS ((time_t)12 * 3600)

static uint64_t hash_on(uint64_t hash, const char *word) {
    return XXH3_64bits_withSeed(word, strlen(word), hash);
}

void reruns_note_attempts(struct digest *run) {
    uint64_t command = hash_on(hash_on(0, run->command), text_in(run->report, "table"));
    json_t *files = json_object_get(run->report, "files"), *file;
    bool files_explain_it = false;
    size_t i;
    json_array_foreach(files, i, file) {
        files_explain_it |= tone_of_status(text_in(file, "status")) == run->tone;
    }
    json_array_foreach(files, i, file) {
        const char *input = text_in(file, "input"), *status = text_in(file, "status");
        uint64_t work = hash_on(hash_on(hash_on(command, text_in(file, "step")), input),
                                text_in(file, "output"));
        vector_push(&run->attempts,
                    {.work = work,
                     .tone = files_explain_it ? tone_of_status(status) : run->tone,
                     .skipped = same_text(status, "skipped"),
                     .nameless = same_text(input, "-") ||
                                 slice_starts_with(slice_of(input), SLICE("/dev/"))});
    }
}

/* An attempt, and whose it is. */
struct entry {
    const struct attempt *attempt;
    struct digest *run;
};

static int by_work_and_time(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    if (a->attempt->work != b->attempt->work)
        return a->attempt->work < b->attempt->work ? -1 : 1;
    return (a->run > b->run) - (a->run < b->run);
}

static bool was_done(const struct entry *entry) {
    return entry->attempt->tone == TONE_CLEAN && !entry->attempt->skipped && !entry->run->dry_run;
}

/* The entries are all the attempts at one piece of work. */
static void judge(const struct entry *entries, size_t count) {
    size_t times_done = 0;
    for (size_t i = 0; i < count; i++)
        times_done += was_done(&entries[i]);
    /* By `dry_run` and tone, the next run that ended so. A dry run counts only for another. */
    const struct digest *next[2][TONE_COUNT] = {0};
    for (size_t i = count; i-- > 0;) {
        const struct attempt *attempt = entries[i].attempt;
        struct digest *run = entries[i].run;
        bool settled = attempt->tone == TONE_CLEAN;
        for (enum tone better = TONE_CLEAN; better < attempt->tone && !attempt->nameless;
             better++) {
            const struct digest *rerun = next[run->dry_run][better];
            settled |=
                rerun && (times_done < 2 || rerun->started - run->started < SAME_NIGHT_SECONDS);
        }
        run->made_up_for &= settled;
        next[true][attempt->tone] = next[run->dry_run][attempt->tone] = run;
    }
}

bool reruns_find(struct digest *runs, size_t count) {
    VECTOR(struct entry) all = {0};
    for (struct digest *run = runs; run < runs + count; run++) {
        run->made_up_for = run->tone != TONE_CLEAN && vector_count(&run->attempts);
        for (size_t i = 0; i < vector_count(&run->attempts); i++)
            vector_push(&all, {&run->attempts.items[i], run});
    }
    size_t total = vector_count(&all);
    if (total)
        qsort(all.items, total, sizeof *all.items, by_work_and_time);
    for (size_t first = 0, end = 0; first < total; first = end) {
        while (end < total && all.items[end].attempt->work == all.items[first].attempt->work)
            end++;
        judge(all.items + first, end - first);
    }
    bool ok = !all.bytes.failed;
    vector_free(&all);
    return ok;
}
