#include "pmpi/core/hooks.h"

#include "common/util/array.h"

static const struct action *const *registered;

/* The actions whose `start` succeeded. The list ends at an entry whose `action` is NULL. */
static struct participant {
    const struct action *action;
    struct interest interest;
} participants[ACTION_LIMIT + 1];

struct interest hooks_start(const struct action *const *actions)
{
    registered = actions;
    const struct interest never = {UINT64_MAX, UINT64_MAX};
    struct interest widest = never;
    struct participant *next = participants;
    for (const struct action *const *action = registered; *action; action++) {
        struct interest interest = never;
        if ((*action)->start && !(*action)->start(&interest))
            continue;
        *next++ = (struct participant){*action, interest};
        widest.phase_ticks = MIN(widest.phase_ticks, interest.phase_ticks);
        widest.wait_ticks = MIN(widest.wait_ticks, interest.wait_ticks);
    }
    return widest;
}

void hooks_wait_begin(struct wait *wait)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->wait_begin && wait->phase_ticks >= each->interest.phase_ticks)
            each->action->wait_begin(wait);
}

void hooks_wait_end(struct wait *wait)
{
    bool offered = wait->begun;
    for (const struct participant *each = participants; each->action; each++) {
        wait->begun = offered && wait->phase_ticks >= each->interest.phase_ticks;
        if (each->action->wait_end &&
            (wait->begun || wait->end_ticks - wait->start_ticks >= each->interest.wait_ticks))
            each->action->wait_end(wait);
    }
}

void hooks_reconciled(const struct reconciled *collective)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->reconciled)
            each->action->reconciled(collective);
}

bool hooks_idle(const struct idle *idle)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->idle && each->action->idle(idle))
            return true;
    return false;
}

void hooks_poll_loop(enum poll_loop_stage stage, const struct wait *wait)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->poll_loop)
            each->action->poll_loop(stage, wait);
}

void hooks_cores_lent(bool lent)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->cores_lent)
            each->action->cores_lent(lent);
}

int64_t hooks_follow_plan(const struct frequency_plan *plan, int64_t start_ns)
{
    int64_t cost_ns = 0;
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->follow_plan)
            cost_ns += each->action->follow_plan(plan, start_ns);
    return cost_ns;
}

void hooks_stop(const struct totals *totals)
{
    for (const struct action *const *action = registered; *action; action++)
        if ((*action)->stop)
            (*action)->stop(totals);
}

void hooks_report_rank(struct json_writer *rank)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->report_rank)
            each->action->report_rank(rank);
}

void hooks_report_job(struct json_writer *job, const struct totals *totals)
{
    for (const struct action *const *action = registered; *action; action++)
        if ((*action)->report_job)
            (*action)->report_job(job, totals);
}
