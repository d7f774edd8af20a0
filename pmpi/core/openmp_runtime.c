#include "pmpi/core/openmp_runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "pmpi/core/symbols.h"

/* The runtime that the code in one loaded object resolves to. The list only grows, so readers need
 * no lock. */
struct view {
    struct runtime runtime;
    uintptr_t start, end;
    struct view *next;
};

static struct view *_Atomic views;
static const struct runtime no_runtime;

static const struct runtime *_Atomic program_runtime = &no_runtime;
static atomic_bool region_has_run;

void *_Atomic direct_entries[ENTRY_COUNT];

/* Objects that were loaded with the program, all of which see each other's symbols. */
static int initial_objects = INT_MAX;

__attribute__((constructor)) static void count_initial_objects(void)
{
    initial_objects = loaded_object_at(0).order;
}

/* Searches as the loader would: the global objects that were loaded before the caller, then the
 * caller's own dependencies. With no caller, it searches only the initial objects. */
static void *resolve(const char *name, const struct loaded_object *caller, void *library)
{
    void *global = dlsym(RTLD_NEXT, name);

    if (global && loaded_object_at((uintptr_t)global).order <
                      MAX(initial_objects, caller ? caller->order : 0))
        return global;
    if (!caller)
        return NULL;

    void *local = library ? dlsym(library, name) : NULL;
    if (local &&
        loaded_object_at((uintptr_t)local).start != loaded_object_at((uintptr_t)&views).start)
        return local;
    /* A tail call hides the true caller. */
    return global ? global : symbol_next(name);
}

static unsigned bit_of(const struct runtime *runtime)
{
    static void (*_Atomic known[sizeof(unsigned) * CHAR_BIT])(int);

    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        void (*found)(int) = NULL;
        if (atomic_compare_exchange_strong(&known[i], &found, runtime->omp_set_num_threads) ||
            found == runtime->omp_set_num_threads)
            return 1U << i;
    }
    return 0;
}

static void fill(struct runtime *runtime, const struct loaded_object *caller)
{
    /* Never closed: the view must not outlive the object whose addresses it covers. */
    void *library = caller && caller->path ? dlopen(caller->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

#define FIND_ENTRY(name) runtime->entries[ENTRY_##name] = resolve(#name, caller, library);
    EACH_OPENMP_ENTRY(FIND_ENTRY)

    runtime->complete = true;
#define FIND_SERVICE(name, result, parameters)                                                     \
    runtime->name = resolve(#name, caller, library);                                               \
    runtime->complete &= runtime->name != NULL;
    EACH_OPENMP_SERVICE(FIND_SERVICE)

    runtime->kmp_get_blocktime = resolve("kmp_get_blocktime", caller, library);
    runtime->kmp_set_blocktime = resolve("kmp_set_blocktime", caller, library);
    runtime->bit = runtime->complete ? bit_of(runtime) : 0;
    runtime->complete = runtime->bit != 0;
    dlerror(); /* the program must not see our failed look-ups */
}

const struct runtime *runtime_of_program(void)
{
    const struct runtime *runtime = program_runtime;
    struct runtime *made = runtime == &no_runtime ? calloc(1, sizeof(*made)) : NULL;

    if (made) {
        fill(made, NULL);
        if (!atomic_compare_exchange_strong(&program_runtime, &runtime, made))
            free(made);
    }
    return program_runtime;
}

static const struct runtime *add_view(const void *caller)
{
    struct loaded_object object = loaded_object_at((uintptr_t)caller);
    struct view *view = calloc(1, sizeof(*view));

    if (!view)
        return &no_runtime;
    fill(&view->runtime, &object);
    view->start = object.start;
    view->end = object.end;
    view->next = views;
    while (!atomic_compare_exchange_weak(&views, &view->next, view))
        continue;
    return &view->runtime;
}

const struct runtime *runtime_find(enum entry entry, const void *caller)
{
    const struct runtime *runtime = runtime_of_program();

    if (entry < ENTRY_omp_get_max_threads && !region_has_run)
        region_has_run = true;
    if (runtime->entries[entry]) {
        if (!direct_entries[entry])
            direct_entries[entry] = runtime->entries[entry];
        return runtime;
    }
    for (const struct view *view = views; view; view = view->next) {
        if ((uintptr_t)caller >= view->start && (uintptr_t)caller < view->end)
            return &view->runtime;
    }
    return add_view(caller);
}

bool runtime_has_run_a_region(void)
{
    return region_has_run;
}
