#include "selector/ctld/automatic.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/job/request.h"
#include "common/util/array.h"
#include "selector/ctld/failure_file.h"
#include "selector/ctld/job_shape.h"
#include "selector/ctld/offer.h"
#include "selector/shared/job.h"

/* The job test */

/* The policy and the partition may have changed since the job was submitted. */
static bool may_have_lanes(const struct policy *policy, const struct job_test *test,
                           const struct job_state *state, long nodes)
{
    const part_record_t *partition = test->job->part_ptr;
    if (!partition || nodes > partition->max_nodes || nodes < LANE_COUNT * (long)test->min_nodes ||
        test->job->details->req_node_bitmap)
        return false;
    if (!state->by_default)
        return policy_admit(policy, state, partition->name, NULL, NULL) == 0;
    return name_list_has(&policy->default_partitions, partition->name) &&
           !failure_file_has(test->job->user_id, test->job->name);
}

static uint64_t memory_on_a_node_mb(const details_t *details)
{
    uint64_t asked = details->pn_min_memory;
    return asked & MEM_PER_CPU
               ? (asked & ~MEM_PER_CPU) * howmany(details->min_cpus, details->min_nodes)
               : asked;
}

/* A lane is not worth waiting for a node to boot, nor taking if no partner's memory fits beside it.
 */
static bool nodes_suit(const job_record_t *job, bitstr_t *nodes)
{
    uint64_t memory_mb =
        slurm_conf.select_type_param & CR_MEMORY ? memory_on_a_node_mb(job->details) : 0;
    FOR_EACH_NODE (node, nodes) {
        if (node_must_boot(node) || memory_mb > howmany(node_memory_mb(node), LANE_COUNT))
            return false;
    }
    return true;
}

/* Whether the limits of the job's QOS and association allow it the lanes now. */
static bool within_limits(job_record_t *job, const job_resources_t *resources)
{
    if (!(accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) || !job->tres_req_cnt)
        return true;
    const details_t *details = job->details;
    uint64_t *tres = xcalloc(slurmctld_tres_cnt, sizeof *tres);
    memcpy(tres, job->tres_req_cnt, slurmctld_tres_cnt * sizeof *tres);
    tres[TRES_ARRAY_NODE] = details->min_nodes;
    tres[TRES_ARRAY_CPU] = resources ? job->total_cpus : details->min_cpus;
    tres[TRES_ARRAY_MEM] = resources ? 0 : details->min_nodes * memory_on_a_node_mb(details);
    for (uint32_t i = 0; resources && resources->memory_allocated && i < resources->nhosts; i++)
        tres[TRES_ARRAY_MEM] += resources->memory_allocated[i];
    tres[TRES_ARRAY_BILLING] = (uint64_t)assoc_mgr_tres_weighted(
        tres, job->part_ptr->billing_weights, slurm_conf.priority_flags, false);

    /* A refusal would become the reason why the job waits. */
    uint32_t reason = job->state_reason;
    bool allowed = acct_policy_job_runnable_post_select(job, tres, false);
    job->state_reason = reason;
    xfree(tres);
    return allowed;
}

static void log_advice(const job_record_t *job, const struct decision *decision)
{
    info("weft: advice for JobId=%u: stripe it over %u nodes, at %.2f times compact speed",
         job->job_id, job->details->min_nodes, decision->speedup);
}

/* The job has its shape on lanes. Returns whether the start that `test` holds is to be kept. */
static bool confirm_start(const struct policy *policy, const struct job_test *test,
                          struct job_state *state, const struct decision *decision)
{
    job_record_t *job = test->job;
    bool allocated = test->mode == SELECT_MODE_RUN_NOW;
    bool possible =
        nodes_suit(job, test->nodes) && within_limits(job, allocated ? job->job_resrcs : NULL);
    if (possible && policy->advise && !state->advised) {
        log_advice(job, decision);
        state->advised = true;
    }
    if (possible && !policy->advise)
        return true;
    if (allocated)
        free_job_resources(&job->job_resrcs);
    return false;
}

static void keep_first_nodes(bitstr_t *nodes, long count)
{
    FOR_EACH_NODE (node, nodes)
        if (count-- <= 0)
            bit_clear(nodes, node);
}

bool automatic_test(struct allocator *allocator, const struct profiles *profiles,
                    const struct job_test *test, struct job_state *state,
                    struct partition_load load, int *status)
{
    job_record_t *job = test->job;
    details_t *details = job->details;
    struct shape shape;
    state->waits[0] = '\0';
    if (!IS_JOB_PENDING(job) || !details->mc_ptr || !shape_parse(state->on_lanes, &shape) ||
        !may_have_lanes(&allocator->policy, test, state, shape.min_nodes))
        return false;

    const details_t written = *details;
    const multi_core_data_t written_hardware = *details->mc_ptr;
    const uint64_t written_flags = job->bit_flags;
    const uint32_t written_cpus = job->total_cpus;
    struct job_test on_lanes = *test;
    on_lanes.min_nodes = on_lanes.max_nodes = on_lanes.req_nodes = (uint32_t)shape.min_nodes;
    on_lanes.nodes = bit_copy(test->nodes);
    job_shape_write(job, &shape);
    struct decision decision = allocate_automatic(allocator, profiles, &on_lanes, state, load);
    if (decision.action == PAIRING_START &&
        !confirm_start(&allocator->policy, &on_lanes, state, &decision))
        decision.action = PAIRING_COMPACT;
    *details = written;
    *details->mc_ptr = written_hardware;
    job->bit_flags = written_flags;
    if (decision.action != PAIRING_START)
        job->total_cpus = written_cpus;

    if (decision.action == PAIRING_START && test->mode == SELECT_MODE_RUN_NOW)
        keep_first_nodes(on_lanes.nodes, MIN(shape.min_nodes / LANE_COUNT, (long)test->max_nodes));
    if (decision.action == PAIRING_START || decision.action == PAIRING_WAIT)
        bit_copybits(test->nodes, on_lanes.nodes);
    if (decision.action == PAIRING_DEFER || decision.action == PAIRING_WAIT)
        snprintf(state->waits, sizeof state->waits, "%s", pairing_reason_names[decision.reason]);
    FREE_NULL_BITMAP(on_lanes.nodes);
    *status = decision.action == PAIRING_DEFER ? SLURM_ERROR : SLURM_SUCCESS;
    return decision.action != PAIRING_COMPACT;
}

/* Starting and ending */

void automatic_begin(job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    struct job_state state;
    struct shape shape;
    if (!job_state_parse(job->admin_comment, &state) || !state.automatic || !resources ||
        bit_set_count(job->node_bitmap) >= (int)resources->nhosts ||
        !shape_parse(state.on_lanes, &shape))
        return;
    bit_or(job->node_bitmap, resources->node_bitmap);

    struct shape written = job_shape_read(job);
    job_shape_write(job, &shape);
    job_shape_export(job, &written, &shape);
    job_setenv(job, job_option_table[OPTION_STRIPE].variable, "yes");
    job_setenv(job, AUTO_VARIABLE, state.by_default ? AUTO_BY_DEFAULT : AUTO_ASKED);
    shape_format(&written, state.written);
    state.compact = false;
    job_write_state(job, &state);
}

/* Even a job that has completed can be requeued. */
void automatic_end(job_record_t *job)
{
    struct job_state state;
    struct shape written;
    if (!job->details || !job_state_parse(job->admin_comment, &state) || !state.automatic ||
        state.compact || !shape_parse(state.written, &written))
        return;
    job_shape_write(job, &written);
    job_shape_withdraw(job);
    job_setenv(job, job_option_table[OPTION_STRIPE].variable, NULL);
    job_setenv(job, AUTO_VARIABLE, NULL);
}

void automatic_account(struct yield *yield, struct lane_run run, const job_record_t *job)
{
    int nodes = job->part_ptr ? (int)job->part_ptr->total_nodes : node_record_count;
    double now_s = (double)time(NULL);
    struct yield before = *yield;
    yield_add(yield, run, nodes, now_s);
    if (yield->enabled && !before.enabled)
        info("weft: automatic striping enabled: in trials, jobs ran %.2f times as fast on lanes as "
             "on compact nodes",
             yield_speedup(yield));
    if (yield->enabled || !before.enabled)
        return;

    /* Disabling erases the evidence. If an ample balance would have prevented it, that was why. */
    struct yield ample = before;
    ample.balance_node_s = INFINITY;
    yield_add(&ample, run, nodes, now_s);
    info("weft: automatic striping disabled: jobs ran %.2f times as fast on lanes as on compact "
         "nodes, %s; only trials continue",
         yield_speedup(ample.enabled ? &ample : &before),
         ample.enabled ? "which did not make up for the lanes left idle"
                       : "and the gain has become too small");
}
