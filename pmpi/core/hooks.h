/* Calls the actions' hooks; see pmpi/core/action.h. */
#ifndef WEFT_PMPI_CORE_HOOKS_H
#define WEFT_PMPI_CORE_HOOKS_H

#include "pmpi/core/action.h"

#define ACTION_LIMIT 16

/* `actions` has at most ACTION_LIMIT entries before its NULL, and must stay valid. Returns the
 * widest interest of any. */
struct interest hooks_start(const struct action *const *actions);

/* Each of these two calls the actions whose interest the wait meets. */
void hooks_wait_begin(struct wait *wait);
void hooks_wait_end(struct wait *wait);

void hooks_reconciled(const struct reconciled *collective);
bool hooks_idle(const struct idle *idle);
void hooks_poll_loop(enum poll_loop_stage stage, const struct wait *wait);
void hooks_cores_lent(bool lent);
int64_t hooks_follow_plan(const struct frequency_plan *plan, int64_t start_ns);
void hooks_stop(const struct totals *totals);
void hooks_report_rank(struct json_writer *rank);
void hooks_report_job(struct json_writer *job, const struct totals *totals);

#endif
