/* Targets that are one string. Whatever is accepted must survive being written and read again. */
#include <stdlib.h>
#include <string.h>

#include "common/comment/comment.h"
#include "common/comment/job_state.h"
#include "common/comment/sharing_usage.h"
#include "common/comment/summary.h"
#include "common/job/request.h"
#include "model/interference/price.h"
#include "model/sched/policy.h"
#include "model/sched/script_check.h"
#include "node/topo/cpuset.h"
#include "tests/fuzz/target.h"

/* The first byte picks the option, and the rest is its value. */
static bool run_option(struct input input)
{
    struct request request = {0}, again = {0};
    char text[REQUEST_TEXT_BYTES];
    if (!input.size || request_set(&request, (unsigned char)(input.bytes[0] - '0') % OPTION_COUNT,
                                   input.bytes + 1, NULL) < 0)
        return false;
    request_encode(&request, text);
    require(request_decode(&again, text, NULL) == 0);
    return true;
}

static bool run_request(struct input input)
{
    struct request request = {0}, again = {0};
    struct job_options options;
    struct errmsg err;
    char first[REQUEST_TEXT_BYTES], second[REQUEST_TEXT_BYTES];
    if (request_decode(&request, input.bytes, &err) < 0)
        return false;
    request_encode(&request, first);
    require(request_decode(&again, first, &err) == 0);
    request_encode(&again, second);
    require(strcmp(first, second) == 0);
    return request_resolve(&request, &options, &err) == 0;
}

static bool run_cpu_list(struct input input)
{
    struct errmsg err;
    hwloc_bitmap_t cpus = cpuset_parse(input.bytes, &err);
    require(!cpus || hwloc_bitmap_last(cpus) < MAX_CPUS);
    bool accepted = cpus;
    hwloc_bitmap_free(cpus);
    return accepted;
}

static bool run_policy(struct input input)
{
    struct policy policy;
    struct errmsg err;
    bool accepted = policy_parse(input.bytes, &policy, &err) == 0;
    name_list_has(&policy.partitions, "main");
    require(policy.pairing.max_slowdown_pct >= 0 && policy.pairing.max_slowdown_pct < 100);
    return accepted;
}

static bool run_script(struct input input)
{
    const struct script_job job = {.script = input.bytes,
                                   .written = {2, 2, .memory_per_node_mb = 8000, .gpus = 4},
                                   .shape = {4, 4, .memory_per_node_mb = 8000},
                                   .written_job = {2, 8, 0, 8000, 2, 0},
                                   .lanes = {4, 4, 4, 0}};
    struct script_verdict verdict;
    struct errmsg err;
    script_counts_tasks(input.bytes, 2, 1);
    bool accepted = script_check(&job, &verdict, &err) == 0;
    require(verdict.memory_per_node_mb >= 0);
    return accepted;
}

static bool run_summary(struct input input)
{
    struct summary summary;
    struct errmsg err;
    char word[SUMMARY_MAX_BYTES];
    if (summary_parse(input.bytes, &summary, &err) != 1)
        return false;
    require(summary.ranks >= 1 && summary.wall_s >= 0);
    require(summary_format(&summary, word, &err) == 0);
    require(summary_parse(word, &summary, &err) == 1);

    char *comment = comment_replace(input.bytes, SUMMARY_PREFIX, word);
    require(summary_parse(comment, &summary, &err) == 1);
    free(comment);
    return true;
}

static bool run_job_state(struct input input)
{
    struct job_state state;
    char first[JOB_STATE_MAX_BYTES], second[JOB_STATE_MAX_BYTES];
    if (!job_state_parse(input.bytes, &state))
        return false;
    job_state_format(&state, first);
    require(job_state_parse(first, &state));
    job_state_format(&state, second);
    require(strcmp(first, second) == 0);
    return true;
}

static bool run_sharing_usage(struct input input)
{
    struct sharing_usage usage;
    struct errmsg err;
    char word[SHARING_USAGE_MAX_BYTES];
    if (sharing_usage_parse(input.bytes, &usage, &err) != 1)
        return false;
    double price = price_of_job(1, 3600, &usage);
    require(price >= 0 && price <= 1);
    sharing_usage_format(&usage, word);
    require(sharing_usage_parse(word, &usage, &err) == 1);
    return true;
}

const struct target word_targets[] = {
    {"option", run_option},
    {"request", run_request},
    {"cpu-list", run_cpu_list},
    {"policy", run_policy},
    {"script", run_script},
    {"summary", run_summary},
    {"job-state", run_job_state},
    {"sharing-usage", run_sharing_usage},
    {0},
};
