/* Reads and changes the options of srun, sbatch and salloc. */
#ifndef WEFT_SELECTOR_CLI_FILTER_OPTIONS_H
#define WEFT_SELECTOR_CLI_FILTER_OPTIONS_H

#include "selector/compat/compat.h"

#include "model/sched/shape.h"

struct shape options_read_shape(const slurm_opt_t *options);

/* Sets the options that differ, as if they were on the command line. */
void options_write_shape(slurm_opt_t *options, const struct shape *shape);

/* Adds the --gpus-per-node that spreads the GPUs of --gpus evenly. Returns whether there is one. */
bool options_divide_gpus(slurm_opt_t *options, const struct shape *shape);

/* Whether the user has listed the nodes, or the node of each task. */
bool options_fix_nodes(const slurm_opt_t *options);

/* 0 if it is not given. */
long options_tasks_per_gpu(const slurm_opt_t *options);

bool options_use_one_thread(const slurm_opt_t *options);

#endif
