/* A job file gives a job that can be relied on, or else a message that names the file. */
#include "fuzz.h"

#include "base/files.h"
#include "base/glob.h"
#include "cli/job_file.h"
#include "commands/job/description.h"

#include <sys/mman.h>
#include <unistd.h>

static void check_table(const struct job_table *table) {
    rekey_error error;
    REQUIRE(table->files.count && table->options.threads);
    REQUIRE(!table->options.reading.no_header || table->options.reading.delimiter);
    for (size_t i = 0; i < table->files.count; i++) {
        const char *pattern = table->files.items[i];
        bool is_plain = !strpbrk(pattern, "*?[\\") && *pattern != '.';
        REQUIRE(*pattern && (glob_matches(pattern, pattern) || !is_plain));
    }
    /* The command line beats every layer. */
    REQUIRE(table->options.allowed.count == 1 && !strcmp(*table->options.allowed.items, "leak"));

    struct id_columns ids = {0};
    if (id_columns_parse(&ids, &table->columns, &error))
        REQUIRE(ids.count == table->columns.ids.count);
    else
        REQUIRE(error.status == REKEY_USAGE);
    id_columns_free(&ids);
}

static void check_file(const char *path) {
    char *words[] = {(char[]){"run"}, (char[]){"--allow=leak"}, NULL};
    const enum option_id options[] = {OPTION_ALLOW, OPTIONS_END};
    struct arguments arguments;
    struct job_file *file;
    rekey_error error;
    optind = 0; /* starts getopt anew */
    REQUIRE(arguments_parse(&arguments, 2, words, options, &error));
    arguments.job_file = path;
    if (job_file_read(&arguments, &file, &error)) {
        REQUIRE(arguments.job->table_count);
        for (size_t i = 0; i < arguments.job->table_count; i++)
            check_table(&arguments.job->tables[i]);
    } else {
        REQUIRE(error.status == REKEY_USAGE &&
                slice_starts_with(slice_of(error.message), slice_of(path)));
    }
    job_file_free(file);
    arguments_free(&arguments);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[32];
    int descriptor = memfd_create("job", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    REQUIRE(
        file_write(descriptor, (struct slice){(const char *)data, size}, path, &(rekey_error){0}));
    check_file(path);
    close(descriptor);
    return 0;
}
