#include "pmpi/lend/lender.h"

#include "node/thread/scheduling.h"
#include "pmpi/core/hooks.h"
#include "pmpi/lend/team.h"

/* MPI polls some of its transports only on every eighth iteration. */
#define TURNS_BETWEEN_SLEEPS 8

/* MPI is left to poll until it has moved no data for this long. */
#define QUIET_NS 5000

/* A lender that has had no chance to sleep for this long needs its cores back. */
#define AWAKE_LIMIT_NS 300000

/* A borrower that stays outside parallel regions for this long gives way to one that is inside. */
#define UNWANTED_NS 2000000

static struct {
    struct lend_shm *shm;
    struct loan_budget budget;
    struct thread_activity activity;
    bool forbidden;
    uint64_t harmful_loans;
    uint8_t streak[SITE_LIMIT];
    struct lender_stats stats;
    /* Of the long waits in which there was a borrower. */
    uint64_t waits_lent, waits_refused;
} lender;

/* The call that the main thread is in. */
static struct current_call {
    bool open;
    unsigned site;
    bool is_long;
    bool lent;
    enum obstacle refusal;
    enum borrower_filter filter;
    uint64_t checked_ns;
    int64_t others_ns; /* the CPU time of the rank's other threads, at that check */
} call;

static struct loan {
    int threads;
    uint64_t start_ns;
    uint64_t start_cpu_ns;
    uint64_t woke_ns;
    uint64_t wanted_ns;     /* when the borrower was last seen in a region */
    uint64_t last_sleep_ns; /* 0 if the borrower cut it short */
    int turns;              /* since it woke */
} loan;

static void open_loan(int slot, uint64_t now_ns)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    hooks_cores_lent(true);
    request_slice(SHORTEST_SLICE_NS);

    int threads = lend_shm_lend(lender.shm, slot, now_ns);
    if (threads <= 0) {
        lender.forbidden = threads < 0;
        request_slice(0);
        hooks_cores_lent(false);
        return;
    }
    loan = (struct loan){.threads = threads,
                         .start_ns = now_ns,
                         .start_cpu_ns = cpu_ns,
                         .woke_ns = clock_monotonic_ns(),
                         .wanted_ns = now_ns,
                         .turns = TURNS_BETWEEN_SLEEPS};
    lender.stats.loans++;
    call.lent = true;
}

static void close_loan(uint64_t late_ns)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct loan_usage usage = lend_shm_usage(lender.shm, now_ns);
    uint64_t used_ns = lend_shm_reclaim(lender.shm, now_ns);

    request_slice(0);
    hooks_cores_lent(false);
    loan_budget_record(&lender.budget, loan_worth_ns(&usage),
                       clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - loan.start_cpu_ns + late_ns);
    lender.harmful_loans += loan_is_harmful(&usage);
    lender.stats.lent_ns += (now_ns - loan.start_ns) * loan.threads;
    lender.stats.used_ns += used_ns;
    loan.threads = 0;
}

static bool cores_are_free(uint64_t now_ns)
{
    int64_t others_ns = other_threads_ns();
    bool quiet = thread_activity_is_quiet(&lender.activity, others_ns - call.others_ns,
                                          now_ns - call.checked_ns);

    call.others_ns = others_ns;
    call.checked_ns = now_ns;
    return quiet;
}

static enum obstacle obstacle_now(uint64_t now_ns)
{
    if (!cores_are_free(now_ns))
        return OBSTACLE_OTHER_THREADS;
    if (team_is_working())
        return OBSTACLE_WAITS_IN_REGION;
    if (lender.forbidden)
        return OBSTACLE_NOT_PERMITTED;
    return loan_budget_allows(&lender.budget, now_ns) ? OBSTACLE_NONE : OBSTACLE_UNPAID;
}

static void consider_loan(uint64_t now_ns)
{
    enum obstacle obstacle = obstacle_now(now_ns);
    int slot = lend_shm_best_borrower(lender.shm, call.filter);

    if (slot >= 0 && obstacle == OBSTACLE_NONE)
        open_loan(slot, now_ns);
    else if (slot >= 0)
        call.refusal = obstacle;
}

static bool is_needed_elsewhere(enum activity borrower, uint64_t now_ns)
{
    if (borrower == ACTIVITY_PARALLEL)
        loan.wanted_ns = now_ns;
    if (now_ns - loan.wanted_ns < UNWANTED_NS ||
        lend_shm_best_borrower(lender.shm, BORROWERS_IN_REGION) < 0)
        return false;
    call.filter = BORROWERS_IN_REGION;
    return true;
}

/* Returns whether the loan goes on. */
static bool continue_loan(const struct idle *idle, uint64_t now_ns)
{
    enum activity borrower = lend_shm_borrower_activity(lender.shm);

    if (borrower == ACTIVITY_WAITING || borrower == ACTIVITY_GONE)
        return false;
    /* A borrower inside MPI may be sending what this rank is waiting for. */
    if (borrower == ACTIVITY_IN_MPI || clock_ns(idle->quiet_ticks) < QUIET_NS)
        return now_ns - loan.woke_ns < AWAKE_LIMIT_NS;
    if (++loan.turns < TURNS_BETWEEN_SLEEPS)
        return true;

    struct loan_usage usage = lend_shm_usage(lender.shm, now_ns);
    if (loan_is_harmful(&usage) || !cores_are_free(now_ns) || is_needed_elsewhere(borrower, now_ns))
        return false;

    uint64_t sleep_ns =
        lending_sleep_ns(clock_ns(idle->now_ticks - idle->start_ticks), lender.streak[call.site]);
    loan.last_sleep_ns = lend_shm_sleep(lender.shm, sleep_ns) ? sleep_ns : 0;
    loan.woke_ns = clock_monotonic_ns();
    loan.turns = 0;
    return true;
}

/* From here on the rank has no use for what it has borrowed. */
static void begin_long_wait(uint64_t now_ns)
{
    call.is_long = true;
    call.checked_ns = now_ns;
    call.others_ns = other_threads_ns();
    if (!team_is_working())
        lend_shm_set_activity(lender.shm, ACTIVITY_WAITING);
    lend_shm_recall_orphans(lender.shm);
}

bool lender_idle(const struct idle *idle)
{
    if (!call.open ||
        clock_ns(idle->now_ticks - idle->start_ticks) < lending_delay_ns(rank_verdict()))
        return loan.threads > 0;

    uint64_t now_ns = clock_monotonic_ns();
    if (!call.is_long)
        begin_long_wait(now_ns);
    if (loan.threads == 0 &&
        now_ns - call.checked_ns >= lending_search_interval_ns(world.local_size) &&
        clock_ns(idle->quiet_ticks) >= QUIET_NS)
        consider_loan(now_ns);
    if (loan.threads > 0 && !continue_loan(idle, clock_monotonic_ns()))
        close_loan(0);
    return loan.threads > 0;
}

void lender_start(struct lend_shm *shm)
{
    lender.shm = shm;
}

void lender_wait_begin(unsigned site)
{
    call = (struct current_call){.open = true, .site = site};
    if (!team_is_working())
        lend_shm_set_activity(lender.shm, ACTIVITY_IN_MPI);
}

void lender_wait_pause(void)
{
    if (loan.threads > 0)
        close_loan(0);
}

void lender_wait_end(void)
{
    if (call.lent)
        lender.streak[call.site] =
            lending_streak_after(lender.streak[call.site], loan.last_sleep_ns == 0);
    /* On average, the message that ended the wait arrived in the middle of the last sleep. */
    if (loan.threads > 0)
        close_loan(loan.last_sleep_ns / 2);
    if (call.lent) {
        lender.waits_lent++;
    } else if (call.refusal != OBSTACLE_NONE) {
        lender.waits_refused++;
        lender.stats.obstacle = call.refusal;
    }
    call.open = false;
    lend_shm_set_verdict(lender.shm, rank_verdict());
    if (!team_is_working())
        lend_shm_set_activity(lender.shm, ACTIVITY_SERIAL);
}

struct lender_stats lender_stats(void)
{
    struct lender_stats stats = lender.stats;

    if (lender.waits_refused <= lender.waits_lent ||
        (stats.obstacle == OBSTACLE_OTHER_THREADS && !thread_activity_is_busy(&lender.activity)))
        stats.obstacle = OBSTACLE_NONE;
    if (2 * lender.harmful_loans > stats.loans)
        stats.obstacle = OBSTACLE_UNPAID;
    return stats;
}
