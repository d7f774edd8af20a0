/* Whether a request, as Slurm will complete it, can ever start on lanes. A new job and a changed
 * one go through the same checks. */
#ifndef WEFT_MODEL_SUBMIT_FEASIBILITY_H
#define WEFT_MODEL_SUBMIT_FEASIBILITY_H

#include "model/sched/policy.h"
#include "model/submit/inventory.h"

/* A request as the controller receives it. The lists are as in tres.h. */
struct job_request {
    struct shape shape;
    const char *script; /* or NULL */
    const char *tres_per_job, *tres_per_node, *tres_per_socket, *tres_per_task, *cpus_per_tres;
    long tasks_per_gpu; /* or 0 */
    bool exclusive, heterogeneous;
    bool names_cpus_per_task;
    bool names_memory;
    bool asks_for_all_memory;
};

/* The cluster's defaults are filled in. A limit or default is 0 if there is none. */
struct partition {
    const char *name;
    long max_nodes;
    long default_memory_per_cpu_mb, max_memory_per_cpu_mb, cpus_per_gpu;
    bool gives_whole_nodes, gives_whole_sockets;
    bool allocates_memory, has_default_memory;
};

/* What a job holds on lanes. */
struct holding {
    long nodes;
    long cpus_per_node, memory_per_node_mb, gpus_per_node;
};

#define ALL_PARTITIONS (-1)

/* What the controller knows of the partitions that one request names. */
struct site {
    const struct partition *partitions;
    int partition_count; /* at least 1 */
    bool stock_cons_tres;
    bool since_23_02; /* the release of Slurm */

    /* The nodes that the request's features, exclusions, reservation and GPUs allow. */
    struct inventory (*inventory)(const struct site *site, int partition,
                                  const struct job_state *state);
    /* The name of the job's QOS, or NULL; valid until the next call. */
    const char *(*qos)(const struct site *site, int partition, const struct job_state *state);
    /* Fails, and names the limit, if the job could not start even alone. May be NULL. */
    int (*check_limits)(const struct site *site, int partition, const struct holding *holding,
                        struct errmsg *err);
    void *context;
};

/* The GPUs that every node of the job must have. */
long job_request_node_gpus(const struct job_request *job);

/* The policy must allow the job in every one of the partitions. */
int feasibility_check_policy(const struct site *site, const struct policy *policy,
                             const struct job_state *state, struct errmsg *err);

/* The request's shape with the memory, and the CPUs per task, that Slurm will give it. */
struct shape feasibility_final_shape(const struct site *site, const struct job_request *job);

/* The CPUs that MaxMemPerCPU requires for that much memory on a node, or 0. */
long feasibility_cpus_for_memory(const struct site *site, long memory_mb);

/* The job must be able to start in at least one of the partitions. */
int feasibility_check_shape(const struct site *site, const struct job_request *job,
                            const struct job_state *state, const struct shape *shape,
                            struct errmsg *err);

#endif
