#include "commands/stress/stress.h"
#include "base/clock.h"
#include "base/json.h"
#include "cli/command.h"
#include "cli/console.h"
#include "io/output.h"
#include "report/report.h"

#include <math.h>
#include <stdio.h>

/* The help in options.c names these too. */
enum {
    DEFAULT_WORKERS = 32,
    DEFAULT_PROCESSES = 4,
    DEFAULT_KEYS = 500
};

static uint64_t per_second(const struct stress_result *result) {
    return result->operations ? (uint64_t)ceil((double)result->operations / result->seconds) : 0;
}

static const char *status_of(const struct stress_result *result, const rekey_error *failure) {
    if (failure)
        return failure->status == REKEY_INTERRUPTED ? "interrupted" : "failed";
    return result->violations ? "violations" : "ok";
}

static json_t *report_of(const struct stress_request *request, const struct stress_result *result,
                         time_t started_at, const rekey_error *failure) {
    return json_pack(
        "{si ss ss ss so ss s{so} si si si sf sI sI sI sI sI sI sI so}", "format", 1, "version",
        REKEY_VERSION, "command", "stress", "status", status_of(result, failure), "error",
        json_escaped(failure ? failure->message : NULL), "started_at",
        clock_iso_8601(started_at).text, "store", "location", json_escaped(request->terms.location),
        "processes", request->terms.processes, "workers", request->terms.workers, "keys",
        request->keys, "seconds", round(result->seconds * 1e3) / 1e3, "operations",
        (json_int_t)result->operations, "lookups", (json_int_t)result->lookups, "contended",
        (json_int_t)result->contended, "raced_keys", (json_int_t)result->raced_keys, "created",
        (json_int_t)result->created, "violations", (json_int_t)result->violations, "per_second",
        (json_int_t)per_second(result), "latency_ms", histogram_json(&result->latency));
}

/* Consumes the report. */
static bool save_report(json_t *report, struct location location, const struct runtime *runtime,
                        rekey_error *error) {
    struct buffer text = {0};
    bool ok = report_text(report, &text, error) &&
              output_save(location, buffer_slice(&text), runtime, error);
    buffer_free(&text);
    json_decref(report);
    return ok;
}

static void print_summary(const struct stress_request *request,
                          const struct stress_result *result) {
    const struct histogram *latency = &result->latency;
    say("%s violation%s after %.2f s", result->violations ? grouped(result->violations).text : "no",
        plural(result->violations), result->seconds);
    fprintf(stderr, "  workers    %u in all, %u a process\n",
            request->terms.processes * request->terms.workers, request->terms.workers);
    fprintf(stderr, "  keys       %s created, %s raced for\n", grouped(result->created).text,
            grouped(result->raced_keys).text);
    fprintf(stderr, "  claims     %s made, %s overlapped, %s a second, each with a lookup\n",
            grouped(result->operations).text, grouped(result->contended).text,
            grouped(per_second(result)).text);
    fprintf(stderr, "  latency    %.3f ms p50, %.3f p90, %.3f p99, %.3f max\n",
            histogram_quantile(latency, 0.5) * 1e3, histogram_quantile(latency, 0.9) * 1e3,
            histogram_quantile(latency, 0.99) * 1e3, latency->longest * 1e3);
    if (!result->raced_keys && !result->violations)
        say("no two claims overlapped on a new key, so this run proves nothing; raise --workers");
}

static enum exit_code run_stress(const struct arguments *arguments) {
    struct stress_request request = {
        .terms = {.location = arguments->store.location,
                  .limits = arguments->runtime.limits,
                  .processes = arguments->processes ? arguments->processes : DEFAULT_PROCESSES,
                  .workers = arguments->workers ? arguments->workers : DEFAULT_WORKERS},
        .keys = arguments->keys ? arguments->keys : DEFAULT_KEYS};
    struct stress_result result = {0};
    rekey_error failure, error;
    struct location report;
    time_t started_at = time(NULL);
    if (!location_parse(arguments->run.report, LOCATION_STDOUT, &report, &error) ||
        !location_make_folder(report, &error))
        return command_failed(&error);
    bool ok = stress(&request, &arguments->runtime, &result, &failure);
    enum exit_code code = !ok                 ? command_failed(&failure)
                          : result.violations ? EXIT_FINDINGS
                                              : EXIT_DONE;
    if (ok && (result.violations || !arguments->runtime.quiet))
        print_summary(&request, &result);
    if (report.type && code != EXIT_USAGE &&
        !save_report(report_of(&request, &result, started_at, ok ? NULL : &failure), report,
                     &arguments->runtime, &error))
        return command_failed(&error);
    return code;
}

const struct command STRESS_COMMAND = {
    .name = "stress",
    .synopsis = "--store NEW [--workers N] [--processes N] [--keys N]",
    .summary = "race for IDs in a scratch store, and check that none gets two UUIDs",
    .description = "Creates a scratch store, has every worker claim every key through the store's "
                   "own conditional put, checks all the answers, and removes the store. Refuses a "
                   "store that exists. A violation gives exit code 3. In DynamoDB, each worker "
                   "costs a write and a read for each key.",
    .examples = "rekey stress --store ./scratch --processes 4 --workers 256\n"
                "rekey stress --store dynamodb://RekeyScratch --keys 100 --report stress.json\n",
    .options = {OPTION_STORE, OPTION_WORKERS, OPTION_PROCESSES, OPTION_KEYS, OPTION_WORK_DIR,
                OPTION_REPORT, OPTION_QUIET, OPTION_RETRY_FOR, OPTION_HELP},
    .needs_store = true,
    .main = run_stress,
};
