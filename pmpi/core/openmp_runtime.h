/* Finds the OpenMP runtime that a caller would have reached without libweft.so.
 *
 * A process may hold several, as when each Python extension brings its own. A region must go to
 * the one that its code will ask for thread numbers.
 */
#ifndef WEFT_PMPI_CORE_OPENMP_RUNTIME_H
#define WEFT_PMPI_CORE_OPENMP_RUNTIME_H

#include <stdbool.h>

/* What Weft calls: name, result, parameters. */
#define EACH_OPENMP_SERVICE(X)                                                                     \
    X(omp_get_dynamic, int, (void))                                                                \
    X(omp_get_level, int, (void))                                                                  \
    X(omp_get_max_active_levels, int, (void))                                                      \
    X(omp_get_max_threads, int, (void))                                                            \
    X(omp_get_nested, int, (void))                                                                 \
    X(omp_get_num_places, int, (void))                                                             \
    X(omp_get_num_threads, int, (void))                                                            \
    X(omp_get_place_num_procs, int, (int))                                                         \
    X(omp_get_place_proc_ids, void, (int, int *))                                                  \
    X(omp_get_thread_limit, int, (void))                                                           \
    X(omp_get_thread_num, int, (void))                                                             \
    X(omp_set_dynamic, void, (int))                                                                \
    X(omp_set_num_threads, void, (int))

/* What Weft interposes: everything that creates a team, and then what reads or sets its size. */
#define EACH_OPENMP_ENTRY(X)                                                                       \
    X(GOMP_parallel)                                                                               \
    X(GOMP_parallel_loop_dynamic)                                                                  \
    X(GOMP_parallel_loop_dynamic_start)                                                            \
    X(GOMP_parallel_loop_guided)                                                                   \
    X(GOMP_parallel_loop_guided_start)                                                             \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                     \
    X(GOMP_parallel_loop_nonmonotonic_guided)                                                      \
    X(GOMP_parallel_loop_nonmonotonic_runtime)                                                     \
    X(GOMP_parallel_loop_runtime)                                                                  \
    X(GOMP_parallel_loop_runtime_start)                                                            \
    X(GOMP_parallel_loop_static)                                                                   \
    X(GOMP_parallel_loop_static_start)                                                             \
    X(GOMP_parallel_reductions)                                                                    \
    X(GOMP_parallel_sections)                                                                      \
    X(GOMP_parallel_sections_start)                                                                \
    X(GOMP_parallel_start)                                                                         \
    X(__kmpc_fork_call)                                                                            \
    X(__kmpc_fork_call_if)                                                                         \
    X(omp_get_max_threads)                                                                         \
    X(omp_get_max_threads_)                                                                        \
    X(omp_get_num_procs)                                                                           \
    X(omp_get_num_procs_)                                                                          \
    X(omp_set_num_threads)                                                                         \
    X(omp_set_num_threads_)                                                                        \
    X(omp_set_num_threads_8_)                                                                      \
    X(ompc_set_num_threads)

enum entry {
#define AS_CONSTANT(name) ENTRY_##name,
    EACH_OPENMP_ENTRY(AS_CONSTANT)
#undef AS_CONSTANT
    ENTRY_COUNT
};

struct runtime {
    void *entries[ENTRY_COUNT]; /* NULL where it has none */
    bool complete;              /* has every service */
    unsigned bit;               /* identifies the runtime among those of the process */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define AS_MEMBER(name, result, parameters) result(*name) parameters;
    EACH_OPENMP_SERVICE(AS_MEMBER)
#undef AS_MEMBER
    /* LLVM's and Intel's only: how long an idle thread spins before it sleeps. */
    int (*kmp_get_blocktime)(void);
    void (*kmp_set_blocktime)(int milliseconds);
};

/* The runtime in which the code at `caller` finds `entry`. The result is never freed. If there is
 * none, as for a serial program that probes for OpenMP, that entry is NULL in the result. */
const struct runtime *runtime_find(enum entry entry, const void *caller);

/* The runtime that was loaded with the program; not `complete` if there was none. */
const struct runtime *runtime_of_program(void);

/* That runtime's entries, in one load. Each is NULL until runtime_find() has been asked for it. */
extern void *_Atomic direct_entries[ENTRY_COUNT] __attribute__((visibility("hidden")));

/* Whether runtime_find() has been asked for an entry that creates a team. */
bool runtime_has_run_a_region(void);

#endif
