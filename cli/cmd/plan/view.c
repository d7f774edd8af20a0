#include "cli/cmd/plan/view.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/lib/json.h"
#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "node/topo/cpuset.h"
#include "node/topo/memory.h"

enum {
    LINE_WIDTH = 78,
    LABEL_WIDTH = 9,
    CELL_WIDTH = 4
};

static const char *const unit_names[] = {
    [LEVEL_NUMA] = "NUMA node", [LEVEL_CACHE] = "cache", [LEVEL_CORE] = "core"};

struct cell {
    int first_cpu;
    int lane;
    int task; /* the first on this core, or -1 */
    bool starts_cache;
};

static int task_on_core(const struct plan_view *view, int core)
{
    for (int task = 0; task < view->task_count; task++)
        for (int i = 0; i < view->tasks[task].cpus->count; i++)
            if (view->tasks[task].cpus->cpus[i].domain[LEVEL_CORE] == core)
                return task;
    return -1;
}

/* One line of CPU numbers, and under it one line for each lane. */
static void draw_row(const struct plan_view *view, const struct cell *cells, int count)
{
    static const char *const colours[] = {"\033[30;46m", "\033[30;43m"};
    bool colour = output_has_colour();
    printf("  %-*s", LABEL_WIDTH - 2, "CPU");
    for (int i = 0; i < count; i++)
        printf("%s%*d", i && cells[i].starts_cache ? " |" : "", CELL_WIDTH, cells[i].first_cpu);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        printf("\n  lane %d%c", lane, lane == view->lane ? '>' : ' ');
        for (int i = 0; i < count; i++) {
            char mark[16] = ".";
            bool filled = cells[i].lane == lane;
            if (filled && cells[i].task >= 0)
                snprintf(mark, sizeof mark, "%d", cells[i].task);
            else if (filled)
                mark[0] = '#';
            printf("%s %s%*s%s", i && cells[i].starts_cache ? " |" : "",
                   colour && filled ? colours[lane] : "", CELL_WIDTH - 1, mark,
                   colour && filled ? "\033[0m" : "");
        }
    }
    putchar('\n');
}

static void draw_heading(const struct cpu *cpu)
{
    printf("\nPackage %d, NUMA node %d", cpu->domain[LEVEL_PACKAGE], cpu->memory_node);
    if (cpu->fast_memory_node != NO_MEMORY_NODE)
        printf(", fast memory %d", cpu->fast_memory_node);
    if (cpu->slow_memory_node != NO_MEMORY_NODE)
        printf(", slow memory %d", cpu->slow_memory_node);
    putchar('\n');
}

static void draw_node(const struct plan_view *view)
{
    const struct cpu_map *node = view->node;
    struct cell row[LINE_WIDTH / CELL_WIDTH];
    int count = 0;
    int width = LABEL_WIDTH;
    for (int i = 0, position = -1; i < node->count; i++) {
        position += cpu_map_starts_domain(node, i, view->unit);
        if (!cpu_map_starts_domain(node, i, LEVEL_CORE))
            continue;
        bool new_block = cpu_map_starts_domain(node, i, LEVEL_PACKAGE) ||
                         cpu_map_starts_domain(node, i, LEVEL_NUMA);
        struct cell cell = {node->cpus[i].os_index, lane_of_unit(position),
                            task_on_core(view, node->cpus[i].domain[LEVEL_CORE]),
                            cpu_map_starts_domain(node, i, LEVEL_CACHE)};
        int cell_width = CELL_WIDTH + (cell.starts_cache ? 2 : 0);
        if (count > 0 && (new_block || width + cell_width > LINE_WIDTH)) {
            draw_row(view, row, count);
            count = 0;
            width = LABEL_WIDTH;
        }
        if (new_block)
            draw_heading(&node->cpus[i]);
        row[count++] = cell;
        width += cell_width;
    }
    draw_row(view, row, count);
}

static void print_count(const struct cpu_map *node, enum level level, const char *noun)
{
    int count = cpu_map_count_domains(node, level);
    printf("%d %s%s, ", count, noun, PLURAL(count));
}

void plan_view_draw(const struct plan_view *view)
{
    print_count(view->node, LEVEL_PACKAGE, "package");
    print_count(view->node, LEVEL_NUMA, "NUMA node");
    print_count(view->node, LEVEL_CACHE, "last-level cache");
    print_count(view->node, LEVEL_CORE, "core");
    printf("%d thread%s\n", view->node->count, PLURAL(view->node->count));
    printf("Each lane has every second %s.\n", unit_names[view->unit]);
    draw_node(view);
    puts("\nA column is a core, under its first CPU. A number is the task on it, # is a\n"
         "core of that lane with no task, and | separates last-level caches.\n");

    printf("%5s  %-24s %s\n", "Task", "CPUs", "Memory");
    for (int task = 0; task < view->task_count; task++) {
        char memory[256];
        char *cpus = cpuset_list_map(view->tasks[task].cpus, NULL);
        memory_policy_describe(&view->tasks[task].memory, memory, sizeof memory);
        printf("%5d  %-24s %s\n", task, cpus ? cpus : "?", memory);
        free(cpus);
    }
}

/* Frees the set, and returns its members in ascending order. */
static json_object *number_array(hwloc_bitmap_t set)
{
    json_object *array = json_object_new_array();
    for (int i = -1; set && (i = hwloc_bitmap_next(set, i)) >= 0;)
        json_object_array_add(array, json_object_new_int(i));
    hwloc_bitmap_free(set);
    return array;
}

static json_object *task_json(const struct binding *task)
{
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    for (int i = 0; nodes && i < task->cpus->count; i++)
        if (task->cpus->cpus[i].memory_node != NO_MEMORY_NODE)
            hwloc_bitmap_set(nodes, (unsigned)task->cpus->cpus[i].memory_node);
    char memory[256];
    memory_policy_describe(&task->memory, memory, sizeof memory);

    json_object *object = json_object_new_object();
    json_object_object_add(object, "cpus", number_array(cpuset_of_map(task->cpus, NULL)));
    json_object_object_add(object, "numa", number_array(nodes));
    json_put_text(object, "memory", memory);
    return object;
}

json_object *plan_view_json(const struct plan_view *view)
{
    json_object *object = json_object_new_object();
    json_put_count(object, "lane", (size_t)view->lane);
    json_put_text(object, "unit", unit_names[view->unit]);
    json_object *lanes = json_put_array(object, "lanes"), *tasks = json_put_array(object, "tasks");
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        struct cpu_map *cpus = lane_extract(view->node, view->unit, lane, NULL);
        json_object_array_add(lanes, number_array(cpus ? cpuset_of_map(cpus, NULL) : NULL));
        cpu_map_destroy(cpus);
    }
    for (int task = 0; task < view->task_count; task++)
        json_object_array_add(tasks, task_json(&view->tasks[task]));
    return object;
}
