/* cli_filter/weft: reshapes jobs and steps inside srun, sbatch and salloc. */
#include "selector/compat/compat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/sched/policy.h"
#include "model/submit/client_job.h"
#include "model/submit/client_step.h"
#include "selector/cli_filter/options.h"
#include "selector/compat/running_slurm.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's reshaping of requests";
PLUGIN_EXPORT const char plugin_type[] = "cli_filter/weft";

PLUGIN_EXPORT int cli_filter_p_setup_defaults(slurm_opt_t *options, bool early);
PLUGIN_EXPORT int cli_filter_p_pre_submit(slurm_opt_t *options, int component);
PLUGIN_EXPORT void cli_filter_p_post_submit(int component, uint32_t job_id, uint32_t step_id);

static bool components_seen;

/* Sets FILTERED_VARIABLE, replacing any value from an earlier component or an enclosing job. */
static void send_request(slurm_opt_t *options, const struct filtered *filtered, int component)
{
    static const char prefix[] = FILTERED_VARIABLE "=";
    int at = 0;
    while (at < options->spank_job_env_size &&
           strncmp(options->spank_job_env[at], prefix, strlen(prefix)) != 0)
        at++;
    if (at < options->spank_job_env_size)
        xfree(options->spank_job_env[at]);
    else if (request_is_empty(&filtered->request) && component == 0 && !getenv(OFF_VARIABLE))
        return;
    else
        xrecalloc(options->spank_job_env, ++options->spank_job_env_size, sizeof(char *));

    char text[FILTERED_TEXT_BYTES];
    filtered_encode(filtered, text);
    options->spank_job_env[at] = xstrdup_printf("%s%s", prefix, text);
}

static bool weft_is_off(void)
{
    struct policy policy;
    policy_parse(slurm_conf.sched_params, &policy, NULL);
    return policy.off;
}

/* A job that nothing reshapes would not fit a lane, so it runs as under weft_off. */
static int ignore_options(const char *cause)
{
    struct request request = {0};
    request_read_variables(&request, &own_environment, NULL);
    if (request_is_empty(&request) && !getenv(REQUEST_GIVEN_VARIABLE))
        return SLURM_SUCCESS;
    fprintf(stderr, "weft: options ignored: %s\n", cause);
    setenv(OFF_VARIABLE, "1", 1);
    return SLURM_SUCCESS;
}

int cli_filter_p_pre_submit(slurm_opt_t *options, int component)
{
    if (running_slurm_mismatch())
        return ignore_options(running_slurm_mismatch());

    struct client_options client = options_read(options, component);
    /* The SPANK plugin, the controller and the nodes all go by this variable. */
    if (!client.is_step && weft_is_off())
        setenv(OFF_VARIABLE, "1", 1);
    struct filtered filtered = {0};
    struct job_options weft;
    struct errmsg message = {""};
    int status = client_read_request(&client, &filtered.request, &weft, &message);
    if (status == 0 && client.is_step) {
        status = client_reshape_step(&client, &weft, &message);
    } else if (status == 0) {
        client_reshape_job(&client, &weft, &filtered);
        send_request(options, &filtered, component);
        components_seen = true;
    }
    if (message.text[0])
        fprintf(stderr, "weft: %s\n", message.text);
    return status < 0 ? SLURM_ERROR : SLURM_SUCCESS;
}

/* sbatch exports a component's SPANK options for the job's steps. Unset them, or it would read them
 * back as options of the next component. */
int cli_filter_p_setup_defaults(slurm_opt_t *options, bool early)
{
    (void)options, (void)early;
    for (int id = 0; components_seen && id < OPTION_COUNT; id++) {
        char name[OPTION_COPY_BYTES];
        option_copy_name(name, "SLURM_SPANK_", id);
        unsetenv(name);
    }
    return SLURM_SUCCESS;
}

void cli_filter_p_post_submit(int component, uint32_t job_id, uint32_t step_id)
{
    (void)component, (void)job_id, (void)step_id;
}
