/* A plan as a picture in the terminal, and as JSON. */
#ifndef WEFT_CLI_CMD_PLAN_VIEW_H
#define WEFT_CLI_CMD_PLAN_VIEW_H

#include <json-c/json.h>

#include "model/affinity/binding.h"

struct plan_view {
    const struct cpu_map *node;
    enum level unit; /* what the lanes are made of */
    int lane;        /* the one that the tasks are on */
    int task_count;
    struct binding *tasks;
};

void plan_view_draw(const struct plan_view *view);

/* A new object, which the caller releases. */
json_object *plan_view_json(const struct plan_view *view);

#endif
