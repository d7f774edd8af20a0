/* The options of one srun, sbatch or salloc, as plain data. */
#ifndef WEFT_MODEL_SUBMIT_CLIENT_OPTIONS_H
#define WEFT_MODEL_SUBMIT_CLIENT_OPTIONS_H

#include "common/job/request.h"
#include "model/sched/shape.h"

enum client_command {
    CLIENT_SALLOC,
    CLIENT_SBATCH,
    CLIENT_SRUN
};

/* A number is 0 if it was not given. */
struct client_options {
    enum client_command command;
    int component; /* of a heterogeneous job */
    bool is_step;
    bool since_23_02; /* the release of Slurm */
    struct shape shape;
    /* Whether each is on the command line, and not only in a variable. */
    struct {
        bool nodes, tasks, tasks_per_node, memory;
    } typed;
    long sockets_per_node, cores_per_socket, threads_per_core, tasks_per_core, tasks_per_gpu;
    long relative;
    const char *hint, *gpus;   /* or NULL */
    bool gpus_by_other_option; /* per node, socket or task */
    bool exclusive, interactive, packs_nodes, extra_node_info;
    bool lists_nodes, has_node_file, excludes_nodes, arbitrary;

    const struct environment *env;
    /* Sets an option as if it were on the command line, or resets it if `value` is NULL. */
    void (*set)(const char *name, const char *value, void *context);
    void *context;
};

/* Reads Weft's own options, and applies what the controller has decided for a step's job. */
int client_read_request(const struct client_options *options, struct request *request,
                        struct job_options *weft, struct errmsg *err);

/* Resets the option if `number` is 0. */
void client_set_number(const struct client_options *options, const char *name, long number);

/* Sets the options that differ. */
void client_write_shape(struct client_options *options, const struct shape *shape);

/* Adds the --gpus-per-node that spreads the GPUs of --gpus evenly. Returns whether there is one. */
bool client_divide_gpus(const struct client_options *options, const struct shape *shape);

/* Whether the user has named the node of each task. */
bool client_places_tasks(const struct client_options *options);

/* The same, or has listed the nodes. */
bool client_fixes_nodes(const struct client_options *options);

bool client_uses_one_thread(const struct client_options *options);

#endif
