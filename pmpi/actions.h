/* Calls the hooks of every action in the registry. */
#ifndef WEFT_PMPI_ACTIONS_H
#define WEFT_PMPI_ACTIONS_H

#include "pmpi/action.h"
#include "pmpi/calls.h"

void actions_prepare(void);

/* Returns the widest interest of any action. */
struct interest actions_start(void);

/* Each of these two calls the actions whose interest the wait meets. */
void actions_wait_begin(struct wait *wait);
void actions_wait_end(struct wait *wait);

void actions_settled(const struct settled *collective);
void actions_stop(const struct totals *totals);
void actions_report_rank(struct json_writer *rank);
void actions_report_job(struct json_writer *job, const struct totals *totals);

enum wait_kind wait_kind_of(const struct call *call);

#endif
