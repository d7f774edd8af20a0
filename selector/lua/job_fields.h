/* Reads and changes the job_desc that Slurm passes to job_submit.lua. */
#ifndef WEFT_SELECTOR_LUA_JOB_FIELDS_H
#define WEFT_SELECTOR_LUA_JOB_FIELDS_H

#include "model/submit/submission.h"
#include "selector/lua/lua_api.h"

/* The arguments of weft_job_submit(). */
enum {
    ARGUMENT_JOB = 1,
    ARGUMENT_ENVIRONMENT, /* a batch job's; otherwise a table that is thrown away */
    ARGUMENT_FILTERED,    /* the value of FILTERED_VARIABLE */
    ARGUMENT_TABLE_PATH
};

const char *job_fields_text(lua_State *lua, const char *name);

/* 0 if the field is not set. */
long job_fields_number(lua_State *lua, const char *name);

struct job_request job_fields_read(lua_State *lua);

/* Writes what differs from `before`, and updates the batch script's SLURM_* variables. */
void job_fields_write_shape(lua_State *lua, const struct shape *before, const struct shape *shape);

void job_fields_place(lua_State *lua, const struct submission *submission,
                      const struct placement_request *placement);

/* Adds to what the job requests on each node. */
void job_fields_add_tres(lua_State *lua, const char *tres);

#endif
