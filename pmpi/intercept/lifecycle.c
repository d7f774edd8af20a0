/* The wrappers of the calls that start and end MPI.
 *
 * MPI_Finalize does not end the run. It ends when MPI deletes Weft's attribute of MPI_COMM_SELF,
 * which it does after deleting those that the application set later. Their callbacks may
 * communicate, and another rank may need those messages before it can enter Weft's collectives.
 */
#include <errno.h>
#include <stdatomic.h>

#include "pmpi/bootstrap/handshake.h"
#include "pmpi/core/abi.h"
#include "pmpi/core/thread.h"
#include "pmpi/intercept/run.h"
#include "pmpi/measure/forward.h"
#include "pmpi/report/checkpoint.h"

static atomic_flag tried = ATOMIC_FLAG_INIT;
/* If the run began with a session, it lasts while any session, or the world model, is open. */
static atomic_int holders;

static bool hold(void)
{
    int count = holders;
    while (count > 0 && !atomic_compare_exchange_weak(&holders, &count, count + 1))
        continue;
    return count > 0;
}

static void release(void)
{
    int count = holders;
    while (count > 0 && !atomic_compare_exchange_weak(&holders, &count, count - 1))
        continue;
    if (count != 1)
        return;
    int saved_errno = errno;
    bool was_in_weft = untimed_begin();
    run_finish();
    untimed_end(was_in_weft);
    errno = saved_errno;
}

static int on_finalize(handle comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    release();
    return MPI_SUCCESS;
}

static void await_finalize(void)
{
    int key;
    if (mpi.Comm_create_keyval(attribute_never_copy, on_finalize, &key, NULL) == MPI_SUCCESS)
        mpi.Comm_set_attr(mpi.comm_self, key, NULL);
}

static int init(any_function *function, const word *args)
{
    bool first = !atomic_flag_test_and_set(&tried) && run_prepare();
    if (first)
        handshake_publish();
    int result = function_apply(function, args);
    if (result == MPI_SUCCESS && first) {
        run_start();
        holders = 1;
        await_finalize();
    } else if (first) {
        handshake_abandon();
    } else if (result == MPI_SUCCESS && world.in_session && hold()) {
        await_finalize();
    }
    return result;
}

static int session_init(any_function *function, const word *args)
{
    bool first = !atomic_flag_test_and_set(&tried) && run_prepare();
    int result = function_apply(function, args);
    if (result == MPI_SUCCESS && first)
        holders = run_start_in_session(handle_at(args[2], 0));
    else if (result == MPI_SUCCESS && world.in_session)
        hold();
    return result;
}

static int session_finalize(any_function *function, const word *args)
{
    if (world.in_session)
        release();
    return function_apply(function, args);
}

static int abort_job(any_function *function, const word *args)
{
    checkpoint_save("abort");
    return function_apply(function, args);
}

typedef int lifecycle_step(any_function *function, const word *args);

/* One of these calls may be made through another, by MPI itself or by a second tool. */
static int take_step(lifecycle_step *step, any_function *function, const word *args)
{
    bool was_in_weft = untimed_begin();
    int result = was_in_weft ? function_apply(function, args) : step(function, args);
    untimed_end(was_in_weft);
    return result;
}

#define WRAPPER(symbol, step, parameters, ...)                                                     \
    WEFT_EXPORT int symbol parameters;                                                             \
    int symbol parameters                                                                          \
    {                                                                                              \
        static any_function *next;                                                                 \
        const word args[ARITY_LIMIT] = {__VA_ARGS__};                                              \
        return take_step(step, symbol_function(#symbol, &next), args);                             \
    }
#define WRAPPERS(name, ...) WRAPPER(MPI_##name, __VA_ARGS__) WRAPPER(PMPI_##name, __VA_ARGS__)

WRAPPERS(Init, init, (word argc, word argv), argc, argv)
WRAPPERS(Init_thread, init, (word argc, word argv, word asked, word given), argc, argv, asked,
         given)
WRAPPERS(Session_init, session_init, (word info, word errors, word session), info, errors, session)
WRAPPERS(Session_finalize, session_finalize, (word session), session)
WRAPPERS(Abort, abort_job, (word comm, word code), comm, code)
