/* Keys of the profile's role_arn, assumed with those of its source. */
#include "aws/credentials/sts.h"

bool credentials_from_role(const struct credentials_source *source, struct fetch_terms terms,
                           struct credentials *credentials, rekey_error *error) {
    const struct profile *profile = &source->profile;
    struct sts_request request = {.action = "AssumeRole",
                                  .role_arn = profile_value(profile, "role_arn"),
                                  .session_name = profile_value(profile, "role_session_name"),
                                  .external_id = profile_value(profile, "external_id"),
                                  .duration_seconds = profile_value(profile, "duration_seconds")};
    return sts_assume(source, terms, &request, credentials, error);
}
