#include "selector/admission.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "selector/census.h"
#include "selector/description.h"
#include "selector/geometry.h"
#include "selector/job.h"

#define MAX_ALTERNATES 16 /* they may form a circle */

/* Those that a job may run in. Slurm itself refuses a name that it does not know. */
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

/* Slurm sends a new job on from a partition that takes none. */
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

/* Who may */

/* The caller frees it. NULL if there is none. */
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

static int check_partition(struct admission *admission, const struct job_state *job_state,
                           const part_record_t *partition, const char *qos)
{
    if (!job_state->spread && partition->max_share == 0)
        return error_set(&admission->note,
                         "cannot stripe in partition %.64s: it gives every job whole nodes; use "
                         "--spread, or add --exclusive and stripe the job's steps",
                         partition->name);
    if (!job_state->spread && !job_state->isolate && select_parameters(partition) & CR_SOCKET)
        return error_set(&admission->note,
                         "cannot stripe in partition %.64s: it gives out whole sockets; add "
                         "--isolate, or use --spread",
                         partition->name);
    return policy_admit(&admission->policy, job_state, partition->name, qos, &admission->note);
}

static int check_partitions(struct admission *admission, const struct job_state *job_state,
                            const struct partitions *partitions, const job_desc_msg_t *job)
{
    int result = 0;
    for (int i = 0; i < partitions->count && result == 0; i++) {
        bool needs_default = !job->qos && job_state->protect_permille;
        char *qos = needs_default ? default_qos(job, partitions->list[i]) : xstrdup(job->qos);
        result = check_partition(admission, job_state, partitions->list[i], qos);
        xfree(qos);
    }
    return result;
}

int admission_judge_move(struct admission *admission, const job_record_t *job,
                         const struct job_state *job_state, const job_desc_msg_t *change)
{
    struct partitions partitions =
        find_partitions(change->partition ? change->partition : job->partition, false);
    job_desc_msg_t moved = {.user_id = job->user_id,
                            .account = change->account ? change->account : job->account,
                            .qos = change->qos && change->qos[0] ? change->qos : NULL};
    if (!change->qos && job->qos_ptr)
        moved.qos = job->qos_ptr->name;
    int result = check_partitions(admission, job_state, &partitions, &moved);
    xfree(partitions.list);
    return result;
}

/* What fits */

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
static struct inventory take_inventory(const struct partitions *partitions,
                                       const struct job_state *job_state)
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
        /* A spread job has whole nodes, which find their own domains. */
        enum lane_kind kind = job_state->spread ? LANES_OF_CORES : lane_kind_of(job_state);
        count_node(&inventory,
                   (struct node_kind){.cores = geometry->usable_cores,
                                      .lane_cores =
                                          geometry->lanes[kind][job_state->asked_lane == 1].width,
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

/* One job on its way in. */
struct applicant {
    job_desc_msg_t *job;
    struct request request;
    struct job_options options;
    bool filtered;
    struct partitions partitions;
    struct job_state job_state;
    struct shape asked, shape;
    struct inventory inventory;
};

static int fit(struct admission *admission, struct applicant *applicant, enum job_layout layout)
{
    const struct job_options *options = &applicant->options;
    struct job_state *job_state = &applicant->job_state;
    *job_state = job_state_blank();
    job_state->spread = layout == LAYOUT_SPREAD;
    job_state->isolate = options->isolate;
    job_state->class = job_state->declared = options->declared_class;
    if (layout == LAYOUT_STRIPE && options->lane_chosen)
        job_state->asked_lane = options->lane;
    if (layout == LAYOUT_STRIPE && options->protect_pct > 0) {
        job_state->protect_permille = lround(10 * options->protect_pct);
        job_state->min_share_pct = lround(admission->policy.min_share_pct);
    }
    if (check_partitions(admission, job_state, &applicant->partitions, applicant->job) < 0)
        return -1;

    const struct inventory *inventory = &applicant->inventory;
    applicant->inventory = take_inventory(&applicant->partitions, job_state);
    if (job_state->isolate && !job_state->spread && !any_node_splits(inventory))
        return error_set(&admission->note, "cannot isolate: no node can be split, as Slurm knows "
                                           "of only one socket in each; leave out --isolate");

    struct shape *shape = &applicant->shape;
    *shape = applicant->asked = description_read_shape(applicant->job);
    shape->whole_sockets = job_state->isolate;
    /* srun has hidden a spread step's -c from Slurm, and may only seem to have named nodes. */
    if (applicant->request.cpus_per_task) {
        if (shape->min_nodes == 1 && !shape->max_nodes)
            shape->min_nodes = 0;
        shape->cpus_per_task = applicant->request.cpus_per_task;
        shape->min_cpus_per_node = MIN(shape->min_cpus_per_node, shape->cpus_per_task);
    }
    /* srun and salloc would not hear of fewer tasks on a node. */
    if (!applicant->filtered && applicant->job->script)
        shape_double(shape);
    if (shape_fit(shape, layout, inventory->kinds, inventory->kind_count, &admission->note) < 0)
        return -1;
    job_state->cpus = shape_size(shape, inventory->kinds, inventory->kind_count);
    return 0;
}

/* Stock cons_tres would fill the first socket of the first nodes. */
static void even_out(struct applicant *applicant)
{
    const struct shape *shape = &applicant->shape;
    long on_a_node =
        shape->tasks_per_node ? shape->tasks_per_node : howmany(shape->tasks, shape->min_nodes);
    if (on_a_node == 0)
        return;
    applicant->job->ntasks_per_node = (uint16_t)on_a_node;
    if (!shape->tasks_per_socket && !shape->whole_sockets)
        applicant->job->ntasks_per_socket =
            (uint16_t)howmany(on_a_node, applicant->inventory.fewest_sockets);
}

static void grant(const struct admission *admission, struct applicant *applicant)
{
    job_desc_msg_t *job = applicant->job;
    const struct shape *shape = &applicant->shape;
    struct job_state *job_state = &applicant->job_state;
    struct profile_key key =
        profile_key_make(job->user_id, job->name ? job->name : "", (uint32_t)job_state->cpus);
    if (admission->controller)
        job_state->class = admission->controller->get_class(&key, job_state->declared);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(job_state, word);
    comment_edit(&job->admin_comment, JOB_STATE_PREFIX, word);
    description_write_shape(job, &applicant->asked, shape);
    if (job_state->spread)
        job->shared = JOB_SHARED_NONE;
    else if (!admission->controller && !shape->overcommit)
        even_out(applicant);
}

static int admit(struct admission *admission, struct applicant *applicant, enum job_layout layout)
{
    if (fit(admission, applicant, layout) < 0)
        return -1;
    grant(admission, applicant);
    if (layout == LAYOUT_STRIPE && takes_all_memory(applicant->job, applicant->partitions.list[0]))
        error_format(&admission->note, "this job takes all of a node's memory, so no partner can "
                                       "join it; give --mem or --mem-per-cpu");
    return 0;
}

/* Striping by default */

/* Only a batch job can be reshaped here. Twice the nodes would also mean twice the devices that
 * are asked for on each, or other nodes than those that are named. */
static bool leaves_the_choice(const struct admission *admission, const struct applicant *applicant)
{
    const job_desc_msg_t *job = applicant->job;
    for (int i = 0; i < applicant->partitions.count; i++)
        if (!name_list_has(&admission->policy.default_partitions,
                           applicant->partitions.list[i]->name))
            return false;
    return admission->controller && job->script && job->het_job_offset == NO_VAL &&
           !applicant->options.stripe && !applicant->options.stripe_declined &&
           job->shared != JOB_SHARED_NONE && !job->tres_per_node && !job->tres_per_socket &&
           !job->req_nodes && !job->reservation &&
           !takes_all_memory(job, applicant->partitions.list[0]);
}

static bool gains_from_lanes(const struct applicant *applicant)
{
    const struct inventory *inventory = &applicant->inventory;
    const part_record_t *partition = applicant->partitions.list[0];
    long lanes = applicant->shape.min_nodes;
    if (lanes > partition->max_nodes ||
        !shape_fills_a_lane(&applicant->shape, inventory->kinds, inventory->kind_count))
        return false;
    struct partition_load load = partition_load_of(partition);
    return pairing_worth_striping(&load, (int)MAX(lanes / LANE_COUNT, 1));
}

/* A job that did not ask is never refused: it runs compact instead. */
static void offer_lanes(struct admission *admission, struct applicant *applicant)
{
    applicant->filtered = false;
    bool fits = fit(admission, applicant, LAYOUT_STRIPE) == 0;
    admission->note.text[0] = '\0';
    if (!fits || !gains_from_lanes(applicant))
        return;
    if (admission->policy.advise) {
        info("weft: advice for a job of user %u: stripe it over %ld nodes", applicant->job->user_id,
             applicant->shape.min_nodes);
        return;
    }
    grant(admission, applicant);
    description_setenv(applicant->job, job_option_table[OPTION_STRIPE].variable, "yes");
}

int admission_judge(struct admission *admission, job_desc_msg_t *job)
{
    struct applicant applicant = {.job = job};
    int source = description_read_request(job, &applicant.request, &admission->note);
    if (source < 0 || request_resolve(&applicant.request, &applicant.options, &admission->note) < 0)
        return -1;
    applicant.filtered = source > 0;
    applicant.partitions = find_partitions(partition_names(job), true);
    if (applicant.partitions.count == 0 || job->min_nodes == 0) {
        xfree(applicant.partitions.list);
        return 0;
    }

    int result = 0;
    enum job_layout layout = layout_asked(&applicant.options, job->shared == JOB_SHARED_NONE);
    if (layout != LAYOUT_COMPACT)
        result = admit(admission, &applicant, layout);
    else if (leaves_the_choice(admission, &applicant))
        offer_lanes(admission, &applicant);
    xfree(applicant.inventory.kinds);
    xfree(applicant.partitions.list);
    return result;
}
