/* Times the planning that each task does at launch, beside reading the topology, which the node's
 * cache saves. Usage: plan [XML] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model/affinity/binding.h"
#include "node/topo/topology.h"
#include "node/topo/topology_file.h"

enum {
    ROUNDS = 200
};

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int time_plan(const struct cpu_map *node, int tasks, int cpus_per_task, double read_us,
                     struct errmsg *err)
{
    struct node_allocation allocation = {node, node, node, NULL};
    struct task_shape shape = {.tasks = tasks, .cpus_per_task = cpus_per_task};
    double start_us = now_us();
    for (int round = 0; round < ROUNDS; round++) {
        struct binding binding;
        if (binding_plan(&allocation, &(struct job_options){.spread = true}, &shape, round % tasks,
                         &binding, err) < 0)
            return -1;
        cpu_map_destroy(binding.cpus);
    }
    double plan_us = (now_us() - start_us) / ROUNDS;
    printf("%4d tasks of %2d CPUs: %6.1f us, %.4f of reading the topology\n", tasks, cpus_per_task,
           plan_us, plan_us / read_us);
    return 0;
}

int main(int argc, char **argv)
{
    struct errmsg err;
    double start_us = now_us();
    struct cpu_map *node =
        argc > 1 ? topology_file_load(argv[1], &err)
                 : topology_read_synthetic("package:2 numa:1 l3:12 core:8 pu:2", &err);
    double read_us = now_us() - start_us;
    int status = node ? 0 : -1;
    if (node)
        printf("%d threads, read in %.0f us\n", node->count, read_us);
    for (int width = 1; status == 0 && width <= 16 && 2 * width <= node->count; width *= 2)
        status = time_plan(node, node->count / 2 / width, width, read_us, &err);
    if (status < 0)
        fprintf(stderr, "plan: %s\n", err.text);
    cpu_map_destroy(node);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
