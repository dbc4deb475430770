/* Keys of a role, in exchange for the token in a file, as Kubernetes gives one to a pod. */
#include "aws/credentials/sts.h"

static const char *setting(const struct credentials_source *source, const char *variable,
                           const char *key) {
    return source->reads_environment ? profile_setting(&source->profile, variable, key)
                                     : profile_value(&source->profile, key);
}

/* A complaint about a token may quote it, or as much as fits. */
static void hide_token(struct slice token, rekey_error *error) {
    const size_t telling = 16;
    if (token.size < telling)
        return;
    char *quote = memmem(error->message, strlen(error->message), token.data, telling);
    if (quote)
        memcpy(quote, "...", sizeof "...");
}

bool credentials_from_web_identity(const struct credentials_source *source,
                                   struct fetch_terms terms, struct credentials *credentials,
                                   rekey_error *error) {
    const char *path = setting(source, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    struct sts_request request = {
        .action = "AssumeRoleWithWebIdentity",
        .role_arn = setting(source, "AWS_ROLE_ARN", "role_arn"),
        .session_name = setting(source, "AWS_ROLE_SESSION_NAME", "role_session_name")};
    if (!request.role_arn)
        return FAIL(error,
                    "a web identity needs a role (set AWS_ROLE_ARN, or role_arn in the profile)");
    struct buffer token = {0};
    bool ok = token_read(path, "the web identity token file", &token, error);
    request.web_identity_token = buffer_string(&token);
    ok = ok && sts_assume(source, terms, &request, credentials, error);
    if (!ok)
        hide_token(buffer_slice(&token), error);
    buffer_free(&token);
    return ok;
}
