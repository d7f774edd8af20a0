#include "pmpi/actions.h"

#include "common/util/array.h"

extern const struct action action_summary;
extern const struct action action_idle;
extern const struct action action_criticality;
extern const struct action action_sleep;
extern const struct action action_dvfs;
extern const struct action action_energy;
extern const struct action action_lend;
extern const struct action action_balancer;
extern const struct action action_marks;
extern const struct action action_heartbeat;

/* Hooks run in this order. dvfs requires criticality to have started, and to see each wait first.
 */
static const struct action *const registered[] = {
    &action_summary,
    &action_idle,
    &action_criticality,
    &action_sleep,
    &action_dvfs,
    &action_energy,
    &action_lend,
    &action_balancer,
    &action_marks,
    &action_heartbeat,
    NULL,
};

/* Those that take part, up to one whose `action` is NULL. */
static struct participant {
    const struct action *action;
    struct interest interest;
} participants[ARRAY_LENGTH(registered)];

void actions_prepare(void)
{
    for (const struct action *const *action = registered; *action; action++)
        if ((*action)->prepare)
            (*action)->prepare();
}

struct interest actions_start(void)
{
    const struct interest never = {UINT64_MAX, UINT64_MAX};
    struct interest widest = never;
    struct participant *next = participants;
    for (const struct action *const *action = registered; *action; action++) {
        struct interest interest = never;
        if (!(*action)->start(&interest))
            continue;
        *next++ = (struct participant){*action, interest};
        widest.phase_ticks = MIN(widest.phase_ticks, interest.phase_ticks);
        widest.wait_ticks = MIN(widest.wait_ticks, interest.wait_ticks);
    }
    return widest;
}

void actions_wait_begin(struct wait *wait)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->wait_begin && wait->phase_ticks >= each->interest.phase_ticks)
            each->action->wait_begin(wait);
}

void actions_wait_end(struct wait *wait)
{
    bool offered = wait->begun;
    for (const struct participant *each = participants; each->action; each++) {
        wait->begun = offered && wait->phase_ticks >= each->interest.phase_ticks;
        if (each->action->wait_end &&
            (wait->begun || wait->end_ticks - wait->start_ticks >= each->interest.wait_ticks))
            each->action->wait_end(wait);
    }
}

void actions_settled(const struct settled *collective)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->settled)
            each->action->settled(collective);
}

void actions_stop(const struct totals *totals)
{
    for (const struct action *const *action = registered; *action; action++)
        if ((*action)->stop)
            (*action)->stop(totals);
}

void actions_report_rank(struct json_writer *rank)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->report_rank)
            each->action->report_rank(rank);
}

void actions_report_job(struct json_writer *job, const struct totals *totals)
{
    for (const struct participant *each = participants; each->action; each++)
        if (each->action->report_job)
            each->action->report_job(job, totals);
}

enum wait_kind wait_kind_of(const struct call *call)
{
    switch (call->kind) {
    case KIND_BARRIER:
        return WAIT_SYNCHRONISING;
    case KIND_COLLECTIVE:
    case KIND_SETUP:
    case KIND_NEIGHBOURS:
        return WAIT_COLLECTIVE;
    case KIND_SEND:
    case KIND_RECEIVE:
    case KIND_PROBE:
        return WAIT_MESSAGE;
    case KIND_COMPLETE:
        return WAIT_COMPLETION;
    case KIND_POLL:
    case KIND_PEEK:
        return WAIT_POLL;
    default:
        return WAIT_OTHER;
    }
}
