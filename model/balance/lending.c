#include "model/balance/lending.h"

#include <stddef.h>

#include "common/util/array.h"

/* What a region costs for two threads to take turns on a core, and what it costs beyond that to
 * wake one of them on another core. Both as measured with libgomp. */
#define REGION_COST_NS 10000
#define WAKING_COST_NS 30000

#define SEARCH_INTERVAL_NS 20000
#define SEARCH_INTERVAL_PER_RANK_NS 2500

#define STREAK_NEEDED 2
#define STREAK_EXPIRES 32
#define LONG_SLEEP_NS 2000000

/* A team is evaluated after TEAM_TRIAL_NS, and may cost 1/TEAM_COST_PARTS of the run. */
#define TEAM_TRIAL_NS 50000000
#define TEAM_COST_PARTS 100

/* Lending stops while its net loss exceeds the limit. The loss decays by 1/LOSS_DECAY_PARTS of the
 * time that passes. */
#define LOSS_LIMIT_NS 2000000
#define LOSS_DECAY_PARTS 500

/* The kernel updates a running thread's CPU time only at each tick, so the threads must be quiet
 * for longer than the longest tick. Time spent running counts RUNNING_WEIGHT times against that;
 * the reserve allows for housekeeping threads. */
#define QUIET_NEEDED_NS 10000000
#define QUIET_RESERVE_NS 4000000
#define RUNNING_WEIGHT 8

/* On a crowded node a busy thread may go without a CPU for several ticks. */
#define QUIET_DEFICIT_NS 30000000

static const struct {
    const char *name;
    const char *text;
} obstacles[] = {
    [OBSTACLE_NO_SHM] = {"no-board", "the ranks have no shared memory in common"},
    [OBSTACLE_ALONE] = {"alone", "no other rank on its NUMA node takes part"},
    [OBSTACLE_UNBOUND] = {"unbound", "ranks share CPUs; bind each to cores of its own"},
    [OBSTACLE_NO_IDLE] = {"no-idle", "there is no way into this MPI's waits"},
    [OBSTACLE_OTHER_THREADS] = {"other-threads", "other threads run while the main one waits"},
    [OBSTACLE_WAITS_IN_REGION] = {"waits-in-region", "it waits inside parallel regions"},
    [OBSTACLE_NOT_PERMITTED] = {"not-permitted",
                                "the kernel does not permit one rank's threads on another's cores"},
    [OBSTACLE_UNPAID] = {"unpaid", "lending cost more time than it saved"},
    [OBSTACLE_NO_OPENMP] = {"no-openmp", "no parallel region ran in a shared OpenMP runtime"},
    [OBSTACLE_EARLY] = {"early", "the program used OpenMP before MPI_Init, and may rely on the "
                                 "team that it saw; set OMP_NUM_THREADS to twice a rank's CPUs"},
    [OBSTACLE_VARIABLE] = {"omp-num-threads", "OMP_NUM_THREADS leaves no thread to spare; unset "
                                              "it, or use --slack=elastic"},
    [OBSTACLE_EXPLICIT] = {"explicit", "the program sets its own thread counts; have it use twice "
                                       "as many threads as a rank has CPUs"},
    [OBSTACLE_THREAD_LIMIT] = {"thread-limit", "OMP_THREAD_LIMIT is below twice a rank's CPUs"},
    [OBSTACLE_NESTED] = {"nested", "nested parallelism is on, and inner teams would stay behind "
                                   "on borrowed cores"},
    [OBSTACLE_ODD_DEFAULT] = {"odd-default", "the OpenMP runtime counts other CPUs than the rank "
                                             "has; bind ranks before they start"},
    [OBSTACLE_FEW_CPUS] = {"few-cpus", "the other ranks on the node have fewer CPUs than this one"},
    [OBSTACLE_NARROWED] = {"narrowed", "spare threads cost more than they saved, and were retired"},
    [OBSTACLE_FIXED_TEAMS] = {"fixed-teams", "the program asks for teams of a fixed size"},
    [OBSTACLE_THREAD_DATA] =
        {"thread-data",
         "the program has threadprivate or thread-local variables, which added threads would lack"},
};

const char *obstacle_name(enum obstacle obstacle)
{
    return obstacles[obstacle].name;
}

const char *obstacle_text(enum obstacle obstacle)
{
    return obstacles[obstacle].text;
}

static enum obstacle team_obstacle(const struct team_facts *facts)
{
    if (facts->other_cpus == 0)
        return OBSTACLE_ALONE;
    if (facts->nested)
        return OBSTACLE_NESTED;
    if (facts->variable_set)
        return OBSTACLE_VARIABLE;
    if (facts->count_set)
        return OBSTACLE_EXPLICIT;
    if (facts->used_early)
        return OBSTACLE_EARLY;
    if (facts->thread_limit < 2 * facts->own_cpus)
        return OBSTACLE_THREAD_LIMIT;
    /* A runtime that counts more CPUs than there are lets idle threads spin for a long time. */
    if (facts->default_threads != facts->own_cpus)
        return OBSTACLE_ODD_DEFAULT;
    if (facts->other_cpus < facts->own_cpus)
        return OBSTACLE_FEW_CPUS;
    return OBSTACLE_NONE;
}

enum obstacle team_size_choose(const struct team_facts *facts, int *threads)
{
    enum obstacle obstacle = team_obstacle(facts);
    /* With one spare thread on every CPU, an evenly divided loop stays even over the CPUs. */
    int wide = 2 * facts->own_cpus;

    *threads = obstacle == OBSTACLE_NONE ? wide : facts->default_threads;
    return obstacle;
}

static enum obstacle elastic_obstacle(const struct team_facts *facts)
{
    if (facts->other_cpus == 0)
        return OBSTACLE_ALONE;
    if (facts->nested)
        return OBSTACLE_NESTED;
    if (facts->fixed_teams)
        return OBSTACLE_FIXED_TEAMS;
    if (facts->count_set || facts->default_threads > facts->own_cpus)
        return OBSTACLE_EXPLICIT;
    if (facts->used_early)
        return OBSTACLE_EARLY;
    if (facts->thread_limit < 2 * facts->default_threads)
        return OBSTACLE_THREAD_LIMIT;
    return facts->other_cpus < facts->default_threads ? OBSTACLE_FEW_CPUS : OBSTACLE_NONE;
}

enum obstacle elastic_bound_choose(const struct team_facts *facts, int *threads)
{
    enum obstacle obstacle = elastic_obstacle(facts);

    *threads = (obstacle == OBSTACLE_NONE ? 2 : 1) * facts->default_threads;
    return obstacle;
}

bool elastic_widens(uint64_t region_ns, enum verdict verdict, bool another_waits)
{
    /* Until a lender comes, spare threads are only a cost. */
    return another_waits ? region_ns >= ELASTIC_SHORTEST_REGION_NS
                         : verdict == VERDICT_CRITICAL &&
                               region_ns >= 2 * (uint64_t)REGION_COST_NS * TEAM_COST_PARTS;
}

uint64_t team_cost_ns(uint64_t regions, uint64_t regions_away)
{
    return regions * REGION_COST_NS + regions_away * WAKING_COST_NS;
}

bool team_is_a_loss(uint64_t cost_ns, uint64_t saved_ns, uint64_t elapsed_ns)
{
    return elapsed_ns >= TEAM_TRIAL_NS && cost_ns > saved_ns + elapsed_ns / TEAM_COST_PARTS;
}

static int urgency(enum verdict verdict)
{
    return (verdict == VERDICT_CRITICAL) - (verdict == VERDICT_NOT_CRITICAL);
}

bool candidate_is_better(const struct borrower_candidate *candidate,
                         const struct borrower_candidate *other)
{
    if (candidate->verdict != other->verdict)
        return urgency(candidate->verdict) > urgency(other->verdict);
    if (candidate->near != other->near)
        return candidate->near;
    if (candidate->in_region != other->in_region)
        return candidate->in_region;
    return candidate->home_threads > other->home_threads;
}

int64_t lending_delay_ns(enum verdict verdict)
{
    /* A loan costs some tens of microseconds. A rank that is expected to be early has a long wait
     * ahead; one that is expected to be last is probably just moving data. */
    static const int64_t delay_ns[] = {
        [VERDICT_NOT_CRITICAL] = 20000, [VERDICT_UNSURE] = 100000, [VERDICT_CRITICAL] = 200000};

    return delay_ns[verdict];
}

uint64_t lending_search_interval_ns(int ranks)
{
    return MAX(SEARCH_INTERVAL_NS, SEARCH_INTERVAL_PER_RANK_NS * (uint64_t)ranks);
}

uint8_t lending_streak_after(uint8_t streak, bool woken_by_borrower)
{
    /* A long sleep hides a message that arrived early, so the streak is cut back periodically to
     * test it again. */
    if (!woken_by_borrower)
        return 0;
    return streak < STREAK_EXPIRES ? streak + 1 : STREAK_NEEDED - 1;
}

uint64_t lending_sleep_ns(uint64_t waited_ns, uint8_t streak)
{
    return streak >= STREAK_NEEDED ? LONG_SLEEP_NS : MIN(MAX(waited_ns / 8, 100000), 500000);
}

int64_t loan_worth_ns(const struct loan_usage *usage)
{
    return ((int64_t)usage->used_ns - (int64_t)usage->wakings * WAKING_COST_NS) /
           MAX(usage->threads, 1);
}

bool loan_is_harmful(const struct loan_usage *usage)
{
    return loan_worth_ns(usage) < -LOSS_LIMIT_NS / 4;
}

bool loan_budget_allows(struct loan_budget *budget, uint64_t now_ns)
{
    int64_t decay_ns = (int64_t)((now_ns - budget->updated_ns) / LOSS_DECAY_PARTS);

    budget->updated_ns += (uint64_t)decay_ns * LOSS_DECAY_PARTS;
    budget->net_loss_ns = MAX(budget->net_loss_ns - decay_ns, 0);
    return budget->net_loss_ns < LOSS_LIMIT_NS;
}

void loan_budget_record(struct loan_budget *budget, int64_t worth_ns, uint64_t cost_ns)
{
    /* Gains are not carried forward, so a phase in which lending fails is noticed at once. The cap
     * keeps one delayed loan, as in a stopped job, from ending lending for good. */
    int64_t loss_ns = MIN((int64_t)cost_ns - worth_ns, LOSS_LIMIT_NS / 2);

    budget->net_loss_ns = MAX(budget->net_loss_ns + loss_ns, 0);
}

bool thread_activity_is_quiet(struct thread_activity *activity, int64_t others_ns,
                              uint64_t elapsed_ns)
{
    int64_t quiet_ns = activity->quiet_ns + (int64_t)elapsed_ns - RUNNING_WEIGHT * others_ns;

    activity->watched_ns += (int64_t)elapsed_ns;
    activity->running_ns += others_ns;
    activity->quiet_ns = MIN(MAX(quiet_ns, -QUIET_DEFICIT_NS), QUIET_NEEDED_NS + QUIET_RESERVE_NS);
    return activity->quiet_ns >= QUIET_NEEDED_NS;
}

bool thread_activity_is_busy(const struct thread_activity *activity)
{
    return activity->watched_ns >= QUIET_NEEDED_NS &&
           activity->running_ns * 2 * RUNNING_WEIGHT > activity->watched_ns;
}
