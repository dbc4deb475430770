#include "report/page/verdict.h"

#include "report/page/html.h"

#define MEND_REJECTS                                                                              \
    "What was rejected is in the work folder's rejects file, with the reasons in the log beside " \
    "it. Mend the source and run again, or accept that it is left out."
#define SEE_DIFFERENCES \
    "Do not rely on the translation yet. The log in the work folder lists every difference."
#define LOAD_MISSING "Load the files again, which adds only what is missing."
#define SEE_AUDIT \
    "The audit printed each difference: decide whether the table or the files are right."
#define SEE_FAULTS \
    "Translate nothing more with this store until the faults in the log are explained."

static const struct finding {
    const char *section, *key, *noun, *rest, *advice;
} FINDINGS[] = {
    {"differences", "wrong_uuids", "wrong UUID", "", SEE_DIFFERENCES},
    {"differences", "unknown_ids", "ID", " that the store lacks", SEE_DIFFERENCES},
    {"differences", "changed_cells", "changed cell", "", SEE_DIFFERENCES},
    {"differences", "missing_rows", "missing row", "", SEE_DIFFERENCES},
    {"differences", "extra_rows", "extra row", "", SEE_DIFFERENCES},
    {"faults", "bad_items", "item", " that cannot be read as a mapping", SEE_FAULTS},
    {"faults", "shared_uuids", "UUID", " serving two IDs", SEE_FAULTS},
    {"audit", "wrong_counts", "wrong order count", "", "rekey audit --repair corrects the counts."},
    {"audit", "orders_without_user", "order", " without a user", "Load the missing users."},
    {"audit", "orders_stored_twice", "order", " stored twice",
     "The audit printed each order that is stored twice: decide which copy is wrong."},
    {"audit", "wrong_owners", "order", " claimed for the wrong user",
     "rekey audit --repair corrects the claims."},
    {"audit", "missing_users", "user", " missing from the table", LOAD_MISSING},
    {"audit", "missing_orders", "order", " missing from the table", LOAD_MISSING},
    {"audit", "changed_users", "user", " stored otherwise than in the files", SEE_AUDIT},
    {"audit", "changed_orders", "order", " stored otherwise than in the files", SEE_AUDIT},
    {"audit", "extra_orders", "order", " that the files lack", SEE_AUDIT},
    {"mappings", "conflicts", "conflict", "", "The log in the work folder lists the conflicts."},
    {"rows", "rejected", "rejected row", "", MEND_REJECTS},
    {"users", "rejected", "rejected user", "", MEND_REJECTS},
    {"orders", "rejected", "rejected order", "", MEND_REJECTS},
    {"users", "changed", "user", " stored otherwise than in the file",
     "The rejects log says how the users differ."},
    {"orders", "changed", "order", " stored otherwise than in the file",
     "The rejects log says how the orders differ."},
};

bool verdict_minds(const char *section, const char *key) {
    for (size_t i = 0; i < COUNT_OF(FINDINGS); i++)
        if (same_text(FINDINGS[i].section, section) && same_text(FINDINGS[i].key, key))
            return true;
    return false;
}

static const char *subject(const struct digest *run) {
    static const char *const SUBJECTS[][2] = {
        {"translate", "translation"}, {"run", "job"},
        {"verify", "check"},          {"load", "load"},
        {"audit", "audit"},           {"import", "import"},
        {"export", "export"},         {"backup", "backup"},
        {"restore", "restore"},       {"stress", "stress test"},
    };
    for (size_t i = 0; i < COUNT_OF(SUBJECTS) && !run->dry_run; i++)
        if (digest_is(run, SUBJECTS[i][0]))
            return SUBJECTS[i][1];
    return run->dry_run ? "dry run" : "run";
}

/* "1 row was", "2 rows would be" */
static struct short_text were(const struct digest *run, uint64_t count, const char *noun) {
    return phrase("%s %s", counted(count, noun).text,
                  run->dry_run ? "would be"
                  : count == 1 ? "was"
                               : "were");
}

static bool has(const struct digest *run, const char *section) {
    return json_object_get(run->report, section);
}

static void say_clean(struct digest *run) {
    struct buffer *out = &run->verdict;
    const char *loaded = has(run, "orders") ? "orders" : "users";
    const char *noun = has(run, "orders") ? "new order" : "new user";
    uint64_t rejected = digest_count(run, "rows", "rejected");
    if (run->files && run->files_skipped == run->files) {
        html(out, "There was nothing new: %s done by earlier runs",
             run->files == 1 ? "the file was" : "all files were");
    } else if (digest_translates(run)) {
        html(out, "%s translated", were(run, run->rows_written, "row").text);
        if (has(run, loaded))
            html(out, " and %s loaded", counted(digest_count(run, loaded, "created"), noun).text);
        html(out, ", with none rejected");
    } else if (digest_is(run, "load")) {
        html(out, "%s loaded", were(run, digest_count(run, loaded, "created"), noun).text);
        if (digest_count(run, loaded, "changed"))
            html(out, " and %ju overwritten", digest_count(run, loaded, "changed"));
        html(out, ", with none rejected");
    } else if (digest_is(run, "verify") && has(run, "differences")) {
        html(out, "The translation matches its source: %s checked",
             were(run, run->rows_read, "row").text);
        if (rejected)
            html(out, ", %ju of them left out as bad", rejected);
    } else if (digest_is(run, "verify")) {
        html(out, "The store is sound: %s checked",
             were(run, digest_ids(run, "checked"), "mapping").text);
    } else if (digest_is(run, "audit")) {
        html(out, "The table is sound, with %s and %s",
             counted(digest_count(run, "audit", "users"), "user").text,
             counted(digest_count(run, "audit", "orders"), "order").text);
        if (digest_count(run, "audit", "repaired"))
            html(out, ", after %s", counted(digest_count(run, "audit", "repaired"), "repair").text);
    } else if (digest_is(run, "import")) {
        html(out, "%s imported, with no conflict",
             were(run, digest_count(run, "mappings", "created"), "new mapping").text);
    } else if (digest_is(run, "export")) {
        html(out, "%s exported", were(run, run->rows_written, "mapping").text);
    } else if (digest_is(run, "stress")) {
        html(out, "Workers raced for %s, and always agreed on the UUID",
             counted(count_in(run->report, "raced_keys"), "ID").text);
    } else {
        html(out, "The %s finished cleanly", subject(run));
    }
    html(&run->details, "%s",
         has(run, "init_command") ? "Keep the init command, below, with the export."
         : run->dry_run           ? "To do it for real, leave out --dry-run."
                                  : "There is nothing to mend.");
}

static void say_findings(struct digest *run) {
    const struct finding *found[COUNT_OF(FINDINGS)];
    size_t count = 0;
    for (const struct finding *each = FINDINGS; each < FINDINGS + COUNT_OF(FINDINGS); each++)
        if (digest_count(run, each->section, each->key) &&
            !(digest_is(run, "verify") && same_text(each->section, "rows")))
            found[count++] = each;
    if (digest_is(run, "verify") || digest_is(run, "audit"))
        html(&run->verdict, "The %s found ", subject(run));
    else
        html(&run->verdict, run->dry_run ? "A real run would end with " : "The %s ended with ",
             subject(run));
    for (size_t i = 0; i < count; i++) {
        html(&run->verdict, "%s%s%s",
             i == 0          ? ""
             : i + 1 < count ? ", "
                             : " and ",
             counted(digest_count(run, found[i]->section, found[i]->key), found[i]->noun).text,
             found[i]->rest);
        if (i == 0 || !same_text(found[i]->advice, found[i - 1]->advice))
            html(&run->details, "%s ", found[i]->advice);
    }
    if (!count) {
        html(&run->verdict, "something to look at");
        html(&run->details, "The counts are below, and the run's own messages list each case.");
    }
}

static void say_failure(struct digest *run) {
    bool stopped = same_text(text_in(run->report, "status"), "interrupted");
    html(&run->verdict, "The %s %s", subject(run), stopped ? "was interrupted" : "failed");
    if (run->files > 1 && run->files_failed)
        html(&run->verdict, ": %ju of %ju files did not finish", run->files_failed, run->files);
    html(&run->details, "%s",
         stopped ? "Run the same command again."
         : count_in(run->report, "exit_code") == 75
             ? "The cause may pass by itself. Run the same command again later."
             : "Mend the cause, and run the command again.");
    if (digest_translates(run) && !run->dry_run)
        html(&run->details, " That is safe: an ID keeps the UUID that it has been given.");
}

void verdict_write(struct digest *run) {
    uint64_t violations = count_in(run->report, "violations");
    html(&run->details, "<p class=advice>%s", run->dry_run ? "This dry run changed nothing. " : "");
    if (violations) {
        html(&run->verdict, "The stress test found %s", counted(violations, "violation").text);
        html(&run->details, "Keep no real store on this disk or service.");
    } else if (run->tone == TONE_FAILED) {
        say_failure(run);
    } else if (run->tone == TONE_FINDINGS) {
        say_findings(run);
    } else if (digest_is(run, "stress") && !count_in(run->report, "raced_keys")) {
        run->tone = TONE_FINDINGS;
        html(&run->verdict, "The stress test proves nothing: no two workers raced");
        html(&run->details, "Run it again with more --workers.");
    } else {
        say_clean(run);
    }
    size_t doubts = json_array_size(json_object_get(run->report, "overruled"));
    if (doubts) {
        html(&run->verdict, "; %s overruled", counted((uint64_t)doubts, "doubt").text);
        html(&run->details, " Make sure that each --allow was meant.");
    }
    html(&run->verdict, ".");
    html(&run->details, "</p>");
    if (*text_in(run->report, "error"))
        html(&run->details, "<p class=error>%s</p>", text_in(run->report, "error"));
}
