/* What job_submit.lua calls: admits a job to lanes on stock cons_tres. */
#include <stdio.h>
#include <string.h>

#include "common/comment/comment.h"
#include "selector/lua/job_fields.h"
#include "selector/lua/table_file.h"

static void write_state(lua_State *lua, const struct job_state *state)
{
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(state, word);
    char *comment = comment_replace(job_fields_text(lua, "admin_comment"), JOB_STATE_PREFIX, word);
    if (comment)
        field_set(lua, ARGUMENT_JOB, "admin_comment", comment);
    free(comment);
}

static void apply_class(lua_State *lua, const struct site_view *view, struct job_state *state)
{
    const char *name = job_fields_text(lua, "name");
    if (state->class == CLASS_UNKNOWN && name)
        state->class = site_table_class(
            view->table, site_table_application((uint32_t)job_fields_number(lua, "user_id"), name));
    if (state->spread || !site_view_counts_class(view, state->class))
        return;
    char tres[64];
    snprintf(tres, sizeof tres, "gres%c" CLASS_RESOURCE_PREFIX "%s:1",
             BUILT_SINCE("23.11") ? '/' : ':', job_class_names[state->class]);
    job_fields_add_tres(lua, tres);
}

static void grant(lua_State *lua, const struct site_view *view, struct submission *submission,
                  const struct placement_request *placement)
{
    struct written_job written = submission_written_job(submission);
    char text[WRITTEN_JOB_BYTES];
    written_job_format(&written, text);
    field_set(lua, ARGUMENT_ENVIRONMENT, WRITTEN_VARIABLE, text);
    job_fields_write_shape(lua, &submission->job.shape, &submission->shape);
    job_fields_place(lua, submission, placement);
    apply_class(lua, view, &submission->state);
    write_state(lua, &submission->state);
}

/* Takes the arguments in job_fields.h. Returns "accepted" or "refused" with a message for the user,
 * "off", or "failed" with a message for the log. Only "accepted" changes the job. */
LUA_EXPORT int weft_job_submit(lua_State *lua);

int weft_job_submit(lua_State *lua)
{
    const char *text = argument_text(lua, ARGUMENT_FILTERED);
    const char *path = argument_text(lua, ARGUMENT_TABLE_PATH);
    struct submission submission = {.job = job_fields_read(lua)};
    struct errmsg message = {""};
    if (filtered_decode(&submission.filtered, text ? text : "", &message) < 0 ||
        request_resolve(&submission.filtered.request, &submission.options, &message) < 0)
        return push_outcome(lua, "refused", message.text);
    enum job_layout layout = layout_asked(&submission.options, submission.job.exclusive);
    if (layout == LAYOUT_COMPACT)
        return push_outcome(lua, "accepted", "");

    struct site_view view = {.table = table_file_load(path ? path : "", &message),
                             .features = job_fields_text(lua, "features"),
                             .qos = job_fields_text(lua, "qos"),
                             .gpus = job_request_node_gpus(&submission.job)};
    if (!view.table || site_view_open(&view, job_fields_text(lua, "partition"), &message) < 0)
        return push_outcome(lua, "failed", message.text);
    const struct policy *policy = site_table_policy(view.table);
    if (policy->off)
        return push_outcome(lua, "off", "");
    view.site.since_23_02 = BUILT_SINCE("23.02");
    submission.site = &view.site;

    struct placement_request placement;
    int status = submission_admit(&submission, policy, layout, &placement, &message);
    if (status == 0)
        grant(lua, &view, &submission, &placement);
    free(submission.inventory.kinds.items);
    return push_outcome(lua, status < 0 ? "refused" : "accepted", message.text);
}
