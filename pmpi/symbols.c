#include "pmpi/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "pmpi/abi.h"

struct nth_object {
    int index;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct nth_object *object = context;
    if (object->index-- > 0)
        return 0;
    snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
    return 1;
}

bool symbol_is_ours(const void *address)
{
    /* The linker's names for the two ends of this library. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return (word)address >= (word)__ehdr_start && (word)address < (word)_end;
}

/* Looks in libraries loaded with RTLD_LOCAL, as Python loads MPI. The loader's lock forbids
 * dlopen() inside dl_iterate_phdr(), hence one pass for each. */
static void *search_private(const char *name)
{
    for (int index = 1;; index++) {
        struct nth_object object = {.index = index};
        if (!dl_iterate_phdr(copy_nth_path, &object))
            return NULL;
        void *library = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library)
            continue;
        void *address = dlsym(library, name);
        dlclose(library);
        if (address && !symbol_is_ours(address))
            return address;
    }
}

void *symbol_next(const char *name)
{
    void *address = dlsym(RTLD_NEXT, name);
    if (!address)
        address = search_private(name);
    dlerror(); /* our misses are not the application's errors */
    return address;
}

void *symbol_library(const char *name)
{
    Dl_info info;
    void *address = symbol_next(name);
    if (!address || !dladdr(address, &info))
        return NULL;
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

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
        world_warn("cannot call %s: no library of this program defines it, so it returns an "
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
