#include "spank/core/admin_comment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/comment/comment.h"
#include "spank/core/slurm_api.h"

/* The caller frees the copy. */
static char *fetch_comment(uint32_t job_id, struct errmsg *err)
{
    job_info_msg_t *jobs = NULL;
    if (slurm_load_job(&jobs, job_id, SHOW_ALL) != SLURM_SUCCESS) {
        error_format(err, "failed to query slurmctld for job %u: %s", job_id,
                     slurm_strerror(errno));
        return NULL;
    }
    /* The id of an array or a heterogeneous job returns a record for each of its parts. */
    const char *comment = NULL;
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (JOB_ID_OF(&jobs->job_array[i]) == job_id)
            comment = jobs->job_array[i].admin_comment;
    char *copy = strdup(comment ? comment : "");
    if (!copy)
        error_format(err, "failed to read the comment of job %u: out of memory", job_id);
    slurm_free_job_info_msg(jobs);
    return copy;
}

static char *with_words(char *comment, const char *words)
{
    for (const char *word = words; comment && *(word += strspn(word, " "));
         word += strcspn(word, " ")) {
        char prefix[32], *old = comment;
        snprintf(prefix, sizeof prefix, "%.*s", (int)strcspn(word, "=") + 1, word);
        comment = comment_replace(old, prefix, word);
        free(old);
    }
    return comment;
}

int admin_comment_post(uint32_t job_id, const char *words, struct errmsg *err)
{
    char *old = fetch_comment(job_id, err);
    if (!old)
        return -1;
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    JOB_ID_OF(&update) = job_id;
    update.admin_comment = with_words(old, words);
    int status = 0;
    if (!update.admin_comment || slurm_update_job(&update) != SLURM_SUCCESS)
        status = error_set(err, "failed to update job %u: %s", job_id, slurm_strerror(errno));
    free(update.admin_comment);
    return status;
}

int admin_comment_read_state(uint32_t job_id, struct job_state *state, struct errmsg *err)
{
    char *comment = fetch_comment(job_id, err);
    int status = comment ? job_state_parse(comment, state) : -1;
    free(comment);
    return status;
}
