#include "cli/command.h"

extern const struct command INIT_COMMAND;
extern const struct command TRANSLATE_COMMAND;
extern const struct command RUN_COMMAND;
extern const struct command VERIFY_COMMAND;
extern const struct command LOOKUP_COMMAND;
extern const struct command EXPORT_COMMAND;
extern const struct command IMPORT_COMMAND;
extern const struct command STATUS_COMMAND;
extern const struct command BACKUP_COMMAND;
extern const struct command RESTORE_COMMAND;
extern const struct command FREEZE_COMMAND;
extern const struct command STRESS_COMMAND;
extern const struct command LOAD_USERS_COMMAND;
extern const struct command LOAD_ORDERS_COMMAND;
extern const struct command SHOW_COMMAND;
extern const struct command AUDIT_COMMAND;
extern const struct command REPORT_COMMAND;

const struct command *const COMMANDS[] = {
    &INIT_COMMAND,       &TRANSLATE_COMMAND,   &RUN_COMMAND,
    &VERIFY_COMMAND,     &LOOKUP_COMMAND,      &STATUS_COMMAND,
    &BACKUP_COMMAND,     &RESTORE_COMMAND,     &EXPORT_COMMAND,
    &IMPORT_COMMAND,     &FREEZE_COMMAND,      &STRESS_COMMAND,
    &LOAD_USERS_COMMAND, &LOAD_ORDERS_COMMAND, &SHOW_COMMAND,
    &AUDIT_COMMAND,      &REPORT_COMMAND,      NULL,
};
