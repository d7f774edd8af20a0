#include "pmpi/lend/team.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "node/proc/scheduling.h"
#include "pmpi/action.h"
#include "pmpi/criticality.h"
#include "pmpi/lend/cpus.h"

#define NOT_SPARE (-1)

/* The worth of spare threads is reviewed once in so many regions. */
#define REVIEW_REGIONS 256

/* About twice what it takes to wake a core that has gone idle. */
#define SPIN_S 100e-6

/* A shorter region is not searched for work outside its body. */
#define TASKS_NOTICED_S 500e-6

enum stage {
    STAGE_UNSEEN,    /* the program has not used OpenMP, and lending has not started */
    STAGE_SEEN,      /* it has, and lending has not */
    STAGE_UNSETTLED, /* lending has started, and the next contact settles the size of teams */
    STAGE_SETTLED
};

static atomic_int stage;
static pthread_mutex_t settling = PTHREAD_MUTEX_INITIALIZER;

static struct {
    /* Fixed by the time that the stage is STAGE_SETTLED. */
    struct team_facts facts;
    const int *cpus;
    int threads;
    bool widened;

    /* The main thread's, which its team may read during a region. */
    struct board *board;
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
} self;

/* A child keeps the size of teams, but has no seat on the board. */
static void forget_board(void)
{
    self.leads = false;
}

void team_start(struct board *board, const int *cpus, int cpu_count)
{
    team.board = board;
    team.cpus = cpus;
    team.facts.own_cpus = cpu_count;
    team.facts.other_cpus = board_other_cpus(board);
    self.leads = true;
    pthread_atfork(NULL, NULL, forget_board);

    pthread_mutex_lock(&settling);
    team.facts.used_early = atomic_exchange(&stage, STAGE_UNSETTLED) == STAGE_SEEN;
    pthread_mutex_unlock(&settling);
}

void team_stop(void)
{
    int unsettled = STAGE_UNSETTLED;

    self.leads = false;
    pthread_mutex_lock(&settling);
    atomic_compare_exchange_strong(&stage, &unsettled, STAGE_SEEN);
    pthread_mutex_unlock(&settling);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value;
}

/* Before GCC 11, many levels are the default and a separate switch keeps them off. LLVM's runtime
 * complains when it is asked for that switch. */
static bool nests(const struct runtime *runtime)
{
    return runtime->omp_get_max_active_levels() > 1 &&
           (runtime->kmp_set_blocktime || runtime->omp_get_nested());
}

static void settle(const struct runtime *runtime, enum contact contact)
{
    /* Asked outside the lock, because a runtime that is starting up may call in again. */
    int default_threads = runtime->omp_get_max_threads();
    int thread_limit = runtime->omp_get_thread_limit();
    bool nested = nests(runtime);
    bool inside_region = runtime->omp_get_level() > 0;

    pthread_mutex_lock(&settling);
    if (stage == STAGE_UNSETTLED) {
        team.facts.default_threads = default_threads;
        team.facts.thread_limit = thread_limit;
        team.facts.nested = nested;
        team.facts.variable_set = is_set("OMP_NUM_THREADS") || is_set("OMP_NUM_THREADS_ALL");
        team.facts.count_set = contact == CONTACT_SETS;
        team.facts.used_early |= inside_region;
        team.obstacle = team_size_choose(&team.facts, &team.threads);
        team.widened = team.obstacle == OBSTACLE_NONE;
        stage = STAGE_SETTLED;
    }
    pthread_mutex_unlock(&settling);
}

void team_contact(const struct runtime *runtime, enum contact contact)
{
    int now = stage;

    if (now == STAGE_UNSEEN && atomic_compare_exchange_strong(&stage, &now, STAGE_SEEN))
        return;
    if (now == STAGE_SEEN || !runtime->complete || self.met & runtime->bit)
        return;
    if (now == STAGE_UNSETTLED)
        settle(runtime, contact);

    /* Each thread that the program made has a default of its own, and all must agree. Those that
     * the runtime made inherit theirs. */
    if (stage == STAGE_SETTLED && runtime->omp_get_level() == 0) {
        self.met |= runtime->bit;
        if (team.widened)
            runtime->omp_set_num_threads(team.threads);
    }
}

int team_widened_size(void)
{
    return stage == STAGE_SETTLED && team.widened ? team.threads : 0;
}

/* From here on no thread is offered to lenders. */
static void retire_spares(enum obstacle reason)
{
    team.obstacle = reason;
    for (int index = 0; index < team.facts.own_cpus; index++)
        board_post(team.board, index, 0);
}

static bool spares_are_retired(void)
{
    return team.obstacle == OBSTACLE_NESTED || team.obstacle == OBSTACLE_NARROWED;
}

static bool has_spares(void)
{
    return board_posted(team.board, 0) != 0;
}

/* With dynamic adjustment the program accepts any team up to the maximum. Only then may the
 * runtime be left to go back to a thread for each CPU. */
static void review_spares(void)
{
    uint64_t saved_ns = board_borrowed_ns(team.board) / team.facts.own_cpus;

    team.is_a_loss =
        team.widened && team_is_a_loss(team_cost_ns(team.regions, team.regions_away), saved_ns,
                                       clock_monotonic_ns() - team.first_region_ns);
    if (team.is_a_loss && !team.rigid)
        retire_spares(OBSTACLE_NARROWED);
}

bool team_region_begin(struct region *region, const struct runtime *runtime)
{
    team_contact(runtime, CONTACT_SHOWS);
    if (!self.leads || team.working || !runtime->complete || runtime->omp_get_level() > 0)
        return false;

    if (!spares_are_retired() && nests(runtime))
        retire_spares(OBSTACLE_NESTED);

    /* Left to itself, dynamic adjustment would never start more threads than there are CPUs. */
    bool dynamic = runtime->omp_get_dynamic();
    *region = (struct region){.runtime = runtime,
                              .was_dynamic = dynamic && team.widened && !spares_are_retired(),
                              .start_ticks = clock_ticks()};
    if (region->was_dynamic)
        runtime->omp_set_dynamic(false);
    team.rigid |= !dynamic;
    team.ran = true;
    team.working = true;
    board_set_verdict(team.board, criticality_verdict());
    board_set_activity(team.board, ACTIVITY_PARALLEL);
    return true;
}

static void count_region(const struct runtime *runtime)
{
    team.regions_away += board_spares_away(team.board) > 0;
    if (team.regions++ == 0) {
        team.first_region_ns = clock_monotonic_ns();
        /* An idle thread that spins would take turns with one that works. */
        if (runtime->kmp_set_blocktime && !is_set("KMP_BLOCKTIME"))
            runtime->kmp_set_blocktime(0);
    }
    if (team.regions % REVIEW_REGIONS == 0)
        review_spares();
}

/* Threads run the tasks that are left over in the runtime's closing barrier. */
static void credit_tasks(const struct region *region)
{
    bool matters = board_spares_away(team.board) > 0 &&
                   clock_seconds(clock_ticks() - region->start_ticks) > TASKS_NOTICED_S;

    for (int index = 0; index < team.facts.own_cpus; index++) {
        struct spare *spare = &spares[index];
        uint64_t cpu_ns = matters && spare->cpu_ns > 0 ? clock_read_ns(spare->clock) : 0;

        if (cpu_ns > spare->cpu_ns)
            board_spare_worked(team.board, index, cpu_ns - spare->cpu_ns);
        spare->cpu_ns = 0;
    }
}

void team_region_end(const struct region *region)
{
    team.working = false;
    if (region->was_dynamic)
        region->runtime->omp_set_dynamic(true);
    if (!self.leads)
        return;
    board_set_activity(team.board, ACTIVITY_SERIAL);
    if (has_spares()) {
        credit_tasks(region);
        count_region(region->runtime);
    }
}

static int spare_index(int number)
{
    int index = number - team.facts.own_cpus;

    return index >= 0 && index < team.facts.own_cpus ? index : NOT_SPARE;
}

static void move_in(int number)
{
    int saved_errno = errno;
    int old_index = spare_index(self.number);
    int index = spare_index(number);

    self.id = (pid_t)syscall(SYS_gettid);
    self.number = number;
    if (old_index != NOT_SPARE && board_posted(team.board, old_index) == self.id)
        board_post(team.board, old_index, 0);
    if (cpus_bind(getpid(), self.id, team.cpus[number % team.facts.own_cpus]) == 0 &&
        index != NOT_SPARE)
        board_post(team.board, index, self.id);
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
    if (number == 0 || spares_are_retired() || (self.number == 0 && threads <= team.facts.own_cpus))
        return NOT_SPARE;

    if (number != self.number || (index != NOT_SPARE && board_posted(team.board, index) != self.id))
        move_in(number);
    if (index != NOT_SPARE)
        board_spare_starts(team.board, index, clock_monotonic_ns());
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
                                         board_spares_away(team.board) >= spare_threads &&
                                         clock_seconds(clock_ticks() - start) < SPIN_S;)
        continue;
}

void team_thread_end(struct region *region, int token)
{
    if (token != NOT_SPARE)
        board_spare_stops(team.board, token, clock_monotonic_ns());
    await_team(region);
    if (token != NOT_SPARE) {
        pthread_getcpuclockid(pthread_self(), &spares[token].clock);
        spares[token].cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    }
}

bool team_is_working(void)
{
    return team.working;
}

struct team_account team_account(void)
{
    struct team_account account = {.obstacle = OBSTACLE_NO_OPENMP, .regions = team.regions};

    if (stage != STAGE_SETTLED)
        return account;
    account.threads = team.ran ? team.largest : team.threads;
    account.cost_ns = team_cost_ns(team.regions, team.regions_away);
    account.widened = team.widened;
    account.is_a_burden = team.is_a_loss && team.rigid;
    if (team.regions > 0)
        account.obstacle = spares_are_retired() ? team.obstacle : OBSTACLE_NONE;
    else if (team.ran)
        account.obstacle = team.obstacle != OBSTACLE_NONE ? team.obstacle : OBSTACLE_EXPLICIT;
    return account;
}
