#include "pmpi/calls.h"

#define IS_LARGE(name) (__builtin_strcmp(&name[sizeof(name) - sizeof "_c"], "_c") == 0)

#define DESCRIBE(name, arity, kind, shape, comm, count, type, out)                                 \
    {"MPI_" #name, KIND_##kind, SHAPE_##shape, arity, comm, count, type, out, IS_LARGE(#name)},

const struct call call_table[CALL_COUNT] = {EACH_CALL(DESCRIBE)};
