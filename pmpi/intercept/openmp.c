/* The OpenMP entry points that libweft.so interposes. None changes an argument that affects the
 * size of a team.
 *
 * While lending is off, each only passes the call on. The process's first call also records that
 * OpenMP has been used, which matters if lending starts later.
 */
#include <stdarg.h>
#include <stdint.h>

#include "common/util/array.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/openmp_runtime.h"
#include "pmpi/lend/team.h"

#define LIST(...) __VA_ARGS__

/* The function to jump to, if lending is off and the program's own runtime has it; or NULL. */
static inline void *direct_target(enum entry entry)
{
    return team_is_off() ? direct_entries[entry] : NULL;
}

/* Defines an exported function that passes its call on if it can. Otherwise it runs the body that
 * follows, in which `caller` is its return address. That body is a function of its own, so that
 * passing on needs no stack frame. */
#define INTERPOSE(result, name, parameters, arguments)                                             \
    static result handle_##name(LIST parameters, const void *caller);                              \
    WEFT_EXPORT result name parameters;                                                            \
    result name parameters                                                                         \
    {                                                                                              \
        __typeof__(name) *real = direct_target(ENTRY_##name);                                      \
        return real ? real arguments : handle_##name(LIST arguments, __builtin_return_address(0)); \
    }                                                                                              \
    __attribute__((noinline)) static result handle_##name(LIST parameters, __attribute__((unused)) \
                                                                           const void *caller)

#define REAL(runtime, name) ((__typeof__(name) *)(runtime)->entries[ENTRY_##name])

/* A program can lack a runtime if the linker dropped it because libweft.so defines these symbols.
 * Its regions then run with a team of one thread. */
static bool lacks_entry(const struct runtime *runtime, enum entry entry)
{
    if (runtime->entries[entry])
        return false;
    notes_warn("no OpenMP runtime is loaded, so parallel regions run on one thread; link with "
               "$(pkg-config --libs weft)");
    return true;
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

#define GOMP_REGION(name, parameters, arguments)                                                   \
    INTERPOSE(void, name, (gomp_body * body, void *data, LIST parameters),                         \
              (body, data, LIST arguments))                                                        \
    {                                                                                              \
        const struct runtime *runtime = runtime_find(ENTRY_##name, body);                          \
        struct gomp_region gomp = {.body = body, .data = data};                                    \
                                                                                                   \
        if (lacks_entry(runtime, ENTRY_##name)) {                                                  \
            body(data);                                                                            \
        } else if (!team_is_off() && team_region_begin(&gomp.region, runtime, body)) {             \
            REAL(runtime, name)(run_gomp_body, &gomp, LIST arguments);                             \
            team_region_end(&gomp.region);                                                         \
        } else {                                                                                   \
            REAL(runtime, name)(body, data, LIST arguments);                                       \
        }                                                                                          \
    }

/* Code from before GCC 4.9 starts a team and ends it in two calls, and runs the main thread's part
 * itself. Such teams have the same size as any other, but their threads are not offered to lenders.
 */
#define GOMP_OLD_REGION(name, parameters, arguments)                                               \
    INTERPOSE(void, name, (gomp_body * body, void *data, LIST parameters),                         \
              (body, data, LIST arguments))                                                        \
    {                                                                                              \
        const struct runtime *runtime = runtime_find(ENTRY_##name, body);                          \
                                                                                                   \
        team_note_access(runtime, ACCESS_READS);                                                   \
        if (!lacks_entry(runtime, ENTRY_##name))                                                   \
            REAL(runtime, name)(body, data, LIST arguments);                                       \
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

INTERPOSE(unsigned, GOMP_parallel_reductions,
          (gomp_body * body, void *data, unsigned threads, unsigned flags),
          (body, data, threads, flags))
{
    const struct runtime *runtime = runtime_find(ENTRY_GOMP_parallel_reductions, body);
    struct gomp_region gomp = {.reductions = *(void **)data, .body = body, .data = data};

    if (lacks_entry(runtime, ENTRY_GOMP_parallel_reductions)) {
        body(data);
        return 1;
    }
    if (team_is_off() || !team_region_begin(&gomp.region, runtime, body))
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

/* C cannot build a call with a variable number of arguments, but a callee ignores surplus ones. */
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

static void run_kmp_body_alone(kmp_body *body, void **words, int count)
{
    int32_t thread = 0, bound_thread = 0;

    call_with_words(body, &thread, &bound_thread, words, count);
}

/* Stands in for the runtime's __kmpc_fork_call(), for fewer than MOST_WORDS variables. */
static void fork_with_copied_words(void *location, int32_t count, kmp_body *body, ...)
{
    const struct runtime *runtime = runtime_find(ENTRY___kmpc_fork_call, body);
    kmp_body *real = runtime->entries[ENTRY___kmpc_fork_call];
    void *words[1 + padded(count + 1)];
    struct kmp_region kmp = {.body = body, .words = words + 1, .count = count};
    va_list list;

    words[0] = body;
    va_start(list, body);
    for (int i = 0; i < padded(count + 1); i++)
        kmp.words[i] = i < count ? va_arg(list, void *) : NULL;
    va_end(list);

    if (lacks_entry(runtime, ENTRY___kmpc_fork_call)) {
        run_kmp_body_alone(body, kmp.words, count);
    } else if (team_region_begin(&kmp.region, runtime, body)) {
        real(location, (void *)1, run_kmp_body, &kmp);
        team_region_end(&kmp.region);
    } else {
        call_with_words(real, location, (void *)(intptr_t)count, words, count + 1);
    }
}

static void fail_to_fork(void)
{
    notes_warn("failed to run a parallel region: no OpenMP runtime is loaded, and the region "
               "shares more than %d variables; link with $(pkg-config --libs weft)",
               MOST_WORDS - 1);
}

/* The function that __kmpc_fork_call() passes its arguments to. */
__attribute__((used)) void *kmp_fork_target(void *location, int32_t count, kmp_body *body);
void *kmp_fork_target(void *location, int32_t count, kmp_body *body)
{
    (void)location;
    void *real = direct_target(ENTRY___kmpc_fork_call);
    if (real)
        return real;

    const struct runtime *runtime = runtime_find(ENTRY___kmpc_fork_call, body);
    real = runtime->entries[ENTRY___kmpc_fork_call];
    if (count < MOST_WORDS && !(real && team_is_off()))
        return fork_with_copied_words;
    /* The team has the same size as any other, but its threads are not offered to lenders. */
    team_note_access(runtime, ACCESS_READS);
    return real ? real : (void *)fail_to_fork;
}

/* Standard C cannot pass on a variable number of arguments. */
#ifdef __x86_64__
/* Saves the argument registers, and jumps to the target with the stack as it was. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl __kmpc_fork_call\n"
        ".type __kmpc_fork_call, @function\n"
        "__kmpc_fork_call:\n"
        ".cfi_startproc\n"
        "endbr64\n"
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "push %\\register; .cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "call kmp_fork_target\n"
        "mov %rax, %r11\n"
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "pop %\\register; .cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "jmp *%r11\n"
        ".cfi_endproc\n"
        ".size __kmpc_fork_call, . - __kmpc_fork_call\n"
        ".popsection");
/* clang-format on */
#else
WEFT_EXPORT void __kmpc_fork_call(void *location, int32_t count, kmp_body *body, ...);
void __kmpc_fork_call(void *location, int32_t count, kmp_body *body, ...)
{
    void *arguments = __builtin_apply_args(); /* a GCC extension */

    __builtin_apply(kmp_fork_target(location, count, body), arguments,
                    (3 + (size_t)count) * sizeof(void *));
}
#endif

INTERPOSE(void, __kmpc_fork_call_if,
          (void *location, int32_t count, kmp_body *body, int32_t condition, void *data),
          (location, count, body, condition, data))
{
    const struct runtime *runtime = runtime_find(ENTRY___kmpc_fork_call_if, body);

    team_note_access(runtime, ACCESS_READS);
    if (lacks_entry(runtime, ENTRY___kmpc_fork_call_if))
        run_kmp_body_alone(body, (void *[FEW_WORDS]){data}, 1);
    else
        REAL(runtime, __kmpc_fork_call_if)(location, count, body, condition, data);
}

/* Queries and settings, in C and Fortran. A serial program may find these by probing for OpenMP,
 * and is then told that it has one thread. */

static int ask(enum entry entry, const void *caller)
{
    const struct runtime *runtime = runtime_find(entry, caller);
    int (*real)(void) = runtime->entries[entry];

    team_note_access(runtime, ACCESS_READS);
    return real ? real() : 1;
}

static int ask_maximum(enum entry entry, const void *caller)
{
    int configured = ask(entry, caller);

    return MAX(configured, team_elastic_bound());
}

/* Programs also size per-thread arrays by the number of processors. */
static int ask_processors(enum entry entry, const void *caller)
{
    int processors = ask(entry, caller);

    return MAX(processors, team_widened_size());
}

#define QUERY(name, answer)                                                                        \
    WEFT_EXPORT int name(void);                                                                    \
    int name(void)                                                                                 \
    {                                                                                              \
        int (*real)(void) = direct_target(ENTRY_##name);                                           \
        return real ? real() : answer(ENTRY_##name, __builtin_return_address(0));                  \
    }

#define SETTING(name, type)                                                                        \
    INTERPOSE(void, name, (type threads), (threads))                                               \
    {                                                                                              \
        const struct runtime *runtime = runtime_find(ENTRY_##name, caller);                        \
                                                                                                   \
        team_note_access(runtime, ACCESS_SETS);                                                    \
        if (REAL(runtime, name))                                                                   \
            REAL(runtime, name)(threads);                                                          \
    }

QUERY(omp_get_max_threads, ask_maximum)
QUERY(omp_get_max_threads_, ask_maximum)
QUERY(omp_get_num_procs, ask_processors)
QUERY(omp_get_num_procs_, ask_processors)
SETTING(omp_set_num_threads, int)
SETTING(omp_set_num_threads_, const int32_t *)
SETTING(omp_set_num_threads_8_, const int64_t *)
SETTING(ompc_set_num_threads, int) /* the name in Intel's omp.h */
