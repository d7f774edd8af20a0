#include "selector/lua/lua_api.h"

#include <stddef.h>

#pragma GCC visibility push(default)
int lua_checkstack(lua_State *lua, int more);
const char *lua_tolstring(lua_State *lua, int index, size_t *length);
void lua_pushstring(lua_State *lua, const char *text);
void lua_getfield(lua_State *lua, int index, const char *name);
void lua_setfield(lua_State *lua, int index, const char *name);
#pragma GCC visibility pop

#define TOP (-1)

const char *argument_text(lua_State *lua, int argument)
{
    return lua_tolstring(lua, argument, NULL);
}

/* The value stays on the stack, which keeps its text alive. */
const char *field_text(lua_State *lua, int argument, const char *name)
{
    if (!lua_checkstack(lua, 4))
        return NULL;
    lua_getfield(lua, argument, name);
    return lua_tolstring(lua, TOP, NULL);
}

void field_set(lua_State *lua, int argument, const char *name, const char *value)
{
    lua_pushstring(lua, value);
    lua_setfield(lua, argument, name);
}

int push_outcome(lua_State *lua, const char *outcome, const char *message)
{
    lua_pushstring(lua, outcome);
    lua_pushstring(lua, *message ? message : NULL);
    return 2;
}
