/* The exported wrappers, two for each row of call_table.h. PMPI_ needs one too, since language
 * bindings call it directly. */
#include "pmpi/core/abi.h"
#include "pmpi/core/attributes.h"
#include "pmpi/measure/forward.h"
#include "pmpi/measure/measure.h"
#include "pmpi/measure/payload.h"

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

/* Picks the fastest measure_*_end() that suits a row. The compiler keeps only that branch. */
__attribute__((always_inline)) static inline int end(const struct call row, int result,
                                                     const word *args)
{
    if (row.kind == KIND_BARRIER || row.kind == KIND_COLLECTIVE)
        return measure_collective_end(row, result, args);
    if (row.kind == KIND_COMPLETE ||
        (row.kind != KIND_PERSIST && (row.shape == SHAPE_MESSAGE || row.shape == SHAPE_EXCHANGE)))
        return measure_message_end(row, result, args);
    return measure_end(result, args, clock_ticks());
}

#define WRAPPER(symbol, profiling, id, arity, description)                                         \
    WEFT_EXPORT int symbol(PARAMETERS(arity));                                                     \
    int symbol(PARAMETERS(arity))                                                                  \
    {                                                                                              \
        static any_function *next;                                                                 \
        const struct call row = description;                                                       \
        if (call_is_poll(&row))                                                                    \
            __builtin_unwind_init(); /* saves the caller's registers; see program_state.h */       \
        word args[] = {LIST_##arity(INITIAL)};                                                     \
        word caller = (word)__builtin_return_address(0);                                           \
        const word *frame = __builtin_dwarf_cfa();                                                 \
        if (!next || !measure_begin(&call_table[id], caller, frame))                               \
            return measure_slowly(&call_table[id], args, &next, profiling, caller, frame);         \
        any_status status;                                                                         \
        if (row.kind == KIND_RECEIVE)                                                              \
            status_supply(&args[row.out], &status);                                                \
        return end(row, ((int (*)(PARAMETERS(arity)))next)(LIST_##arity(ARGUMENT)), args);         \
    }

#define WRAPPERS(name, arity, ...)                                                                 \
    WRAPPER(MPI_##name, false, CALL_##name, arity, CALL_DESCRIPTION(name, arity, __VA_ARGS__))     \
    WRAPPER(PMPI_##name, true, CALL_##name, arity, CALL_DESCRIPTION(name, arity, __VA_ARGS__))

EACH_CALL(WRAPPERS)

/* This one is not timed. */
#define TYPE_FREE_WRAPPER(symbol)                                                                  \
    WEFT_EXPORT int symbol(word type);                                                             \
    int symbol(word type)                                                                          \
    {                                                                                              \
        static any_function *next;                                                                 \
        if (world.thread_multiple && type)                                                         \
            payload_forget_type(handle_at(type, 0));                                               \
        return ((int (*)(word))symbol_function(#symbol, &next))(type);                             \
    }

TYPE_FREE_WRAPPER(MPI_Type_free)
TYPE_FREE_WRAPPER(PMPI_Type_free)
