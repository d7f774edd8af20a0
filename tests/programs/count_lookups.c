/* A preload that goes behind libweft.so. It adds a line to the file in LOOKUPS for each PMIx_Get
 * that libweft.so makes. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int PMIx_Get(const void *process, const char *key, const void *info, size_t count, void *value);

int PMIx_Get(const void *process, const char *key, const void *info, size_t count, void *value)
{
    Dl_info caller;
    const char *path = getenv("LOOKUPS");
    if (path && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "libweft")) {
        FILE *file = fopen(path, "a");
        if (!file)
            abort();
        fprintf(file, "%s\n", key);
        fclose(file);
    }
    __typeof__(PMIx_Get) *get = dlsym(dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD), "PMIx_Get");
    return get(process, key, info, count, value);
}
