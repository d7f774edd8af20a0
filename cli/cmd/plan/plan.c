/* weft plan: which cores and memory each task of a lane would get. */
#include <stdlib.h>

#include "cli/cmd/plan/view.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "model/affinity/binding.h"
#include "model/affinity/lanes.h"
#include "node/topo/cpuset.h"
#include "node/topo/topology.h"
#include "node/topo/topology_file.h"

struct plan_args {
    const char *topology;
    const char *allowed;
    struct job_options options;
    struct task_shape shape;
    bool json;
};

static int read_args(int argc, char **argv, struct plan_args *plan, struct errmsg *err)
{
    static const char *const hints[] = {"multithread", "nomultithread", NULL};
    struct job_options *options = &plan->options;
    long lane = -1, tasks = 0, cpus_per_task = 1;
    int no_threads = 0;
    const char *protect = NULL, *memory = NULL;
    const struct arg args[] = {
        {"topology", "XML", "an hwloc XML file, instead of this machine", .text = &plan->topology},
        {"stripe", "0|1", "the lane to plan for (0)", .bare = "0", .whole = &lane, .max = 1},
        {"spread", NULL, "plan for a job that keeps the other lane idle", .flag = &options->spread},
        {"isolate", NULL, "lanes of whole NUMA nodes or caches", .flag = &options->isolate},
        {"tasks", "N", "tasks on the node (as many as have cores of their own)", .whole = &tasks,
         .min = 1, .max = MAX_CPUS},
        {"cpus-per-task", "C", "hardware threads for each task, as in Slurm (1)",
         .whole = &cpus_per_task, .min = 1, .max = MAX_CPUS},
        {"hint", "nomultithread", "use and count one thread of each core", .choice = &no_threads,
         .choices = hints},
        {"allowed", "LIST", "the node's usable CPUs, such as 0-7,16-23", .text = &plan->allowed},
        {"lane-mem", "local|strict|off", "how memory is bound (local)", .text = &memory},
        {"protect", "PERCENT", "plan a protected job's memory tier", .bare = "5", .text = &protect},
        JSON_ARG(&plan->json),
        {0}};
    args_parse(
        &(struct usage){.command = "plan",
                        .about = "Draws a node's two lanes, and each task's cores and memory.",
                        .args = args},
        argc, argv);

    options->stripe = lane >= 0 || !options->spread;
    options->lane = lane == 1;
    plan->shape = (struct task_shape){.tasks = (int)tasks,
                                      .cpus_per_task = (int)cpus_per_task,
                                      .meaning = no_threads ? CPU_IS_FIRST_THREAD : CPU_IS_THREAD};
    if ((memory && job_options_set(options, OPTION_LANE_MEM, memory, err) < 0) ||
        (protect && job_options_set(options, OPTION_PROTECT, protect, err) < 0))
        return -1;
    return job_options_check(options, err);
}

static struct cpu_map *read_usable_cpus(const struct plan_args *args, struct errmsg *err)
{
    struct cpu_map *node = args->topology ? topology_file_load(args->topology, err)
                                          : topology_read_machine(TOPOLOGY_ALLOWED, err);
    if (!node || !args->allowed)
        return node;
    hwloc_bitmap_t allowed = cpuset_parse(args->allowed, err);
    struct cpu_map *usable = allowed ? cpuset_select(node, allowed, err) : NULL;
    if (usable && usable->count == 0) {
        error_format(err, "the node has none of the CPUs %.64s", args->allowed);
        cpu_map_destroy(usable);
        usable = NULL;
    }
    if (!usable)
        error_prepend(err, "--allowed");
    hwloc_bitmap_free(allowed);
    cpu_map_destroy(node);
    return usable;
}

static int plan_tasks(struct plan_view *view, const struct cpu_map *lane,
                      const struct plan_args *args, struct errmsg *err)
{
    struct placement *placement = placement_create(lane, &args->shape, err);
    if (!placement)
        return error_set(err, "%s; use more nodes or fewer tasks", err->text);
    int count = placement_task_count(placement);
    view->tasks = calloc((size_t)count, sizeof *view->tasks);
    if (!view->tasks)
        error_format(err, "out of memory");
    while (view->tasks && view->task_count < count) {
        struct binding *task = &view->tasks[view->task_count];
        task->cpus = placement_task_cpus(placement, view->task_count, err);
        if (!task->cpus)
            break;
        binding_plan_memory(view->node, task->cpus, &args->options, &task->memory);
        view->task_count++;
    }
    placement_destroy(placement);
    return view->task_count == count ? 0 : -1;
}

static int show_plan(const struct cpu_map *node, const struct plan_args *args, struct errmsg *err)
{
    struct plan_view view = {.node = node, .lane = args->options.lane};
    if (lane_choose_unit(node, args->options.isolate, &view.unit, err) < 0)
        return -1;
    struct cpu_map *lane = lane_extract(node, view.unit, view.lane, err);
    int status = lane ? plan_tasks(&view, lane, args, err) : -1;
    if (status == 0 && args->json)
        output_json(plan_view_json(&view));
    else if (status == 0)
        plan_view_draw(&view);

    for (int i = 0; i < view.task_count; i++)
        cpu_map_destroy(view.tasks[i].cpus);
    free(view.tasks);
    cpu_map_destroy(lane);
    return status;
}

static int run(int argc, char **argv)
{
    struct errmsg err;
    struct plan_args args = {0};
    if (read_args(argc, argv, &args, &err) < 0) {
        output_failure(&err);
        return STATUS_USAGE;
    }
    struct cpu_map *node = read_usable_cpus(&args, &err);
    int status = node ? show_plan(node, &args, &err) : -1;
    cpu_map_destroy(node);
    return status < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command command_plan = {"plan", "draw a node's lanes, and where tasks would run", run};
