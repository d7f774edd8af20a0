/* The OpenMP entry points that libweft.so stands in front of. None changes an argument that bears
 * on a team's size, and with lending off each merely finds the real function and calls it. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "pmpi/action.h"
#include "pmpi/lend/runtime.h"
#include "pmpi/lend/team.h"

/* Declares and exports a function, whose body follows. */
#define INTERPOSE(result, name, ...)                                                               \
    WEFT_EXPORT result name(__VA_ARGS__);                                                          \
    result name(__VA_ARGS__)

#define REAL(runtime, name) ((__typeof__(name) *)(runtime)->entries[ENTRY_##name])

static const struct runtime *runtime_of_region(enum entry entry, const void *body)
{
    const struct runtime *runtime = runtime_find(entry, body);

    /* Without the preload, the loader would have ended the program likewise. */
    if (!runtime->entries[entry]) {
        fputs("weft: a parallel region began, but no OpenMP runtime is loaded; link with "
              "$(pkg-config --libs weft)\n",
              stderr);
        abort();
    }
    return runtime;
}

/* GCC's interface, which LLVM's runtime has too. */

typedef void gomp_body(void *data);

struct gomp_region {
    void *reductions; /* GOMP_parallel_reductions() expects them at the start of the data */
    gomp_body *body;
    void *data;
    struct region region;
};

static void run_gomp_body(void *context)
{
    struct gomp_region *gomp = context;
    int token = team_thread_begin(&gomp->region);

    gomp->body(gomp->data);
    team_thread_end(&gomp->region, token);
}

#define LIST(...) __VA_ARGS__

#define GOMP_REGION(name, parameters, arguments)                                                   \
    INTERPOSE(void, name, gomp_body *body, void *data, LIST parameters)                            \
    {                                                                                              \
        const struct runtime *runtime = runtime_of_region(ENTRY_##name, body);                     \
        struct gomp_region gomp = {.body = body, .data = data};                                    \
                                                                                                   \
        if (team_region_begin(&gomp.region, runtime)) {                                            \
            REAL(runtime, name)(run_gomp_body, &gomp, LIST arguments);                             \
            team_region_end(&gomp.region);                                                         \
        } else {                                                                                   \
            REAL(runtime, name)(body, data, LIST arguments);                                       \
        }                                                                                          \
    }

/* Code from before GCC 4.9 starts a team and ends it in two calls. Its teams have the same size as
 * any other, but their threads are not offered. */
#define GOMP_OLD_REGION(name, parameters, arguments)                                               \
    INTERPOSE(void, name, gomp_body *body, void *data, LIST parameters)                            \
    {                                                                                              \
        const struct runtime *runtime = runtime_of_region(ENTRY_##name, body);                     \
                                                                                                   \
        team_contact(runtime, CONTACT_SHOWS);                                                      \
        REAL(runtime, name)(body, data, LIST arguments);                                           \
    }

#define LOOP_PARAMETERS unsigned threads, long start, long end, long step
#define LOOP_ARGUMENTS threads, start, end, step

#define GOMP_LOOP(name)                                                                            \
    GOMP_REGION(name, (LOOP_PARAMETERS, unsigned flags), (LOOP_ARGUMENTS, flags))
#define GOMP_CHUNKED_LOOP(name)                                                                    \
    GOMP_REGION(name, (LOOP_PARAMETERS, long chunk, unsigned flags), (LOOP_ARGUMENTS, chunk, flags))
#define GOMP_OLD_CHUNKED_LOOP(name)                                                                \
    GOMP_OLD_REGION(name, (LOOP_PARAMETERS, long chunk), (LOOP_ARGUMENTS, chunk))

GOMP_REGION(GOMP_parallel, (unsigned threads, unsigned flags), (threads, flags))
GOMP_REGION(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags),
            (threads, count, flags))
GOMP_LOOP(GOMP_parallel_loop_runtime)
GOMP_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
GOMP_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
GOMP_CHUNKED_LOOP(GOMP_parallel_loop_static)
GOMP_CHUNKED_LOOP(GOMP_parallel_loop_dynamic)
GOMP_CHUNKED_LOOP(GOMP_parallel_loop_guided)
GOMP_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
GOMP_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided)

GOMP_OLD_REGION(GOMP_parallel_start, (unsigned threads), (threads))
GOMP_OLD_REGION(GOMP_parallel_sections_start, (unsigned threads, unsigned count), (threads, count))
GOMP_OLD_REGION(GOMP_parallel_loop_runtime_start, (LOOP_PARAMETERS), (LOOP_ARGUMENTS))
GOMP_OLD_CHUNKED_LOOP(GOMP_parallel_loop_static_start)
GOMP_OLD_CHUNKED_LOOP(GOMP_parallel_loop_dynamic_start)
GOMP_OLD_CHUNKED_LOOP(GOMP_parallel_loop_guided_start)

INTERPOSE(unsigned, GOMP_parallel_reductions, gomp_body *body, void *data, unsigned threads,
          unsigned flags)
{
    const struct runtime *runtime = runtime_of_region(ENTRY_GOMP_parallel_reductions, body);
    struct gomp_region gomp = {.reductions = *(void **)data, .body = body, .data = data};

    if (!team_region_begin(&gomp.region, runtime))
        return REAL(runtime, GOMP_parallel_reductions)(body, data, threads, flags);

    unsigned size = REAL(runtime, GOMP_parallel_reductions)(run_gomp_body, &gomp, threads, flags);
    team_region_end(&gomp.region);
    return size;
}

/* LLVM's and Intel's interface. A region's body takes one word for each variable that it shares. */

typedef void kmp_body(void *first, void *second, ...);

#define FEW_WORDS 16
#define MANY_WORDS 128
#define MOST_WORDS 2048

#define WORDS_4(at) words[at], words[(at) + 1], words[(at) + 2], words[(at) + 3]
#define WORDS_16(at) WORDS_4(at), WORDS_4((at) + 4), WORDS_4((at) + 8), WORDS_4((at) + 12)
#define WORDS_64(at) WORDS_16(at), WORDS_16((at) + 16), WORDS_16((at) + 32), WORDS_16((at) + 48)
#define WORDS_128(at) WORDS_64(at), WORDS_64((at) + 64)
#define WORDS_512(at)                                                                              \
    WORDS_128(at), WORDS_128((at) + 128), WORDS_128((at) + 256), WORDS_128((at) + 384)
#define WORDS_2048(at)                                                                             \
    WORDS_512(at), WORDS_512((at) + 512), WORDS_512((at) + 1024), WORDS_512((at) + 1536)

static int padded(int count)
{
    return count <= FEW_WORDS ? FEW_WORDS : count <= MANY_WORDS ? MANY_WORDS : MOST_WORDS;
}

/* C cannot build a call of any length, but a callee ignores arguments beyond its own. */
static void call_with_words(kmp_body *callee, void *first, void *second, void **words, int count)
{
    if (count <= FEW_WORDS)
        callee(first, second, WORDS_16(0));
    else if (count <= MANY_WORDS)
        callee(first, second, WORDS_128(0));
    else
        callee(first, second, WORDS_2048(0));
}

struct kmp_region {
    kmp_body *body;
    void **words;
    int count;
    struct region region;
};

static void run_kmp_body(void *thread, void *bound_thread, struct kmp_region *kmp)
{
    int token = team_thread_begin(&kmp->region);

    call_with_words(kmp->body, thread, bound_thread, kmp->words, kmp->count);
    team_thread_end(&kmp->region, token);
}

INTERPOSE(void, __kmpc_fork_call, void *location, int32_t count, kmp_body *body, ...)
{
    const struct runtime *runtime = runtime_of_region(ENTRY___kmpc_fork_call, body);

    if (count >= MOST_WORDS) {
        fprintf(stderr,
                "weft: a parallel region shares %d variables, and libweft.so can pass on "
                "only %d; run without it\n",
                count, MOST_WORDS - 1);
        abort();
    }

    void *words[1 + padded(count + 1)];
    struct kmp_region kmp = {.body = body, .words = words + 1, .count = count};
    va_list list;

    words[0] = body;
    va_start(list, body);
    for (int i = 0; i < padded(count + 1); i++)
        kmp.words[i] = i < count ? va_arg(list, void *) : NULL;
    va_end(list);

    if (team_region_begin(&kmp.region, runtime)) {
        REAL(runtime, __kmpc_fork_call)(location, 1, (kmp_body *)(void *)run_kmp_body, &kmp);
        team_region_end(&kmp.region);
    } else {
        call_with_words(runtime->entries[ENTRY___kmpc_fork_call], location, (void *)(intptr_t)count,
                        words, count + 1);
    }
}

INTERPOSE(void, __kmpc_fork_call_if, void *location, int32_t count, kmp_body *body,
          int32_t condition, void *data)
{
    const struct runtime *runtime = runtime_of_region(ENTRY___kmpc_fork_call_if, body);

    team_contact(runtime, CONTACT_SHOWS);
    REAL(runtime, __kmpc_fork_call_if)(location, count, body, condition, data);
}

/* Questions and settings, in C and Fortran. A serial program may find these by probing for OpenMP,
 * and is then told of one thread. */

static int ask(enum entry entry, const void *caller)
{
    const struct runtime *runtime = runtime_find(entry, caller);
    int (*real)(void) = runtime->entries[entry];

    team_contact(runtime, CONTACT_SHOWS);
    return real ? real() : 1;
}

/* Programs also size their arrays for threads by the number of processors. */
static int ask_processors(enum entry entry, const void *caller)
{
    int processors = ask(entry, caller);

    return MAX(processors, team_widened_size());
}

#define QUESTION(name, answer)                                                                     \
    INTERPOSE(int, name, void)                                                                     \
    {                                                                                              \
        return answer(ENTRY_##name, __builtin_return_address(0));                                  \
    }

#define SETTING(name, type)                                                                        \
    INTERPOSE(void, name, type threads)                                                            \
    {                                                                                              \
        const struct runtime *runtime = runtime_find(ENTRY_##name, __builtin_return_address(0));   \
                                                                                                   \
        team_contact(runtime, CONTACT_SETS);                                                       \
        if (REAL(runtime, name))                                                                   \
            REAL(runtime, name)(threads);                                                          \
    }

QUESTION(omp_get_max_threads, ask)
QUESTION(omp_get_max_threads_, ask)
QUESTION(omp_get_num_procs, ask_processors)
QUESTION(omp_get_num_procs_, ask_processors)
SETTING(omp_set_num_threads, int)
SETTING(omp_set_num_threads_, const int32_t *)
SETTING(omp_set_num_threads_8_, const int64_t *)
SETTING(ompc_set_num_threads, int) /* the name in Intel's omp.h */
