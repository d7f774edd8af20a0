#include "selector/job_submit/admission.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "selector/job_submit/job_desc.h"
#include "selector/shared/filtered.h"
#include "selector/shared/geometry.h"
#include "selector/shared/job.h"

#define MAX_ALTERNATES 16 /* alternate partitions may form a cycle */

/* The partitions that a job may run in. Unknown names are left for Slurm to reject. */
struct partitions {
    int count;
    part_record_t **list;
};

static void add_partition(struct partitions *partitions, part_record_t *partition)
{
    for (int i = 0; i < partitions->count; i++)
        if (partitions->list[i] == partition)
            return;
    xrecalloc(partitions->list, partitions->count + 1, sizeof(part_record_t *));
    partitions->list[partitions->count++] = partition;
}

/* Slurm redirects a new job from a partition that accepts none to its alternate. */
static part_record_t *follow_alternates(part_record_t *partition)
{
    for (int i = 0; i < MAX_ALTERNATES && partition && partition->alternate &&
                    !(partition->state_up & PARTITION_SUBMIT);
         i++)
        partition = find_part_record(partition->alternate);
    return partition;
}

/* The caller frees `list`. */
static struct partitions find_partitions(const char *names, bool is_new_job)
{
    struct partitions found = {0};
    char *copy = xstrdup(names && names[0] ? names : default_part_name);
    for (char *rest = copy; rest;) {
        part_record_t *partition = find_part_record(strsep(&rest, ","));
        if (is_new_job)
            partition = follow_alternates(partition);
        if (partition)
            add_partition(&found, partition);
    }
    xfree(copy);
    return found;
}

static const char *partition_names(const job_desc_msg_t *job)
{
    const slurmctld_resv_t *reservation =
        !job->partition && job->reservation ? find_resv_name(job->reservation) : NULL;
    return reservation ? reservation->partition : job->partition;
}

/* Policy checks */

/* Returns the name of the job's default QOS, which the caller frees, or NULL. */
static char *default_qos(const job_desc_msg_t *job, const part_record_t *partition)
{
    slurmdb_assoc_rec_t wanted = {
        .uid = job->user_id, .acct = job->account, .partition = partition->name};
    slurmdb_assoc_rec_t *association = NULL;
    slurmdb_qos_rec_t qos = {0};
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK, .user = READ_LOCK};
    char *name = NULL;
    assoc_mgr_lock(&locks);
    assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, accounting_enforce, &association, true);
    if (association) {
        assoc_mgr_get_default_qos_info(association, &qos);
        assoc_mgr_fill_in_qos(acct_db_conn, &qos, accounting_enforce, NULL, true);
        name = xstrdup(qos.name);
    }
    assoc_mgr_unlock(&locks);
    return name;
}

static uint16_t select_parameters(const part_record_t *partition)
{
    uint16_t own = partition->cr_type & (CR_CORE | CR_SOCKET);
    return own ? own | (slurm_conf.select_type_param & CR_MEMORY) : slurm_conf.select_type_param;
}

static int check_partition(struct admission *admission, const struct job_state *state,
                           const part_record_t *partition, const char *qos)
{
    if (!state->spread && partition->max_share == 0)
        return error_set(&admission->note,
                         "cannot stripe in partition %.64s: it gives every job whole nodes; use "
                         "--spread, or add --exclusive and stripe the job's steps",
                         partition->name);
    if (!state->spread && !state->isolate && select_parameters(partition) & CR_SOCKET)
        return error_set(&admission->note,
                         "cannot stripe in partition %.64s: it gives out whole sockets; add "
                         "--isolate, or use --spread",
                         partition->name);
    return policy_admit(&admission->policy, state, partition->name, qos, &admission->note);
}

static int check_partitions(struct admission *admission, const struct job_state *state,
                            const struct partitions *partitions, const job_desc_msg_t *job)
{
    int result = 0;
    for (int i = 0; i < partitions->count && result == 0; i++) {
        bool needs_default = !job->qos && state->protect_permille;
        char *qos = needs_default ? default_qos(job, partitions->list[i]) : xstrdup(job->qos);
        result = check_partition(admission, state, partitions->list[i], qos);
        xfree(qos);
    }
    return result;
}

int admission_check_move(struct admission *admission, const job_record_t *job,
                         const struct job_state *state, const job_desc_msg_t *change)
{
    struct partitions partitions =
        find_partitions(change->partition ? change->partition : job->partition, false);
    job_desc_msg_t moved = {.user_id = job->user_id,
                            .account = change->account ? change->account : job->account,
                            .qos = change->qos && change->qos[0] ? change->qos : NULL};
    if (!change->qos && job->qos_ptr)
        moved.qos = job->qos_ptr->name;
    int result = check_partitions(admission, state, &partitions, &moved);
    xfree(partitions.list);
    return result;
}

/* Fitting the job to the nodes */

struct inventory {
    int kind_count;
    struct node_kind *kinds;
    int fewest_sockets;
};

static void count_node(struct inventory *inventory, struct node_kind kind)
{
    int at = 0;
    while (at < inventory->kind_count && (inventory->kinds[at].cores != kind.cores ||
                                          inventory->kinds[at].threads != kind.threads ||
                                          inventory->kinds[at].lane_cores != kind.lane_cores))
        at++;
    if (at == inventory->kind_count) {
        xrecalloc(inventory->kinds, ++inventory->kind_count, sizeof kind);
        inventory->kinds[at] = kind;
    }
    inventory->kinds[at].count++;
}

/* The caller frees `kinds`. */
static struct inventory inventory_of(const struct partitions *partitions,
                                     const struct job_state *state)
{
    bitstr_t *nodes = bit_alloc(node_record_count);
    for (int i = 0; i < partitions->count; i++)
        if (partitions->list[i]->node_bitmap)
            bit_or(nodes, partitions->list[i]->node_bitmap);

    struct inventory inventory = {.fewest_sockets = UINT16_MAX};
    struct geometry *geometries = NULL;
    FOR_EACH_NODE (node, nodes) {
        const node_record_t *record = node_record_table_ptr[node];
        if (!record)
            continue;
        const struct geometry *geometry = geometry_find(&geometries, record);
        inventory.fewest_sockets = MIN(inventory.fewest_sockets, geometry->sockets);
        /* A spread job gets whole nodes, and each node isolates its own domains. */
        enum lane_kind kind = state->spread ? LANES_OF_CORES : lane_kind_of(state);
        count_node(
            &inventory,
            (struct node_kind){.cores = geometry->usable_cores,
                               .lane_cores = geometry->lanes[kind][state->asked_lane == 1].width,
                               .threads = record->tpc});
    }
    geometry_destroy_all(&geometries);
    FREE_NULL_BITMAP(nodes);
    return inventory;
}

static bool any_node_splits(const struct inventory *inventory)
{
    for (int i = 0; i < inventory->kind_count; i++)
        if (inventory->kinds[i].lane_cores > 0)
            return true;
    return false;
}

static bool takes_all_memory(const job_desc_msg_t *job, const part_record_t *partition)
{
    if (!(select_parameters(partition) & CR_MEMORY) || job->mem_per_tres)
        return false;
    if (job->pn_min_memory != NO_VAL64)
        return (job->pn_min_memory & ~MEM_PER_CPU) == 0;
    return !((partition->def_mem_per_cpu | slurm_conf.def_mem_per_cpu) & ~MEM_PER_CPU);
}

/* The job that is being submitted. */
struct submission {
    job_desc_msg_t *job;
    struct request request;
    struct job_options options;
    bool filtered;
    struct partitions partitions;
    struct job_state state;
    struct shape asked, shape;
    struct inventory inventory;
};

static int fit(struct admission *admission, struct submission *submission, enum job_layout layout)
{
    const struct job_options *options = &submission->options;
    struct job_state *state = &submission->state;
    *state = job_state_blank();
    state->spread = layout == LAYOUT_SPREAD;
    state->isolate = options->isolate;
    state->class = state->declared = options->declared_class;
    if (layout == LAYOUT_STRIPE && options->lane_chosen)
        state->asked_lane = options->lane;
    if (layout == LAYOUT_STRIPE && options->protect_pct > 0) {
        state->protect_permille = lround(10 * options->protect_pct);
        state->min_share_pct = lround(admission->policy.min_share_pct);
    }
    if (check_partitions(admission, state, &submission->partitions, submission->job) < 0)
        return -1;

    const struct inventory *inventory = &submission->inventory;
    submission->inventory = inventory_of(&submission->partitions, state);
    if (state->isolate && !state->spread && !any_node_splits(inventory))
        return error_set(&admission->note,
                         "cannot isolate: no node can be split, because Slurm lists "
                         "only one socket for each; leave out --isolate");

    struct shape *shape = &submission->shape;
    *shape = submission->asked = job_desc_read_shape(submission->job);
    shape->whole_sockets = state->isolate;
    /* srun has hidden a spread step's -c from Slurm, and its "at least one node" may be
     * cli_filter's and not the user's. */
    if (submission->request.cpus_per_task) {
        if (shape->min_nodes == 1 && !shape->max_nodes)
            shape->min_nodes = 0;
        shape->cpus_per_task = submission->request.cpus_per_task;
        shape->min_cpus_per_node = MIN(shape->min_cpus_per_node, shape->cpus_per_task);
    }
    /* Without cli_filter, only a batch job can be doubled: srun and salloc would keep launching
     * their original number of tasks on each node. */
    if (!submission->filtered && submission->job->script)
        shape_double(shape);
    if (shape_fit(shape, layout, inventory->kinds, inventory->kind_count, &admission->note) < 0)
        return -1;
    state->cpus = shape_size(shape, inventory->kinds, inventory->kind_count);
    return 0;
}

/* Stock cons_tres would fill the first socket of the first nodes. */
static void distribute_evenly(struct submission *submission)
{
    const struct shape *shape = &submission->shape;
    long on_a_node =
        shape->tasks_per_node ? shape->tasks_per_node : howmany(shape->tasks, shape->min_nodes);
    if (on_a_node == 0)
        return;
    submission->job->ntasks_per_node = (uint16_t)on_a_node;
    if (!shape->tasks_per_socket && !shape->whole_sockets)
        submission->job->ntasks_per_socket =
            (uint16_t)howmany(on_a_node, submission->inventory.fewest_sockets);
}

static void write_state(const struct admission *admission, struct submission *submission)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    struct profile_key key =
        profile_key_make(job->user_id, job->name ? job->name : "", (uint32_t)state->cpus);
    if (admission->controller)
        state->class = admission->controller->get_class(&key, state->declared);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(state, word);
    comment_edit(&job->admin_comment, JOB_STATE_PREFIX, word);
}

static void grant(const struct admission *admission, struct submission *submission)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    struct shape written;
    shape_format(job_desc_read_written_shape(job, &written) ? &written : &submission->asked,
                 state->written);
    job_desc_write_shape(job, &submission->asked, &submission->shape);
    if (state->spread) {
        state->written_shared = job->shared;
        job->shared = JOB_SHARED_NONE;
    } else if (!admission->controller && !submission->shape.overcommit) {
        distribute_evenly(submission);
    }
    write_state(admission, submission);
}

static int admit(struct admission *admission, struct submission *submission, enum job_layout layout)
{
    if (fit(admission, submission, layout) < 0)
        return -1;
    grant(admission, submission);
    if (layout == LAYOUT_STRIPE &&
        takes_all_memory(submission->job, submission->partitions.list[0]))
        error_format(&admission->note, "this job takes all of a node's memory, so no partner can "
                                       "join it; give --mem or --mem-per-cpu");
    return 0;
}

/* Automatic jobs */

static bool is_automatic(const struct admission *admission, const struct submission *submission)
{
    if (submission->options.stripe_auto)
        return true;
    for (int i = 0; i < submission->partitions.count; i++)
        if (!name_list_has(&admission->policy.default_partitions,
                           submission->partitions.list[i]->name))
            return false;
    return !submission->options.stripe && !submission->options.stripe_declined;
}

/* Only a batch job can be reshaped when it starts: srun and salloc keep their own copy of the
 * request. */
static bool can_be_reshaped(const struct admission *admission, const struct submission *submission)
{
    const job_desc_msg_t *job = submission->job;
    return admission->controller && job->script && job->het_job_offset == NO_VAL &&
           !job_desc_fixes_layout(job) && !takes_all_memory(job, submission->partitions.list[0]);
}

/* Records the shape that the job would have on lanes, and changes nothing else. A job that cannot
 * have one is not rejected: it is a plain job. */
static void offer_choice(struct admission *admission, struct submission *submission)
{
    const struct inventory *inventory = &submission->inventory;
    struct job_state *state = &submission->state;
    submission->filtered = false;
    bool fits = fit(admission, submission, LAYOUT_STRIPE) == 0;
    admission->note.text[0] = '\0';
    if (!fits ||
        !shape_suits_both_layouts(&submission->shape, inventory->kinds, inventory->kind_count))
        return;
    state->automatic = state->compact = true;
    state->by_default = !submission->options.stripe_auto;
    submission->shape.max_nodes = submission->shape.min_nodes;
    shape_format(&submission->shape, state->on_lanes);
    write_state(admission, submission);
}

/* The client may have doubled the job, if its slurm.conf does not have weft_off yet. */
static void leave_as_written(job_desc_msg_t *job)
{
    struct shape received = job_desc_read_shape(job), written;
    if (job_desc_read_written_shape(job, &written))
        job_desc_write_shape(job, &received, &written);
    job_desc_setenv(job, OFF_VARIABLE, "1");
}

int admission_check(struct admission *admission, job_desc_msg_t *job)
{
    /* sbatch has put a copy in the script's environment, where nothing reads it. */
    job_desc_setenv(job, "SLURM_SPANK_" FILTERED_VARIABLE, NULL);
    if (admission->policy.off || job_desc_is_off(job)) {
        leave_as_written(job);
        return 0;
    }
    job_desc_setenv(job, AUTO_VARIABLE, NULL);
    struct submission submission = {.job = job};
    int source = job_desc_read_request(job, &submission.request, &admission->note);
    if (source < 0 ||
        request_resolve(&submission.request, &submission.options, &admission->note) < 0)
        return -1;
    submission.filtered = source > 0;
    submission.partitions = find_partitions(partition_names(job), true);
    if (submission.partitions.count == 0 || job->min_nodes == 0) {
        xfree(submission.partitions.list);
        return 0;
    }

    int result = 0;
    enum job_layout layout = layout_asked(&submission.options, job->shared == JOB_SHARED_NONE);
    if (layout != LAYOUT_COMPACT)
        result = admit(admission, &submission, layout);
    else if (is_automatic(admission, &submission) && can_be_reshaped(admission, &submission))
        offer_choice(admission, &submission);
    xfree(submission.inventory.kinds);
    xfree(submission.partitions.list);
    return result;
}
