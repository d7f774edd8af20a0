/* Slurm's private headers, and the differences between Slurm versions. */
#ifndef WEFT_SELECTOR_COMPAT_COMPAT_H
#define WEFT_SELECTOR_COMPAT_COMPAT_H

/* Slurm's headers include "config.h" and find Weft's. These two macros are all that they need from
 * Slurm's own, so Slurm's source does not have to be configured. */
#define HAVE_FUNC__ 1
#define USE_ALIAS 1

#include <dlfcn.h>

#include "selector/compat/releases.h"

/* This must come first: it renames functions to the aliases that every plugin host exports. */
#include "src/common/slurm_xlator.h"

#include "src/common/assoc_mgr.h"
#include "src/common/env.h"
#include "src/common/plugin.h"
#include "src/common/slurm_opt.h"
#include "src/common/xstring.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/state_save.h"

/* This uses the types of slurmctld.h without including it. */
#include "src/slurmctld/acct_policy.h"
#if SLURM_IS_AT_LEAST(23, 2)
#include "src/interfaces/preempt.h"

#include "src/interfaces/gres.h"
#include "src/interfaces/select.h"
#include "src/interfaces/topology.h"
#else
#include "src/common/gres.h"
#include "src/common/select.h"
#include "src/common/slurm_topology.h"
#include "src/slurmctld/preempt.h"
#endif

#if !SLURM_IS_AT_LEAST(23, 11)
#define topology_g_get_node_addr slurm_topo_get_node_addr
#endif

/* Whether the job has --segment. */
#if SLURM_IS_AT_LEAST(24, 5)
#define HAS_SEGMENTS(details) ((details)->segment_size != 0)
#else
#define HAS_SEGMENTS(details) false
#endif

/* The node's cores without those of RestrictedCoresPerGPU, or NULL if it has no such cores. */
#if SLURM_IS_AT_LEAST(24, 5)
#define UNRESTRICTED_CORES(node) ((node)->gpu_spec_bitmap)
#else
#define UNRESTRICTED_CORES(node) ((bitstr_t *)NULL)
#endif

#if SLURM_IS_AT_LEAST(23, 2)
#define MAX_CPUS_PER_SOCKET(partition) ((partition)->max_cpus_per_socket)
#else
#define MAX_CPUS_PER_SOCKET(partition) INFINITE
#endif

/* False while slurmctld starts, stands by as a backup or takes over. No plugin is told of these
 * changes, but the thread that saves Slurm's state exists only in between. */
static inline bool slurmctld_is_in_control(void)
{
    return __atomic_load_n(&slurmctld_config.thread_id_save, __ATOMIC_RELAXED) != 0;
}

/* Whether a request has --segment, or a list of node counts. */
#if SLURM_IS_AT_LEAST(24, 5)
#define JOB_DESC_LISTS_SIZES(job)                                                                  \
    ((job)->job_size_str || ((job)->segment_size && (job)->segment_size < NO_VAL16))
#elif SLURM_IS_AT_LEAST(23, 2)
#define JOB_DESC_LISTS_SIZES(job) ((job)->job_size_str != NULL)
#else
#define JOB_DESC_LISTS_SIZES(job) false
#endif

#if SLURM_IS_AT_LEAST(24, 11)
#define node_list_bitmap(names, bitmap) node_name2bitmap(names, false, bitmap, NULL)
#else
#define node_list_bitmap(names, bitmap) node_name2bitmap(names, false, bitmap)
#endif

#define PLUGIN_EXPORT __attribute__((visibility("default")))

#if SLURM_IS_AT_LEAST(23, 2)
typedef job_details_t details_t;
typedef list_t *slurm_list_t;
typedef list_itr_t *slurm_iterator_t;
#define JOB_MODIFY_PARAMETERS , char **message
#define JOB_MODIFY_MESSAGE(...) xstrfmtcat(*message, __VA_ARGS__)
#else
typedef struct job_details details_t;
typedef List slurm_list_t;
typedef ListIterator slurm_iterator_t;
#define JOB_MODIFY_PARAMETERS
#define JOB_MODIFY_MESSAGE(...) ((void)0)
#endif

#if SLURM_IS_AT_LEAST(25, 11)
#define CR_CORE SELECT_CORE
#define CR_CPU SELECT_CPU
#define CR_MEMORY SELECT_MEMORY
#define CR_PACK_NODES SELECT_PACK_NODES
#define CR_SOCKET SELECT_SOCKET
#endif

/* Tests details->whole_node for a WHOLE_NODE_* value. These became flags in 24.05. */
#if SLURM_IS_AT_LEAST(24, 5)
#define WHOLE_NODE_IS(details, kind) (((details)->whole_node & (kind)) != 0)
#else
#define WHOLE_NODE_IS(details, kind) ((details)->whole_node == (kind))
#endif

/* The arguments of select_p_job_test(). */
struct job_test {
    job_record_t *job;
    bitstr_t *nodes; /* in: the candidates; out: the chosen nodes */
    uint32_t min_nodes;
    uint32_t max_nodes;
    uint32_t req_nodes;
    uint16_t mode;
    slurm_list_t preemptable;
    slurm_list_t *preempted;
    void *excluded; /* the resources that reservations exclude */
    void *will_run;
};

#define JOB_TEST_PARAMETERS                                                                        \
    job_record_t *job, bitstr_t *nodes, uint32_t min_nodes, uint32_t max_nodes,                    \
        uint32_t req_nodes, uint16_t mode, slurm_list_t preemptable, slurm_list_t *preempted,      \
        void *excluded WILL_RUN(void *will_run)

#if SLURM_IS_AT_LEAST(24, 11)
#define WILL_RUN(argument) , argument
#else
#define WILL_RUN(argument)
#endif

#define JOB_TEST_ARGUMENTS(test, cores)                                                            \
    (test)->job, (test)->nodes, (test)->min_nodes, (test)->max_nodes, (test)->req_nodes,           \
        (test)->mode, (test)->preemptable, (test)->preempted, cores WILL_RUN((test)->will_run)

/* Entry points of the loaded cons_tres. A core array has a bitmap of cores, or NULL, for each node.
 *
 * cons_tres_link() returns whether it found them all. cons_tres_test_without() tests a job with the
 * cores of `barred` excluded instead of the reserved cores. reserved_cores_take() returns the
 * reserved cores as an array, or NULL, which is valid until reserved_cores_release().
 */
struct cons_tres {
    int (*job_test)(JOB_TEST_PARAMETERS);
    int (*job_test_with_array)(JOB_TEST_PARAMETERS);
    bitstr_t **(*array_from_bitmap)(bitstr_t *cores);
    void (*array_free)(bitstr_t ***array);
};

#if SLURM_IS_AT_LEAST(23, 11)

static inline bool cons_tres_link(struct cons_tres *stock, void *plugin)
{
    stock->job_test = dlsym(plugin, "select_p_job_test");
    return stock->job_test != NULL;
}

static inline int cons_tres_test_without(const struct cons_tres *stock, const struct job_test *test,
                                         bitstr_t **barred)
{
    resv_exc_t excluded = test->excluded ? *(resv_exc_t *)test->excluded : (resv_exc_t){0};
    excluded.exc_cores = barred;
    return stock->job_test(JOB_TEST_ARGUMENTS(test, &excluded));
}

static inline bitstr_t **reserved_cores_take(const struct cons_tres *stock,
                                             const struct job_test *test)
{
    (void)stock;
    return test->excluded ? ((resv_exc_t *)test->excluded)->exc_cores : NULL;
}

static inline void reserved_cores_release(const struct cons_tres *stock, bitstr_t **cores)
{
    (void)stock, (void)cores;
}

#else

/* In these versions select_p_job_test() takes one bitmap of all the cluster's cores, and converts
 * it to an array bit by bit. Calling the function behind it saves as much time as all the rest of
 * Weft's work takes. */
static inline bool cons_tres_link(struct cons_tres *stock, void *plugin)
{
    *stock =
        (struct cons_tres){dlsym(plugin, "select_p_job_test"), dlsym(plugin, "common_job_test"),
                           dlsym(plugin, "core_bitmap_to_array"), dlsym(plugin, "free_core_array")};
    return stock->job_test && stock->job_test_with_array && stock->array_from_bitmap &&
           stock->array_free;
}

static inline int cons_tres_test_without(const struct cons_tres *stock, const struct job_test *test,
                                         bitstr_t **barred)
{
    return stock->job_test_with_array(JOB_TEST_ARGUMENTS(test, barred));
}

static inline bitstr_t **reserved_cores_take(const struct cons_tres *stock,
                                             const struct job_test *test)
{
    return stock->array_from_bitmap(test->excluded);
}

static inline void reserved_cores_release(const struct cons_tres *stock, bitstr_t **cores)
{
    stock->array_free(&cores);
}

#endif

/* Loops over the nodes of a bitmap, in `int node`. */
static inline int next_node_of(bitstr_t *nodes, int node, int last)
{
    while (node <= last && !bit_test(nodes, node))
        node++;
    return node;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `node` */
#define FOR_EACH_NODE(node, nodes)                                                                 \
    for (int node##_last = (int)bit_fls(nodes),                                                    \
             node = next_node_of(nodes, MAX((int)bit_ffs(nodes), 0), node##_last);                 \
         node <= node##_last; node = next_node_of(nodes, node + 1, node##_last))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
