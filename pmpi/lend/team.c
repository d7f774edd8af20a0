#include "pmpi/lend/team.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/util/parse.h"
#include "node/thread/scheduling.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/cpus.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/rank_state.h"
#include "pmpi/core/world.h"

#define NOT_SPARE (-1)

/* The benefit of spare threads is reviewed once in this many regions. */
#define REVIEW_REGIONS 256

/* About twice what it takes to wake a core that has gone idle. */
#define SPIN_S 100e-6

/* Tasks that run after the body of a shorter region are not measured. */
#define TASKS_NOTICED_S 500e-6

/* A region that is too short to widen is timed only once in this many runs. */
#define UNTIMED_RUNS 16

atomic_int team_stage;
static pthread_mutex_t sizing = PTHREAD_MUTEX_INITIALIZER;

static struct {
    /* Fixed by the time that the stage is STAGE_SIZED. */
    struct team_facts facts;
    const int *cpus;
    int threads;
    bool widened;
    bool is_elastic;
    bool has_own_blocktime;
    /* Until the program sets a size itself, which it may then rely on. */
    atomic_bool may_widen;

    /* The main thread's, which its team may read during a region. */
    struct lend_shm *shm;
    enum obstacle obstacle;
    bool working;
    bool ran;
    bool rigid; /* some region ran without dynamic adjustment, so its size may be relied on */
    bool is_a_loss;
    int largest;
    uint64_t regions, regions_away;
    uint64_t first_region_ns;
} team;

/* For each of the rank's CPUs, its spare thread as it left the region's body. */
static struct spare {
    clockid_t clock;
    uint64_t cpu_ns; /* 0 if it has not */
} spares[MAX_CPUS];

static WEFT_THREAD_LOCAL struct {
    unsigned met; /* a bit for each runtime in which this thread has its default team size */
    int number;   /* for which it was bound; 0 if it never was */
    pid_t id;
    bool leads; /* the main thread, while lending is on */
} member;

/* A forked child keeps the size of teams, but has no slot in the shared memory. */
static void forget_shm(void)
{
    member.leads = false;
}

void team_start(struct lend_shm *shm, const int *cpus, int cpu_count)
{
    team.shm = shm;
    team.cpus = cpus;
    team.facts.own_cpus = cpu_count;
    team.facts.other_cpus = lend_shm_other_cpus(shm);
    member.leads = true;
    pthread_atfork(NULL, NULL, forget_shm);

    pthread_mutex_lock(&sizing);
    team.facts.used_early = atomic_exchange(&team_stage, STAGE_UNSIZED) == STAGE_SEEN;
    pthread_mutex_unlock(&sizing);
}

void team_stop(void)
{
    int unsized = STAGE_UNSIZED;

    member.leads = false;
    pthread_mutex_lock(&sizing);
    atomic_compare_exchange_strong(&team_stage, &unsized, STAGE_SEEN);
    pthread_mutex_unlock(&sizing);
}

/* Before GCC 11, many levels are the default and a separate switch keeps them off. LLVM's runtime
 * complains when it is asked for that switch. */
static bool nests(const struct runtime *runtime)
{
    return runtime->omp_get_max_active_levels() > 1 &&
           (runtime->kmp_set_blocktime || runtime->omp_get_nested());
}

static bool dynamic_is_refused(void)
{
    bool dynamic = true;

    if (variable_is_set("OMP_DYNAMIC"))
        parse_bool(getenv("OMP_DYNAMIC"), &dynamic, NULL);
    return !dynamic;
}

void team_warn_of(enum obstacle obstacle)
{
    notes_warn("a rank could not borrow cores: %s", obstacle_text(obstacle));
}

static void choose_threads(void)
{
    if (world.modes & SLACK_ELASTIC) {
        team.obstacle = elastic_bound_choose(&team.facts, &team.threads);
        team.may_widen = team.is_elastic = team.obstacle == OBSTACLE_NONE;
    } else {
        team.obstacle = team_size_choose(&team.facts, &team.threads);
        team.widened = team.obstacle == OBSTACLE_NONE;
    }
    if (team.is_elastic)
        team.facts.own_cpus = team.facts.default_threads;
    else if (!team.widened && !team.facts.count_set && team.threads <= team.facts.own_cpus)
        team_warn_of(team.obstacle);
}

static void choose_size(const struct runtime *runtime, enum team_access kind)
{
    /* Asked outside the lock, because a runtime that is starting up may call in again. */
    int default_threads = runtime->omp_get_max_threads();
    int thread_limit = runtime->omp_get_thread_limit();
    bool nested = nests(runtime);
    bool inside_region = runtime->omp_get_level() > 0;

    pthread_mutex_lock(&sizing);
    if (team_stage == STAGE_UNSIZED) {
        team.facts.default_threads = default_threads;
        team.facts.thread_limit = thread_limit;
        team.facts.nested = nested;
        team.facts.variable_set =
            variable_is_set("OMP_NUM_THREADS") || variable_is_set("OMP_NUM_THREADS_ALL");
        team.facts.count_set = kind == ACCESS_SETS;
        team.facts.used_early |= inside_region;
        team.facts.fixed_teams = dynamic_is_refused();
        team.has_own_blocktime = variable_is_set("KMP_BLOCKTIME");
        choose_threads();
        team_stage = STAGE_SIZED;
    }
    pthread_mutex_unlock(&sizing);
}

void team_note_access(const struct runtime *runtime, enum team_access kind)
{
    int now = team_stage;

    if (now == STAGE_UNSEEN && atomic_compare_exchange_strong(&team_stage, &now, STAGE_SEEN))
        return;
    if (kind == ACCESS_SETS)
        team.may_widen = false;
    if (now == STAGE_SEEN || !runtime->complete || member.met & runtime->bit)
        return;
    if (now == STAGE_UNSIZED)
        choose_size(runtime, kind);

    /* Each thread that the program made has a default of its own, and all must agree. Those that
     * the runtime made inherit theirs. */
    if (team_stage == STAGE_SIZED && runtime->omp_get_level() == 0) {
        member.met |= runtime->bit;
        if (team.widened)
            runtime->omp_set_num_threads(team.threads);
    }
}

int team_widened_size(void)
{
    return team_stage == STAGE_SIZED && (team.widened || team.is_elastic) ? team.threads : 0;
}

int team_elastic_bound(void)
{
    return team.may_widen ? team.threads : 0;
}

/* From here on no thread is offered to lenders. */
static void retire_spares(enum obstacle reason)
{
    team.obstacle = reason;
    for (int index = 0; index < team.facts.own_cpus; index++)
        lend_shm_offer(team.shm, index, 0);
}

static bool spares_are_retired(void)
{
    return team.obstacle == OBSTACLE_NESTED || team.obstacle == OBSTACLE_NARROWED;
}

static bool has_spares(void)
{
    return lend_shm_offered(team.shm, 0) != 0;
}

/* With dynamic adjustment the program accepts any team up to the maximum. Only then may the
 * runtime be left to go back to a thread for each CPU. */
static void review_spares(void)
{
    uint64_t saved_ns = lend_shm_borrowed_ns(team.shm) / team.facts.own_cpus;

    team.is_a_loss =
        team.widened && team_is_a_loss(team_cost_ns(team.regions, team.regions_away), saved_ns,
                                       clock_monotonic_ns() - team.first_region_ns);
    if (team.is_a_loss && !team.rigid)
        retire_spares(OBSTACLE_NARROWED);
}

/* Returns NULL for a region that is left alone. */
static struct region_site *elastic_site(const void *body)
{
    struct region_site *site = region_site_find(body);

    if (!site || site->untimed == 0)
        return site;
    site->untimed--;
    return NULL;
}

static bool should_widen(const struct region_site *site, const struct runtime *runtime)
{
    if (spares_are_retired() || runtime->omp_get_max_threads() != team.facts.default_threads ||
        !elastic_widens(site->ns, rank_verdict(), lend_shm_another_waits(team.shm)))
        return false;
    if (site->has_thread_data)
        team.obstacle = OBSTACLE_THREAD_DATA;
    return !site->has_thread_data;
}

static void end_elastic_region(const struct region *region)
{
    struct region_site *site = region->site;

    if (region->is_widened)
        region->runtime->omp_set_num_threads(team.facts.default_threads);
    site->ns = (uint64_t)clock_ns(clock_ticks() - region->start_ticks);
    if (region->is_widened && member.leads && lend_shm_spares_away(team.shm) > 0)
        site->ns += site->ns / 2;
    site->untimed = site->ns < ELASTIC_SHORTEST_REGION_NS / 2 ? UNTIMED_RUNS : 0;
}

/* An idle thread that spins would take turns with one that works. On a borrowed core, though, a
 * short spin saves waking it for the next region. */
static void shorten_blocktime(struct region *region)
{
    const struct runtime *runtime = region->runtime;

    if (!runtime->kmp_get_blocktime || !runtime->kmp_set_blocktime || team.has_own_blocktime)
        return;
    region->old_blocktime_ms = runtime->kmp_get_blocktime();
    if (region->old_blocktime_ms > 0)
        runtime->kmp_set_blocktime(lend_shm_spares_away(team.shm) >= team.facts.own_cpus ? 1 : 0);
}

bool team_region_begin(struct region *region, const struct runtime *runtime, const void *body)
{
    team_note_access(runtime, ACCESS_READS);
    if (!member.leads || team.working || !runtime->complete)
        return false;
    bool may_widen = team.may_widen;
    struct region_site *site = may_widen ? elastic_site(body) : NULL;
    if ((may_widen && !site) || runtime->omp_get_level() > 0)
        return false;

    if (!spares_are_retired() && nests(runtime))
        retire_spares(OBSTACLE_NESTED);

    /* Dynamic adjustment would never start more threads than there are CPUs, so turn it off for the
     * region. */
    bool dynamic = runtime->omp_get_dynamic();
    bool widens = site && should_widen(site, runtime);
    *region = (struct region){.runtime = runtime,
                              .site = site,
                              .is_widened = widens,
                              .was_dynamic =
                                  dynamic && (widens || (team.widened && !spares_are_retired())),
                              .start_ticks = clock_ticks()};
    if (region->was_dynamic)
        runtime->omp_set_dynamic(false);
    /* This leaves a num_threads clause in force. */
    if (widens)
        runtime->omp_set_num_threads(team.threads);
    if (widens || (!site && (team.widened || has_spares()) && !spares_are_retired()))
        shorten_blocktime(region);
    team.rigid |= !dynamic;
    team.ran = true;
    team.working = true;
    lend_shm_set_verdict(team.shm, rank_verdict());
    lend_shm_set_activity(team.shm, ACTIVITY_PARALLEL);
    return true;
}

static void count_region(void)
{
    team.regions_away += lend_shm_spares_away(team.shm) > 0;
    if (team.regions++ == 0)
        team.first_region_ns = clock_monotonic_ns();
    if (team.regions % REVIEW_REGIONS == 0)
        review_spares();
}

/* Threads run the tasks that are left over in the runtime's closing barrier. */
static void credit_tasks(const struct region *region)
{
    bool matters = lend_shm_spares_away(team.shm) > 0 &&
                   clock_seconds(clock_ticks() - region->start_ticks) > TASKS_NOTICED_S;

    for (int index = 0; index < team.facts.own_cpus; index++) {
        struct spare *spare = &spares[index];
        uint64_t cpu_ns = matters && spare->cpu_ns > 0 ? clock_read_ns(spare->clock) : 0;

        if (cpu_ns > spare->cpu_ns)
            lend_shm_spare_worked(team.shm, index, cpu_ns - spare->cpu_ns);
        spare->cpu_ns = 0;
    }
}

void team_region_end(const struct region *region)
{
    team.working = false;
    if (region->was_dynamic)
        region->runtime->omp_set_dynamic(true);
    if (region->old_blocktime_ms > 0)
        region->runtime->kmp_set_blocktime(region->old_blocktime_ms);
    if (region->site)
        end_elastic_region(region);
    if (!member.leads)
        return;
    lend_shm_set_activity(team.shm, ACTIVITY_SERIAL);
    if (has_spares() && (!region->site || region->is_widened)) {
        credit_tasks(region);
        count_region();
    }
}

static int spare_index(int number)
{
    int index = number - team.facts.own_cpus;

    return index >= 0 && index < team.facts.own_cpus ? index : NOT_SPARE;
}

static void bind_thread(int number)
{
    int saved_errno = errno;
    int old_index = spare_index(member.number);
    int index = spare_index(number);

    member.id = (pid_t)syscall(SYS_gettid);
    member.number = number;
    if (old_index != NOT_SPARE && lend_shm_offered(team.shm, old_index) == member.id)
        lend_shm_offer(team.shm, old_index, 0);
    if (cpus_bind(getpid(), member.id, team.cpus[number % team.facts.own_cpus]) == 0 &&
        index != NOT_SPARE)
        lend_shm_offer(team.shm, index, member.id);
    /* A batch thread does not displace its CPU's other thread when it wakes, which halves the
     * switches in a region. Its share of the CPU stays the same. */
    if (index != NOT_SPARE && sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    errno = saved_errno;
}

int team_thread_begin(const struct region *region)
{
    int number = region->runtime->omp_get_thread_num();
    int threads = region->runtime->omp_get_num_threads();
    int index = spare_index(number);

    if (number == 0 && threads > team.largest)
        team.largest = threads;
    /* The main thread stays as it is, for the threads and processes that it starts inherit its
     * binding. So does a team that fits the CPUs. */
    if (number == 0 || spares_are_retired() || (region->site && index == NOT_SPARE) ||
        (member.number == 0 && threads <= team.facts.own_cpus))
        return NOT_SPARE;

    if (number != member.number ||
        (index != NOT_SPARE && lend_shm_offered(team.shm, index) != member.id))
        bind_thread(number);
    if (index != NOT_SPARE)
        lend_shm_spare_starts(team.shm, index, clock_monotonic_ns());
    return index;
}

/* A runtime with more threads than CPUs puts each to sleep as soon as it is done. While every one
 * has a CPU to itself, a short spin saves waking it again. */
static void await_team(struct region *region)
{
    int threads = region->runtime->omp_get_num_threads();
    int spare_threads = threads - team.facts.own_cpus;

    if (spare_threads <= 0 || ++region->finished == threads)
        return;
    for (uint64_t start = clock_ticks(); region->finished < threads &&
                                         lend_shm_spares_away(team.shm) >= spare_threads &&
                                         clock_seconds(clock_ticks() - start) < SPIN_S;)
        continue;
}

void team_thread_end(struct region *region, int token)
{
    if (token != NOT_SPARE)
        lend_shm_spare_stops(team.shm, token, clock_monotonic_ns());
    await_team(region);
    /* The clock takes a system call, and matters only to a loan. */
    if (token != NOT_SPARE && lend_shm_spares_away(team.shm) > 0) {
        pthread_getcpuclockid(pthread_self(), &spares[token].clock);
        spares[token].cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    }
}

bool team_is_working(void)
{
    return team.working;
}

struct team_stats team_stats(void)
{
    struct team_stats stats = {.obstacle = OBSTACLE_NO_OPENMP, .regions = team.regions};

    if (team_stage != STAGE_SIZED)
        return stats;
    stats.threads = team.ran ? team.largest : team.threads;
    stats.cost_ns = team_cost_ns(team.regions, team.regions_away);
    stats.widened = team.widened || (team.is_elastic && team.regions > 0);
    stats.cannot_retire = team.is_a_loss && team.rigid;
    if (team.regions > 0)
        stats.obstacle = spares_are_retired() ? team.obstacle : OBSTACLE_NONE;
    else if (team.may_widen)
        stats.obstacle = team.obstacle;
    else if (team.ran || team.is_elastic)
        stats.obstacle = team.obstacle != OBSTACLE_NONE ? team.obstacle : OBSTACLE_EXPLICIT;
    return stats;
}
