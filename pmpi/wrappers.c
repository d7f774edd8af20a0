/* The exported wrappers, two for each row of call_table.h. PMPI_ needs one too, since language
 * bindings call it directly. */
#include "common/array.h"
#include "pmpi/measure.h"

#define LIST_0(X) X##_NONE
#define LIST_1(X) X(0)
#define LIST_2(X) LIST_1(X), X(1)
#define LIST_3(X) LIST_2(X), X(2)
#define LIST_4(X) LIST_3(X), X(3)
#define LIST_5(X) LIST_4(X), X(4)
#define LIST_6(X) LIST_5(X), X(5)
#define LIST_7(X) LIST_6(X), X(6)
#define LIST_8(X) LIST_7(X), X(7)
#define LIST_9(X) LIST_8(X), X(8)
#define LIST_10(X) LIST_9(X), X(9)
#define LIST_11(X) LIST_10(X), X(10)
#define LIST_12(X) LIST_11(X), X(11)
#define LIST_13(X) LIST_12(X), X(12)

#define PARAMETER(i) word a##i
#define PARAMETER_NONE void
#define INITIAL(i) a##i
#define INITIAL_NONE 0
#define ARGUMENT(i) args[i]
#define ARGUMENT_NONE

#define PARAMETERS(arity) LIST_##arity(PARAMETER)

/* The compiler drops the branches that a row's constants rule out. */
#define WRAPPER(symbol, profiling, id, arity, kind, comm, out)                                     \
    WEFT_EXPORT int symbol(PARAMETERS(arity));                                                     \
    int symbol(PARAMETERS(arity))                                                                  \
    {                                                                                              \
        static any_function *next;                                                                 \
        word args[] = {LIST_##arity(INITIAL)};                                                     \
        word caller = (word)__builtin_return_address(0);                                           \
        const word *frame = __builtin_dwarf_cfa();                                                 \
        if (!next || !measure_begin(&call_table[id], caller, frame))                               \
            return measure_slowly(&call_table[id], args, &next, profiling, caller, frame);         \
        any_status status;                                                                         \
        if ((kind) == KIND_RECEIVE)                                                                \
            status_supply(&args[MAX(0, out)], &status);                                            \
        int result = ((int (*)(PARAMETERS(arity)))next)(LIST_##arity(ARGUMENT));                   \
        if ((kind) == KIND_BARRIER || (kind) == KIND_COLLECTIVE)                                   \
            return measure_collective_end(result, args, args[MAX(0, comm)]);                       \
        return measure_end(result, args);                                                          \
    }

#define WRAPPERS(name, arity, kind, shape, comm, count, type, out)                                 \
    WRAPPER(MPI_##name, false, CALL_##name, arity, KIND_##kind, comm, out)                         \
    WRAPPER(PMPI_##name, true, CALL_##name, arity, KIND_##kind, comm, out)

EACH_CALL(WRAPPERS)
