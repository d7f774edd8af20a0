#include "pmpi/core/calls.h"

#define DESCRIBE(...) CALL_DESCRIPTION(__VA_ARGS__),

const struct call call_table[CALL_COUNT] = {EACH_CALL(DESCRIBE)};
