/* How a client's filter passes a job's request to the controller's. */
#ifndef WEFT_MODEL_SUBMIT_FILTERED_H
#define WEFT_MODEL_SUBMIT_FILTERED_H

#include "common/job/request.h"
#include "model/sched/shape.h"

enum filtering {
    NOT_FILTERED,
    FILTERED,               /* the client has doubled the job, or it must not be doubled */
    FILTERED_WITHOUT_COUNT, /* srun had -c and no number of tasks, and now has one on each node */
    FILTERED_FOR_CONTROLLER /* the client has left the doubling to the controller */
};

struct filtered {
    struct request request;
    enum filtering filtering;
    bool doubled;
    struct shape written; /* before that; only what shape_format() keeps */
};

#define FILTERED_TEXT_BYTES (REQUEST_TEXT_BYTES + JOB_STATE_SHAPE_BYTES + 16)

/* The value of FILTERED_VARIABLE. If decoding fails, only `request` is invalid. */
void filtered_encode(const struct filtered *filtered, char text[FILTERED_TEXT_BYTES]);
int filtered_decode(struct filtered *filtered, const char *text, struct errmsg *err);

#endif
