/* Usage: openmp_calls ROUNDS [mpi]
 *
 * Calls the OpenMP entry points of both interfaces directly, once and then ROUNDS times more, with
 * MPI_Init in between if asked. Built with -DRUNTIME, this file is a runtime that runs regions on
 * one thread. At exit that prints how often each of its functions was called, and how many regions
 * arrived with the program's own body.
 */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void kmp_body(int32_t *thread, int32_t *bound_thread, void *data);

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
void __kmpc_fork_call(void *location, int32_t count, kmp_body *body, ...);
int omp_get_max_threads(void);
void omp_set_num_threads(int threads);

#ifdef RUNTIME
static long regions, own_bodies, queries, settings, others;

/* The program passes each body's address as its data. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    regions++;
    own_bodies += (void *)body == data && threads == 3 && flags == 4;
    body(data);
}

void __kmpc_fork_call(void *location, int32_t count, kmp_body *body, ...)
{
    va_list list;
    va_start(list, body);
    void *data = va_arg(list, void *);
    va_end(list);
    regions++;
    own_bodies += (void *)body == data && !location && count == 1;
    body(&(int32_t){0}, &(int32_t){0}, data);
}

int omp_get_max_threads(void)
{
    queries++;
    return 1;
}

void omp_set_num_threads(int threads)
{
    settings += threads;
}

/* The other functions that Weft may call. */
#define OTHER(name)                                                                                \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        others++;                                                                                  \
        return 0;                                                                                  \
    }
OTHER(omp_get_dynamic)
OTHER(omp_get_level)
OTHER(omp_get_max_active_levels)
OTHER(omp_get_nested)
OTHER(omp_get_num_places)
OTHER(omp_get_num_threads)
OTHER(omp_get_place_num_procs)
OTHER(omp_get_place_proc_ids)
OTHER(omp_get_thread_limit)
OTHER(omp_get_thread_num)
OTHER(omp_set_dynamic)

__attribute__((destructor)) static void print_counts(void)
{
    printf("regions %ld, own bodies %ld, queries %ld, settings %ld, others %ld\n", regions,
           own_bodies, queries, settings, others);
}
#else
#include <mpi.h>

static void gomp_region(void *data)
{
    (void)data;
}

static void kmp_region(int32_t *thread, int32_t *bound_thread, void *data)
{
    (void)thread, (void)bound_thread, (void)data;
}

static void call_each(void)
{
    GOMP_parallel(gomp_region, (void *)gomp_region, 3, 4);
    __kmpc_fork_call(NULL, 1, kmp_region, (void *)kmp_region);
    omp_set_num_threads(omp_get_max_threads());
}

/* Callgrind is told to count only this function. */
__attribute__((noinline)) static void repeat(long rounds)
{
    while (rounds-- > 0)
        call_each();
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    call_each();
    if (argc > 2)
        MPI_Init(NULL, NULL);
    repeat(strtol(argv[1], NULL, 10));
    if (argc > 2)
        MPI_Finalize();
    return 0;
}
#endif
