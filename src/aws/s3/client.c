#include "aws/s3/client.h"

#include "aws/s3/service.h"
#include "aws/tasks.h"
#include "aws/xml.h"

#define GRACE_SECONDS 2
#define REDIRECTS_MAX 2

void s3_client_close(struct s3_client *client) {
    aws_session_close(&client->session);
    json_decref(client->regions);
}

/* ---- Finding the bucket ---- */

static bool connect_once(struct s3_client *client, const struct runtime *runtime,
                         rekey_error *error) {
    if (!client->session.client && !client->failure.status) {
        rekey_error failure;
        if (!aws_session_open(&client->session, &S3_SERVICE, NULL, runtime, &failure))
            client->failure = failure;
    }
    return error_check_kept(&client->failure, error);
}

static bool find_endpoint(struct s3_target target, struct endpoint *endpoint, rekey_error *error) {
    struct s3_client *client = target.runtime->s3;
    struct slice bucket = s3_bucket(target.url);
    struct region region;
    pthread_mutex_lock(&client->mutex);
    bool ok = connect_once(client, target.runtime, error);
    const char *name =
        json_string_value(json_object_getn(client->regions, bucket.data, bucket.size));
    *endpoint = client->session.endpoint;
    if (ok && name)
        ok =
            region_parse(slice_of(name), &region, error) &&
            endpoint_find(&client->session.settings.profile, &S3_SERVICE, &region, endpoint, error);
    pthread_mutex_unlock(&client->mutex);
    return ok;
}

/* Only the region is taken from the reply, so a signed request goes to no host that it names. */
static bool learn_region(struct s3_target target, const struct s3_reply *reply, bool may_try_again,
                         rekey_error *error) {
    struct s3_client *client = target.runtime->s3;
    struct slice bucket = s3_bucket(target.url);
    const char *name = http_reply_header(&reply->http, "x-amz-bucket-region");
    name = name ? name : xml_text(xml_child(reply->document, "Error"), "Region");
    if (!may_try_again || !region_parse(slice_of(name), &(struct region){0}, error))
        return FAIL(error,
                    "%s: the bucket is not in this region or at this endpoint (check "
                    "AWS_REGION and AWS_ENDPOINT_URL_S3)",
                    target.url);
    pthread_mutex_lock(&client->mutex);
    if (!client->regions)
        client->regions = json_object();
    bool ok =
        json_object_setn_new(client->regions, bucket.data, bucket.size, json_string(name)) == 0;
    pthread_mutex_unlock(&client->mutex);
    return ok || FAIL_MEMORY(error);
}

/* ---- Calls ---- */

struct call {
    const char *result;
    struct s3_reply *reply;
};

static bool take_reply(void *context, struct aws_task *task, const struct aws_reply *reply,
                       rekey_error *error) {
    (void)error;
    struct call *call = context;
    const json_t *result = call->result ? xml_child(reply->document, call->result) : NULL;
    if (call->result && !result && !reply->refusal) {
        aws_retry(task, RETRY_CONFLICT, NOT_S3);
        return true;
    }
    *call->reply =
        (struct s3_reply){*reply->http, reply->refusal, json_incref(reply->document), result};
    *reply->http = (struct http_reply){0};
    return true;
}

static bool call_once(struct s3_target target, struct aws_request request, struct call call,
                      rekey_error *error) {
    struct s3_client *client = target.runtime->s3;
    struct endpoint endpoint;
    if (!find_endpoint(target, &endpoint, error))
        return false;
    struct buffer path = {0};
    s3_address(s3_bucket(target.url), s3_is_folder(target.url) ? "" : s3_key(target.url), &endpoint,
               &path);
    request.subject = target.url;
    request.endpoint = &endpoint;
    request.path = buffer_string(&path);
    request.tolerated[COUNT_OF(request.tolerated) - 1] = S3_WRONG_REGION;
    struct aws_work work = {.request = &request,
                            .reply = take_reply,
                            .context = &call,
                            .retry_seconds = client->gave_up ? 0.1 : 0,
                            .grace_seconds = target.outlasts_stop ? GRACE_SECONDS : 0,
                            .cancelled = target.cancelled};
    bool ok = buffer_check(&path, error) && aws_perform(client->session.client, &work, error);
    if (ok || error->status == REKEY_TRY_LATER)
        client->gave_up = !ok;
    buffer_free(&path);
    return ok;
}

bool s3_call(struct s3_target target, struct aws_request request, const char *result,
             struct s3_reply *reply, rekey_error *error) {
    *reply = (struct s3_reply){0};
    for (int redirects = 0;; redirects++) {
        if (!call_once(target, request, (struct call){result, reply}, error))
            return false;
        if (!refused_as(reply->refusal, S3_WRONG_REGION))
            return true;
        if (!learn_region(target, reply, redirects < REDIRECTS_MAX, error))
            return false;
        s3_reply_free(reply);
    }
}

void s3_reply_free(struct s3_reply *reply) {
    buffer_free(&reply->http.headers);
    buffer_free(&reply->http.body);
    json_decref(reply->document);
    *reply = (struct s3_reply){0};
}
