/* Whether a job with --stripe=auto runs on a lane or as written. Only model/sched/pairing.c calls
 * this. */
#ifndef WEFT_MODEL_SCHED_LAYOUT_CHOICE_H
#define WEFT_MODEL_SCHED_LAYOUT_CHOICE_H

#include "model/sched/node_search.h"

/* Whether striping is enabled, or the job may be a trial. */
bool layout_allows_lane(const struct pairing *pairing, const struct pairing_request *request);

/* Whether the lanes that `search` found are expected to get more done than running as written.
 * `fits_compact` is whether the job could start as written now. */
bool layout_prefers_lane(const struct pairing *pairing, const struct pairing_request *request,
                         const struct node_search *search, bool fits_compact);

/* Whether the job needs to wait for more empty nodes if pairs are ever to form. In a full queue of
 * equal jobs, compact jobs end one at a time, and each frees only half of a pair's nodes. */
bool layout_needs_more_nodes(const struct pairing *pairing, const struct pairing_request *request);

#endif
