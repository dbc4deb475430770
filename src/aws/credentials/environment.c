/* Keys from environment variables. */
#include "aws/credentials/source.h"

bool credentials_from_environment(const struct credentials_source *source, struct fetch_terms terms,
                                  struct credentials *credentials, rekey_error *error) {
    (void)source, (void)terms;
    struct credentials_text text = {.key_id = environment("AWS_ACCESS_KEY_ID"),
                                    .secret = environment("AWS_SECRET_ACCESS_KEY"),
                                    .token = environment("AWS_SESSION_TOKEN")};
    return credentials_set(credentials, text, "the environment", error);
}
