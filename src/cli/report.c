#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "commands/report/draw.h"

#include <strings.h>

/* A slip such as `-o *.json` or `-o orders.csv` must cost no file. */
static bool check_page_name(const char *name, rekey_error *error) {
    const char *ending = name ? strrchr(name, '.') : NULL;
    return (name && strcmp(name, "-") == 0) ||
           (ending && (strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0)) ||
           FAIL_AS(error, REKEY_USAGE, "name a page that ends in .html, as in: -o report.html");
}

static enum exit_code run_report(const struct arguments *arguments) {
    struct draw_request request = {arguments->operands.items, arguments->operands.count,
                                   arguments->destination.file, &arguments->runtime};
    rekey_error error;
    size_t drawn;
    if (!check_page_name(request.page, &error) || !draw_reports(&request, &drawn, &error))
        return command_failed(&error);
    if (!arguments->runtime.quiet && strcmp(request.page, "-") != 0)
        say("wrote %s from %s", request.page, counted(drawn, "report").text);
    return EXIT_DONE;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .synopsis = "REPORT... -o PAGE.html",
    .summary = "draw JSON reports as a page for people",
    .description = "Writes one HTML file that needs no network: the verdict, the counts, the files "
                   "with their columns and checksums, and plots over the run or by night. A REPORT "
                   "may be a folder, which stands for all reports below it. The exit code is 0 "
                   "once the page is written, whatever the reports say.",
    .examples = "rekey report rekey-work/new.csv.report.json -o report.html\n"
                "rekey report work/reports -o nights.html\n",
    .options = {OPTION_OUTPUT, OPTION_QUIET, OPTION_RETRY_FOR, OPTION_HELP},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .main = run_report,
};
