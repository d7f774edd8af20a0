/* A step's --protect is only a request. The target is what the controller has granted the job,
 * which each node asks it once. */
#ifndef WEFT_SPANK_FEATURE_QOS_GRANT_H
#define WEFT_SPANK_FEATURE_QOS_GRANT_H

#include "agent/shared/step_registry.h"

/* Waits briefly for the answer. Fails if it is known by then that the job has no target. */
int qos_grant_request(uint32_t job_id, struct errmsg *err);

/* Writes the target to the record, now or when the answer arrives. NULL withdraws the record. */
void qos_grant_apply(struct step_record *record);

#endif
