/* The part of Lua's C interface that is the same from 5.1 to 5.4, so that one build suits whichever
 * Lua Slurm has loaded. Every value crosses as text, because Lua's numbers do differ. */
#ifndef WEFT_SELECTOR_LUA_LUA_API_H
#define WEFT_SELECTOR_LUA_LUA_API_H

#include <string.h>

#include "config.h"

#define LUA_EXPORT __attribute__((visibility("default")))

/* The module, like the SPANK plugin, is built for one release of Slurm. */
#define BUILT_SINCE(release) (strcmp(WEFT_SLURM_VERSION, release) >= 0)

typedef struct lua_State lua_State;

/* Each text is NULL for nil, and lasts until the module's function returns. Arguments count from 1.
 * Lua may raise an error in any of these, which then does not return. */
const char *argument_text(lua_State *lua, int argument);
const char *field_text(lua_State *lua, int argument, const char *name);
void field_set(lua_State *lua, int argument, const char *name, const char *value);

/* Returns the count of results for the module's function to return. `message` may be empty. */
int push_outcome(lua_State *lua, const char *outcome, const char *message);

#endif
