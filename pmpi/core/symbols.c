#include "pmpi/core/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "common/util/array.h"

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
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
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
    dlerror(); /* the application must not see our failed look-ups */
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

/* On entry, `start` is the address to look for. */
static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded_object *object = context;
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, info->dlpi_addr + segment->p_vaddr);
            end = MAX(end, info->dlpi_addr + segment->p_vaddr + segment->p_memsz);
        }
    }
    if (object->start < start || object->start >= end) {
        object->order++;
        return 0;
    }
    *object = (struct loaded_object){info->dlpi_name, info->dlpi_addr, start, end, object->order};
    return 1;
}

struct loaded_object loaded_object_at(uintptr_t address)
{
    struct loaded_object object = {.start = address, .end = address + 1};
    dl_iterate_phdr(match_object, &object);
    return object;
}
