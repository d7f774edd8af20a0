#include "pmpi/lend/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "pmpi/action.h"

/* A loaded executable or library. */
struct object {
    uintptr_t start, end;
    const char *path;
    int order; /* of loading */
};

/* What the code in one object sees. The list only grows, so readers need no lock. */
struct view {
    struct runtime runtime;
    uintptr_t start, end;
    struct view *next;
};

static struct view *_Atomic views;
static struct view *_Atomic program_view;
static const struct runtime no_runtime;

/* Objects that were loaded with the program, all of which see each other's symbols. */
static int initial_objects = INT_MAX;

struct search {
    uintptr_t address;
    struct object object;
};

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;

    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, info->dlpi_addr + segment->p_vaddr);
            end = MAX(end, info->dlpi_addr + segment->p_vaddr + segment->p_memsz);
        }
    }
    if (search->address < start || search->address >= end) {
        search->object.order++;
        return 0;
    }
    search->object = (struct object){start, end, info->dlpi_name, search->object.order};
    return 1;
}

/* Code that was compiled at run time has no path, and comes after every object. */
static struct object object_at(const void *address)
{
    struct search search = {.address = (uintptr_t)address};

    search.object.start = search.address;
    search.object.end = search.address + 1;
    dl_iterate_phdr(match_object, &search);
    return search.object;
}

__attribute__((constructor)) static void count_initial_objects(void)
{
    initial_objects = object_at(NULL).order;
}

/* As the loader would: among the global objects that were there before the caller, then among the
 * caller's own dependencies. With no caller, among the initial objects only. */
static void *resolve(const char *name, const struct object *caller, void *handle)
{
    void *global = dlsym(RTLD_NEXT, name);

    if (global && object_at(global).order < MAX(initial_objects, caller ? caller->order : 0))
        return global;
    if (!caller)
        return NULL;

    void *local = handle ? dlsym(handle, name) : NULL;
    if (local && object_at(local).start != object_at(&views).start)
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

static void fill(struct runtime *runtime, const struct object *caller)
{
    /* Never closed: the view must not outlive the object whose addresses it covers. */
    void *handle = caller && caller->path ? dlopen(caller->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

#define FIND_ENTRY(name) runtime->entries[ENTRY_##name] = resolve(#name, caller, handle);
    EACH_OPENMP_ENTRY(FIND_ENTRY)

    runtime->complete = true;
#define FIND_SERVICE(name, result, parameters)                                                     \
    runtime->name = resolve(#name, caller, handle);                                                \
    runtime->complete &= runtime->name != NULL;
    EACH_OPENMP_SERVICE(FIND_SERVICE)

    runtime->kmp_set_blocktime = resolve("kmp_set_blocktime", caller, handle);
    runtime->bit = runtime->complete ? bit_of(runtime) : 0;
    runtime->complete = runtime->bit != 0;
    dlerror(); /* the failed look-ups are none of the program's business */
}

const struct runtime *runtime_of_program(void)
{
    struct view *view = program_view;

    if (!view) {
        struct view *made = calloc(1, sizeof(*made));
        if (!made)
            return &no_runtime;
        fill(&made->runtime, NULL);
        if (atomic_compare_exchange_strong(&program_view, &view, made))
            view = made;
        else
            free(made);
    }
    return &view->runtime;
}

static const struct runtime *add_view(const void *caller)
{
    struct object object = object_at(caller);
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

    if (runtime->entries[entry])
        return runtime;
    for (const struct view *view = views; view; view = view->next) {
        if ((uintptr_t)caller >= view->start && (uintptr_t)caller < view->end)
            return &view->runtime;
    }
    return add_view(caller);
}
