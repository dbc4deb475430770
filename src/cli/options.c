#include "cli/arguments.h"

#include "base/text.h"
#include "io/source.h"

#include <errno.h>
#include <stdlib.h>

/* Digits and nothing before them. Gives what follows, or NULL. */
static const char *take_number(const char *text, uint64_t most, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return is_digit(*text) && !errno && *number <= most ? end : NULL;
}

static const char *take_decimal(const char *text, double most, double *number) {
    char *end;
    *number = strtod(text, &end);
    return (is_digit(*text) || *text == '.') && end > text && *number <= most ? end : NULL;
}

static bool is_end(const char *rest) {
    return rest && !*rest;
}

static bool parse_between(const char *text, unsigned least, unsigned most, unsigned *field) {
    uint64_t number;
    bool ok = is_end(take_number(text, most, &number)) && number >= least;
    *field = (unsigned)number;
    return ok;
}

static bool parse_flag(const char *text, void *field) {
    *(bool *)field = !text || strcasecmp(text, "true") == 0;
    return *(bool *)field || strcasecmp(text, "false") == 0;
}

static bool parse_name(const char *text, void *field) {
    *(const char **)field = text;
    return *text;
}

static bool parse_pool_size(const char *text, void *field) {
    return parse_between(text, 1, 4096, field);
}

static bool parse_count(const char *text, void *field) {
    return parse_between(text, 1, 1000000000, field);
}

static bool parse_footer(const char *text, void *field) {
    return parse_between(text, 0, FOOTER_ROWS_MAX, field);
}

static bool parse_rate(const char *text, void *field) {
    return is_end(take_decimal(text, 1e9, field)) && *(double *)field > 0;
}

static bool parse_seconds(const char *text, void *field) {
    double *seconds = field;
    bool ok = is_end(take_decimal(text, 1e9, seconds));
    *seconds = *seconds > 0 ? *seconds : 1e-9; /* to a store, 0 means the default */
    return ok;
}

static bool parse_reject_limit(const char *text, void *field) {
    struct reject_limit *limit = field;
    *limit = (struct reject_limit){0};
    if (!strchr(text, '%'))
        return is_end(take_number(text, UINT64_MAX, &limit->rows));
    const char *rest = take_decimal(text, 100, &limit->percent);
    return rest && strcmp(rest, "%") == 0;
}

static bool parse_rows(const char *text, void *field) {
    struct expected_rows *rows = field;
    return rows->given = is_end(take_number(text, UINT64_MAX, &rows->count));
}

static bool parse_shard(const char *text, void *field) {
    struct shard *shard = field;
    uint64_t index;
    const char *rest = take_number(text, UINT32_MAX, &index);
    shard->index = (unsigned)index;
    return rest && *rest == '/' && parse_count(rest + 1, &shard->count) && index < shard->count;
}

static bool parse_delimiter(const char *text, void *field) {
    if (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    *(char *)field = *text;
    return strlen(text) == 1 && !strchr("\"\r\n", *text) && (unsigned char)*text < 0x80 &&
           !strchr("0123456789abcdef-", *text); /* those would split a UUID */
}

static bool parse_encoding(const char *text, void *field) {
    return parse_name(text, field) && encoding_is_known(text);
}

static bool parse_export_format(const char *text, void *field) {
    *(bool *)field = strcmp(text, "dynamodb") == 0;
    return *(bool *)field || strcmp(text, "csv") == 0;
}

static const struct option_type EXPORT_FORMAT = {parse_export_format,
                                                 .expected = "csv or dynamodb"};
static const struct option_type FLAG = {parse_flag, .expected = "true or false"};
static const struct option_type PATH = {parse_name, "a name", .is_path = true};
static const struct option_type NAME = {parse_name, .expected = "a name"};
static const struct option_type LIST = {NULL, .expected = ""};
static const struct option_type POOL_SIZE = {parse_pool_size,
                                             .expected = "a number from 1 to 4096"};
static const struct option_type COUNT = {parse_count, .expected = "a number from 1 to 1000000000"};
static const struct option_type FOOTER = {parse_footer,
                                          .expected = "a number of rows up to 100000"};
static const struct option_type ROWS = {parse_rows, .expected = "a number of rows"};
static const struct option_type RATE = {parse_rate, .expected = "a number above 0"};
static const struct option_type SECONDS = {parse_seconds, .expected = "a number of seconds"};
static const struct option_type REJECT_LIMIT = {
    parse_reject_limit, .expected = "a number of rows, or a share such as 0.5%"};
static const struct option_type SHARD = {parse_shard,
                                         .expected = "I/N with I from 0 to N-1, such as 0/4"};
static const struct option_type DELIMITER = {
    parse_delimiter, .expected = "one character, such as ';' or '|', or the word tab"};
static const struct option_type ENCODING = {
    parse_encoding, .expected = "a name from 'iconv -l', such as windows-1252"};

#define INTO(parsed_as, field) .type = &(parsed_as), .offset = offsetof(struct arguments, field)

const struct option_spec OPTIONS[OPTION_COUNT] = {
    [OPTION_STORE] = {"store", "STORE", "a folder, or dynamodb://TABLE; default: $REKEY_STORE",
                      INTO(PATH, store.location)},
    [OPTION_EXPECT_STORE] = {"expect-store", "IDENTITY",
                             "fail on any store but the one for which init printed this",
                             INTO(NAME, store.expect_identity)},
    [OPTION_KIND] = {"kind", "NAME:RULE",
                     "declare a kind of ID; RULE is integer, mixed or text; repeatable",
                     INTO(LIST, kinds)},
    [OPTION_NULL] = {"null", "KIND=TOKEN",
                     "take TOKEN, such as GUEST, for a missing ID; repeatable", INTO(LIST, nulls)},
    [OPTION_SCOPED] =
        {"scoped", "KIND",
         "this new kind's IDs are unique only within a scope, such as a shop; repeatable",
         INTO(LIST, scoped)},
    [OPTION_ID] = {"id", "KIND=COLUMN", "a column of legacy IDs, and their kind; repeatable",
                   INTO(LIST, columns.ids)},
    [OPTION_SCOPE] = {"scope", "KIND=COLUMN",
                      "the column that gives a scoped kind's scope in each row; repeatable",
                      INTO(LIST, columns.scopes)},
    [OPTION_SCOPE_IS] = {"scope-is", "KIND=VALUE", "a scoped kind's scope in all rows; repeatable",
                         INTO(LIST, columns.fixed_scopes)},
    [OPTION_MATCH] =
        {"match", "COLUMN=REGEX",
         "in this --id column, the IDs are the pattern's matches, or its first group; repeatable",
         INTO(LIST, columns.matches)},
    [OPTION_NO_CREATE] = {"no-create", "KIND",
                          "an ID of this kind that the store lacks makes a bad row; repeatable",
                          INTO(LIST, columns.no_create)},
    [OPTION_UUID] = {"uuid", "COLUMN", "in a crosswalk of one kind, the column of UUIDs",
                     INTO(NAME, uuid_column)},
    [OPTION_OUTPUT] = {"output", "FILE", "where to write; - is standard output",
                       INTO(NAME, destination.file), 'o'},
    [OPTION_OUT_DIR] =
        {"out-dir", "DIR",
         "the folder to write to; each input keeps its name, or its path within its folder",
         INTO(PATH, destination.folder)},
    [OPTION_JOB] = {"job", "FILE", "check all that this job file describes", INTO(NAME, job_file)},
    [OPTION_INPUT] = {"input", "DIR", "the folder of exports", INTO(PATH, input)},
    [OPTION_IGNORE] = {"ignore", "PATTERN", "pass over these files of the input; repeatable",
                       INTO(LIST, ignore)},
    [OPTION_FILES] = {"files", "PATTERN", "the files of the input that a table takes; repeatable",
                      INTO(LIST, files)},
    [OPTION_DROP] = {"drop", "COLUMN", "empty this column's cells; repeatable",
                     INTO(LIST, columns.drop)},
    [OPTION_KEEP] = {"keep", "COLUMN", "accept that this column repeats a legacy ID; repeatable",
                     INTO(LIST, columns.keep)},
    [OPTION_DELIMITER] = {"delimiter", "C",
                          "the separator; default: whichever of , ; tab | the header uses",
                          INTO(DELIMITER, run.reading.delimiter)},
    [OPTION_NO_HEADER] = {"no-header", NULL, "number the columns from 1; needs --delimiter",
                          INTO(FLAG, run.reading.no_header)},
    [OPTION_SKIP_FOOTER] = {"skip-footer", "N", "leave out the last N rows that are not blank",
                            INTO(FOOTER, run.reading.skip_footer)},
    [OPTION_ENCODING] = {"encoding", "NAME", "convert from this encoding to UTF-8",
                         INTO(ENCODING, run.reading.encoding)},
    [OPTION_NO_QUOTES] = {"no-quotes", NULL, "a quote is text, as in most TSV",
                          INTO(FLAG, run.reading.no_quotes)},
    [OPTION_BACKSLASH] =
        {"backslash", NULL,
         "a backslash makes the next byte text, as in MySQL's and Redshift's exports",
         INTO(FLAG, run.reading.backslash)},
    [OPTION_EXPECT_ROWS] = {"expect-rows", "N",
                            "fail each file that does not have N rows, good and bad",
                            INTO(ROWS, run.expected_rows)},
    [OPTION_ALLOW] = {"allow", "DOUBT", "overrule this doubt about a file; repeatable",
                      INTO(LIST, run.allowed)},
    [OPTION_MAX_REJECTS] = {"max-rejects", "N|P%",
                            "bad rows to set aside in each file before it fails; default: 0",
                            INTO(REJECT_LIMIT, run.max_rejects)},
    [OPTION_DRY_RUN] = {"dry-run", NULL,
                        "check everything and report what would be created, but create nothing",
                        INTO(FLAG, run.dry_run)},
    [OPTION_RESUME] =
        {"resume", NULL,
         "skip each input that an earlier run finished cleanly, if nothing has changed",
         INTO(FLAG, run.resume)},
    [OPTION_SHARD] = {"shard", "I/N",
                      "take share I, from 0, of N shares of the inputs; for load, of the users",
                      INTO(SHARD, run.shard)},
    [OPTION_WORK_DIR] = {"work-dir", "DIR",
                         "for reports, rejects, receipts and scratch files; default: rekey-work",
                         INTO(PATH, runtime.work_dir)},
    [OPTION_REPORT] = {"report", "FILE", "where to write the JSON report; - is standard output",
                       INTO(PATH, run.report)},
    [OPTION_METRICS] = {"metrics", "FILE", "write figures for Prometheus's text-file collector",
                        INTO(PATH, run.metrics)},
    [OPTION_SHA256] = {"sha256", NULL, "put the checksum of each input and output into the report",
                       INTO(FLAG, run.checksums)},
    [OPTION_QUIET] = {"quiet", NULL, "say nothing when the exit code is 0",
                      INTO(FLAG, runtime.quiet), 'q'},
    [OPTION_THREADS] = {"threads", "N", "size of the pool; default: the CPUs that rekey may use",
                        INTO(POOL_SIZE, run.threads)},
    [OPTION_CONCURRENCY] =
        {"concurrency", "N",
         "DynamoDB requests in flight, of which 512 at most are used; default: 64",
         INTO(POOL_SIZE, runtime.limits.concurrency)},
    [OPTION_RATE] = {"rate", "N",
                     "DynamoDB write units a second; default: half of a table's capacity",
                     INTO(RATE, runtime.limits.write_rate)},
    [OPTION_READ_RATE] = {"read-rate", "N",
                          "DynamoDB read units a second; default: half of a table's capacity",
                          INTO(RATE, runtime.limits.read_rate)},
    [OPTION_RETRY_FOR] = {"retry-for", "SECONDS",
                          "how long to try without progress before exit 75; default: 300",
                          INTO(SECONDS, runtime.limits.retry_seconds)},
    [OPTION_REVERSE] = {"reverse", NULL, "go from UUIDs to legacy IDs",
                        INTO(FLAG, columns.reverse)},
    [OPTION_UNDO] = {"undo", NULL, "let the store create IDs again", INTO(FLAG, undo)},
    [OPTION_WORKERS] = {"workers", "N", "threads in each process; default: 32",
                        INTO(POOL_SIZE, workers)},
    [OPTION_PROCESSES] = {"processes", "N", "processes that race; default: 4",
                          INTO(POOL_SIZE, processes)},
    [OPTION_KEYS] = {"keys", "N", "IDs to race for; default: 500", INTO(COUNT, keys)},
    [OPTION_TABLE] = {"table", "NAME", "the DynamoDB table of users and orders", INTO(NAME, table)},
    [OPTION_USER] = {"user", "COLUMN", "the column of user IDs", INTO(NAME, user_column)},
    [OPTION_ORDER] = {"order", "COLUMN", "the column of order IDs; for show, an order's UUID",
                      INTO(NAME, order_column)},
    [OPTION_TIME] = {"time", "COLUMN",
                     "the column of order times; repeat it for a date and a time, which are joined "
                     "with a space",
                     INTO(LIST, time_columns)},
    [OPTION_TIME_FORMAT] = {"time-format", "FORMAT",
                            "a strptime format or epoch-ms, in place of ISO 8601; repeatable",
                            INTO(LIST, time_formats)},
    [OPTION_TIMEZONE] = {"timezone", "ZONE",
                         "the zone of times that name none, such as Europe/Berlin",
                         INTO(NAME, timezone)},
    [OPTION_RAW_IDS] = {"raw-ids", NULL, "accept IDs that are not UUIDs", INTO(FLAG, raw_ids)},
    [OPTION_SKIP_GUESTS] = {"skip-guests", NULL, "count orders with no user as skipped",
                            INTO(FLAG, skip_guests)},
    [OPTION_OVERWRITE] = {"overwrite", NULL,
                          "replace what is stored where it differs from the file",
                          INTO(FLAG, overwrite)},
    [OPTION_LATEST] = {"latest", "N", "only the newest N orders", INTO(COUNT, latest)},
    [OPTION_REPAIR] = {"repair", NULL, "mend what can safely be mended", INTO(FLAG, repair)},
    [OPTION_JSON] = {"json", NULL, "print JSON", INTO(FLAG, json)},
    [OPTION_COUNT_ALL] = {"count", NULL, "read every mapping, to count them and give their digest",
                          INTO(FLAG, count_all)},
    [OPTION_FORMAT] = {"format", "FORMAT", "csv, or dynamodb for its import from S3; default: csv",
                       INTO(EXPORT_FORMAT, for_dynamodb)},
    [OPTION_SALVAGE] = {"salvage", NULL, "pass over damage, and list what is lost",
                        INTO(FLAG, store.salvage)},
    [OPTION_HELP] = {"help", NULL, "show this help", INTO(FLAG, help), 'h'},
};
