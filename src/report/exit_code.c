#include "report/exit_code.h"

enum exit_code exit_code_for(rekey_status failure) {
    return failure == REKEY_USAGE       ? EXIT_USAGE
           : failure == REKEY_TRY_LATER ? EXIT_TRY_LATER
                                        : EXIT_FAILED;
}

static enum exit_code worse(enum exit_code a, enum exit_code b) {
    const enum exit_code worst_first[] = {EXIT_USAGE, EXIT_FAILED, EXIT_TRY_LATER, EXIT_FINDINGS};
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        if (a == worst_first[i] || b == worst_first[i])
            return worst_first[i];
    return EXIT_DONE;
}

enum exit_code exit_code_of_run(const struct run *run, const rekey_error *failure) {
    enum exit_code code = failure         ? exit_code_for(failure->status)
                          : run->findings ? EXIT_FINDINGS
                                          : EXIT_DONE;
    struct file_range files = file_list_all(&run->list);
    for (const struct run_file *file = files.begin; file < files.end; file++) {
        if (file->outcome == OUTCOME_FAILED)
            code = worse(code, exit_code_for(file->failure));
        if (file->outcome == OUTCOME_REJECTS)
            code = worse(code, EXIT_FINDINGS);
    }
    return code;
}
