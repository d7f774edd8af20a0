#include "pmpi/lend/lender.h"

#include "node/proc/scheduling.h"
#include "pmpi/action.h"
#include "pmpi/criticality.h"
#include "pmpi/dvfs.h"
#include "pmpi/lend/team.h"

/* Between two looks at the board, or at the rank's other threads. */
#define LOOK_EVERY_NS 20000

/* MPI polls some of its transports only on every eighth turn. */
#define TURNS_BETWEEN_NAPS 8

/* MPI is left to poll until it has moved no data for this long. */
#define QUIET_NS 5000

/* A lender that finds no chance to sleep for this long needs its cores. */
#define AWAKE_LIMIT_NS 300000

/* A borrower that stays outside parallel regions for this long gives way to one that is inside. */
#define UNWANTED_NS 2000000

static struct {
    struct board *board;
    struct loan_budget budget;
    struct thread_activity activity;
    bool forbidden;
    uint64_t harmful_loans;
    uint8_t trust[SITE_LIMIT];
    struct lender_account account;
    /* Of the long waits in which there was a borrower. */
    uint64_t waits_lent, waits_refused;
} lender;

/* The call that the main thread is in. */
static struct call {
    bool open;
    unsigned site;
    bool is_long;
    bool lent;
    enum obstacle refusal;
    enum bidders bidders;
    uint64_t looked_ns;
    int64_t others_ns; /* the CPU time of the rank's other threads, at that look */
} call;

static struct loan {
    int guests;
    uint64_t start_ns;
    uint64_t start_cpu_ns;
    uint64_t woke_ns;
    uint64_t wanted_ns;   /* when the borrower was last seen in a region */
    uint64_t last_nap_ns; /* 0 if the borrower cut it short */
    int turns;            /* since it woke */
} loan;

static uint64_t to_ns(uint64_t ticks)
{
    return (uint64_t)(clock_seconds(ticks) * 1e9);
}

static void open_loan(int seat, uint64_t now_ns)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    dvfs_hold(true);
    request_slice(SHORTEST_SLICE_NS);

    int guests = board_lend(lender.board, seat, now_ns);
    if (guests <= 0) {
        lender.forbidden = guests < 0;
        request_slice(0);
        dvfs_hold(false);
        return;
    }
    loan = (struct loan){.guests = guests,
                         .start_ns = now_ns,
                         .start_cpu_ns = cpu_ns,
                         .woke_ns = clock_monotonic_ns(),
                         .wanted_ns = now_ns,
                         .turns = TURNS_BETWEEN_NAPS};
    lender.account.loans++;
    call.lent = true;
}

static void close_loan(uint64_t late_ns)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct loan_yield yield = board_yield(lender.board, now_ns);
    uint64_t used_ns = board_reclaim(lender.board, now_ns);

    request_slice(0);
    dvfs_hold(false);
    loan_budget_record(&lender.budget, loan_worth_ns(&yield),
                       clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - loan.start_cpu_ns + late_ns);
    lender.harmful_loans += loan_is_harmful(&yield);
    lender.account.lent_ns += (now_ns - loan.start_ns) * loan.guests;
    lender.account.used_ns += used_ns;
    loan.guests = 0;
}

static bool cores_are_free(uint64_t now_ns)
{
    int64_t others_ns = other_threads_ns();
    bool quiet = thread_activity_is_quiet(&lender.activity, others_ns - call.others_ns,
                                          now_ns - call.looked_ns);

    call.others_ns = others_ns;
    call.looked_ns = now_ns;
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
    int seat = board_best_borrower(lender.board, call.bidders);

    if (seat >= 0 && obstacle == OBSTACLE_NONE)
        open_loan(seat, now_ns);
    else if (seat >= 0)
        call.refusal = obstacle;
}

static bool is_needed_elsewhere(enum activity borrower, uint64_t now_ns)
{
    if (borrower == ACTIVITY_PARALLEL)
        loan.wanted_ns = now_ns;
    if (now_ns - loan.wanted_ns < UNWANTED_NS ||
        board_best_borrower(lender.board, BIDDERS_IN_REGION) < 0)
        return false;
    call.bidders = BIDDERS_IN_REGION;
    return true;
}

/* Returns whether the loan goes on. */
static bool tend_loan(const struct idle *idle, uint64_t now_ns)
{
    enum activity borrower = board_borrower_activity(lender.board);

    if (borrower == ACTIVITY_WAITING || borrower == ACTIVITY_GONE)
        return false;
    /* A borrower inside MPI may be sending what this rank is waiting for. */
    if (borrower == ACTIVITY_IN_MPI || to_ns(idle->quiet_ticks) < QUIET_NS)
        return now_ns - loan.woke_ns < AWAKE_LIMIT_NS;
    if (++loan.turns < TURNS_BETWEEN_NAPS)
        return true;

    struct loan_yield yield = board_yield(lender.board, now_ns);
    if (loan_is_harmful(&yield) || !cores_are_free(now_ns) || is_needed_elsewhere(borrower, now_ns))
        return false;

    uint64_t sleep_ns =
        lending_sleep_ns(to_ns(idle->now_ticks - idle->start_ticks), lender.trust[call.site]);
    loan.last_nap_ns = board_nap(lender.board, sleep_ns) ? sleep_ns : 0;
    loan.woke_ns = clock_monotonic_ns();
    loan.turns = 0;
    return true;
}

/* From here on the rank has no use for what it has borrowed. */
static void begin_long_wait(uint64_t now_ns)
{
    call.is_long = true;
    call.looked_ns = now_ns;
    call.others_ns = other_threads_ns();
    if (!team_is_working())
        board_set_activity(lender.board, ACTIVITY_WAITING);
    board_recall_orphans(lender.board);
}

bool lender_idle(const struct idle *idle)
{
    if (!call.open ||
        to_ns(idle->now_ticks - idle->start_ticks) < lending_patience_ns(criticality_verdict()))
        return loan.guests > 0;

    uint64_t now_ns = clock_monotonic_ns();
    if (!call.is_long)
        begin_long_wait(now_ns);
    if (loan.guests == 0 && now_ns - call.looked_ns >= LOOK_EVERY_NS &&
        to_ns(idle->quiet_ticks) >= QUIET_NS)
        consider_loan(now_ns);
    if (loan.guests > 0 && !tend_loan(idle, clock_monotonic_ns()))
        close_loan(0);
    return loan.guests > 0;
}

void lender_start(struct board *board)
{
    lender.board = board;
}

void lender_wait_begin(unsigned site)
{
    call = (struct call){.open = true, .site = site};
    if (!team_is_working())
        board_set_activity(lender.board, ACTIVITY_IN_MPI);
}

void lender_wait_end(void)
{
    if (call.lent)
        lender.trust[call.site] =
            lending_trust_after(lender.trust[call.site], loan.last_nap_ns == 0);
    /* What ended the wait came, on average, in the middle of the last nap. */
    if (loan.guests > 0)
        close_loan(loan.last_nap_ns / 2);
    if (call.lent) {
        lender.waits_lent++;
    } else if (call.refusal != OBSTACLE_NONE) {
        lender.waits_refused++;
        lender.account.obstacle = call.refusal;
    }
    call.open = false;
    board_set_verdict(lender.board, criticality_verdict());
    if (!team_is_working())
        board_set_activity(lender.board, ACTIVITY_SERIAL);
}

struct lender_account lender_account(void)
{
    struct lender_account account = lender.account;

    if (lender.waits_refused <= lender.waits_lent ||
        (account.obstacle == OBSTACLE_OTHER_THREADS && !thread_activity_is_busy(&lender.activity)))
        account.obstacle = OBSTACLE_NONE;
    if (2 * lender.harmful_loans > account.loans)
        account.obstacle = OBSTACLE_UNPAID;
    return account;
}
