#include "aws/profile.h"

#include "aws/ini.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* A service is often started without HOME, and must not miss its profile and run as the instance.
 * Leaves `path` empty for a user who has no home. */
static bool expand_home(const char *given, struct path *path, rekey_error *error) {
    if (!slice_starts_with(slice_of(given), SLICE("~/")))
        return path_format(path, error, "%s", given);
    const char *home = environment("HOME");
    struct passwd entry, *found = NULL;
    char room[16 * KIB];
    if (!home && getpwuid_r(getuid(), &entry, room, sizeof room, &found) == 0 && found)
        home = entry.pw_dir;
    path->text[0] = '\0';
    return !home || path_format(path, error, "%s%s", home, given + 1);
}

static bool load_file(const char *variable, const char *usual, json_t *sections,
                      rekey_error *error) {
    struct path path;
    if (!expand_home(environment(variable) ? environment(variable) : usual, &path, error))
        return false;
    int descriptor = open(path.text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT || errno == ENOTDIR ||
               FAIL_ERRNO(error, "cannot open %s", path.text);

    struct buffer text = {0};
    bool ok = file_read_small(descriptor, path.text, &text, error);
    close(descriptor);
    if (ok && !ini_parse(buffer_slice(&text), sections, error)) {
        error_prefix(error, "%s:", path.text);
        ok = false;
    }
    buffer_free(&text);
    return ok;
}

static const json_t *find_section(const json_t *sections, const char *prefix, const char *name) {
    char whole[512];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    return json_object_get(sections, whole);
}

bool profile_find(const struct profile *loaded, const char *name, struct profile *found) {
    *found = (struct profile){loaded->credentials_file, loaded->config_file, .name = name};
    found->credentials = find_section(found->credentials_file, "", name);
    found->config = find_section(found->config_file, "profile ", name);
    if (!found->config && strcmp(name, "default") == 0)
        found->config = find_section(found->config_file, "", name);
    const char *services = profile_value(found, "services");
    if (services)
        found->services = find_section(found->config_file, "services ", services);
    return found->credentials || found->config;
}

static bool choose(struct profile *profile, rekey_error *error) {
    const char *named = environment("AWS_PROFILE");
    named = named ? named : environment("AWS_DEFAULT_PROFILE");
    return profile_find(profile, named ? named : "default", profile) || !named ||
           FAIL(error,
                "the AWS profile \"%s\" is in neither the config nor the credentials file (check "
                "AWS_PROFILE)",
                named);
}

bool profile_load(struct profile *profile, rekey_error *error) {
    json_t *credentials = json_object(), *config = json_object();
    *profile = (struct profile){.credentials_file = credentials, .config_file = config};
    return ((credentials && config) || FAIL_MEMORY(error)) &&
           load_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", credentials, error) &&
           load_file("AWS_CONFIG_FILE", "~/.aws/config", config, error) && choose(profile, error);
}

void profile_free(struct profile *profile) {
    json_decref(profile->credentials_file);
    json_decref(profile->config_file);
}

const char *section_value(const json_t *section, const char *key) {
    const char *value = json_string_value(json_object_get(section, key));
    return value && *value ? value : NULL;
}

const char *profile_value(const struct profile *profile, const char *key) {
    const char *value = section_value(profile->credentials, key);
    return value ? value : section_value(profile->config, key);
}

const char *profile_setting(const struct profile *profile, const char *variable, const char *key) {
    return environment(variable) ? environment(variable) : profile_value(profile, key);
}

bool setting_is_true(const char *value) {
    return value && strcasecmp(value, "true") == 0;
}
