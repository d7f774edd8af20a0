#include "pmpi/measure/forward.h"

#include "pmpi/core/abi.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/symbols.h"

static int unsupported(void)
{
    return mpi.error_unsupported;
}

any_function *symbol_function(const char *name, any_function **cache)
{
    any_function *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (function)
        return function;
    function = (any_function *)symbol_next(name);
    if (!function) {
        notes_warn("cannot call %s: no library of this program defines it, so it returns an "
                   "error; run without libweft.so if the program tests whether it exists",
                   name);
        return (any_function *)unsupported;
    }
    __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    return function;
}

int function_apply(any_function *function, const word args[ARITY_LIMIT])
{
    typedef int widest(word, word, word, word, word, word, word, word, word, word, word, word,
                       word);
    return ((widest *)function)(args[0], args[1], args[2], args[3], args[4], args[5], args[6],
                                args[7], args[8], args[9], args[10], args[11], args[12]);
}
