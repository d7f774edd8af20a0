#include "model/replay/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"

/* The first place whose moment is not after the given one. Job numbers break ties. */
static int timeline_find(const struct timeline *timeline, double time_s,
                         const struct runner *runner)
{
    int low = 0, high = timeline->count;
    while (low < high) {
        const struct moment *middle = &timeline->moments[(low + high) / 2];
        if (middle->time_s > time_s ||
            (middle->time_s == time_s && middle->runner->tenant.job_id > runner->tenant.job_id))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static void timeline_add(struct timeline *timeline, double time_s, struct runner *runner)
{
    int at = timeline_find(timeline, time_s, runner);
    struct moment *place = &timeline->moments[at];
    memmove(place + 1, place, (size_t)(timeline->count++ - at) * sizeof *place);
    *place = (struct moment){time_s, runner};
}

static void timeline_remove(struct timeline *timeline, double time_s, const struct runner *runner)
{
    int at = timeline_find(timeline, time_s, runner);
    struct moment *place = &timeline->moments[at];
    memmove(place, place + 1, (size_t)(--timeline->count - at) * sizeof *place);
}

struct machine *machine_create(const struct replay_setup *setup, struct replay_outcome *outcomes)
{
    struct machine *machine = calloc(1, sizeof *machine);
    if (!machine)
        return NULL;
    size_t most = (size_t)MIN(setup->nodes, setup->job_count);
    machine->setup = setup;
    machine->outcomes = outcomes;
    machine->census.nodes = machine->empty_nodes = setup->nodes;
    machine->mind = mind_create(setup);
    machine->floor = floor_create(setup->nodes);
    machine->runners = calloc((size_t)setup->job_count, sizeof(struct runner *));
    machine->ends.moments = calloc(most, sizeof(struct moment));
    machine->limits.moments = calloc(most, sizeof(struct moment));
    machine->neighbours = calloc(2 * (size_t)setup->nodes, sizeof(struct tenant *));
    if (machine->mind && machine->floor && machine->runners && machine->ends.moments &&
        machine->limits.moments && machine->neighbours)
        return machine;
    machine_destroy(machine);
    return NULL;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    for (int i = 0; i < machine->limits.count; i++)
        free(machine->limits.moments[i].runner);
    mind_destroy(machine->mind);
    floor_destroy(machine->floor);
    free(machine->runners);
    free(machine->ends.moments);
    free(machine->limits.moments);
    free(machine->neighbours);
    free(machine);
}

/* A striped job runs at the pace of its worst neighbour. */
static double true_speed(const struct machine *machine, const struct runner *runner)
{
    if (runner->tenant.spread)
        return 1;
    const struct replay_setup *setup = machine->setup;
    const struct tenant **neighbours = machine->neighbours + setup->nodes;
    int app = setup->jobs[runner->tenant.job_id].app;
    int count = floor_neighbours(machine->floor, runner->tenant.job_id, neighbours, setup->nodes);
    double speed = count ? INFINITY : speedups_get(setup->speedups, app, SPEEDUPS_IDLE);
    for (int i = 0; i < count; i++)
        speed =
            fmin(speed, speedups_get(setup->speedups, app, setup->jobs[neighbours[i]->job_id].app));
    return speed;
}

/* For the first `count` of machine->neighbours. */
static void update_speeds(struct machine *machine, int count)
{
    for (int i = 0; i < count; i++) {
        struct runner *runner = machine->runners[machine->neighbours[i]->job_id];
        double speed = true_speed(machine, runner);
        if (speed == runner->speed)
            continue;
        timeline_remove(&machine->ends, runner->end_s, runner);
        runner->end_s = machine->now_s + (runner->end_s - machine->now_s) * runner->speed / speed;
        runner->speed = speed;
        timeline_add(&machine->ends, runner->end_s, runner);
    }
}

static int list_neighbours(struct machine *machine, const struct runner *runner)
{
    return floor_neighbours(machine->floor, runner->tenant.job_id, machine->neighbours,
                            machine->setup->nodes);
}

/* `sign` is 1 when the job comes, and -1 when it goes. */
static void count_lanes(struct machine *machine, const struct runner *runner, int sign)
{
    for (int i = 0; i < runner->tenant.nodes; i++) {
        if (floor_tenant(machine->floor, runner->nodes[i], !runner->lane)) {
            machine->open_lanes[runner->lane] -= sign;
        } else {
            machine->empty_nodes -= sign;
            machine->open_lanes[!runner->lane] += runner->tenant.spread ? 0 : sign;
        }
    }
}

int machine_start(struct machine *machine, const struct tenant *tenant, const int *nodes, int lane)
{
    size_t size = (size_t)tenant->nodes * sizeof *nodes;
    struct runner *runner = malloc(sizeof *runner + size);
    if (!runner || floor_enter(machine->floor, mind_profiles(machine->mind), tenant, nodes, lane,
                               machine->now_s, machine->now_s) < 0) {
        free(runner);
        return -1;
    }
    *runner = (struct runner){*tenant, lane, .limit_s = machine->now_s + tenant->time_limit_s};
    memcpy(runner->nodes, nodes, size);
    runner->speed = true_speed(machine, runner);
    runner->end_s = machine->now_s + machine->setup->jobs[tenant->job_id].run_s / runner->speed;
    machine->runners[tenant->job_id] = runner;
    machine->outcomes[tenant->job_id] =
        (struct replay_outcome){.start_s = machine->now_s, .striped = !tenant->spread};
    timeline_add(&machine->ends, runner->end_s, runner);
    timeline_add(&machine->limits, runner->limit_s, runner);
    count_lanes(machine, runner, 1);
    update_speeds(machine, list_neighbours(machine, runner));
    return 0;
}

static void finish(struct machine *machine, struct runner *runner)
{
    uint32_t job = runner->tenant.job_id;
    struct replay_outcome *outcome = &machine->outcomes[job];
    struct exposure exposure;
    int neighbours = list_neighbours(machine, runner);
    outcome->end_s = machine->now_s;
    timeline_remove(&machine->ends, runner->end_s, runner);
    timeline_remove(&machine->limits, runner->limit_s, runner);
    count_lanes(machine, runner, -1);
    if (floor_leave(machine->floor, mind_profiles(machine->mind), job, machine->now_s, &exposure))
        mind_observe(machine->mind, (int)job, outcome->end_s - outcome->start_s,
                     outcome->striped ? &exposure : NULL);
    machine->census.jobs--;
    machine->census.asked_nodes -= machine->setup->jobs[job].nodes;
    machine->runners[job] = NULL;
    free(runner);
    update_speeds(machine, neighbours);
}

double machine_next_end_s(const struct machine *machine)
{
    return machine->ends.count ? machine->ends.moments[machine->ends.count - 1].time_s : INFINITY;
}

void machine_advance(struct machine *machine, double now_s)
{
    machine->now_s = now_s;
    while (machine_next_end_s(machine) <= now_s)
        finish(machine, machine->ends.moments[machine->ends.count - 1].runner);
}
