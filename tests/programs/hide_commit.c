/* A preload that goes in front of libweft.so, and sends MPI's PMIx_Commit straight to libpmix. Weft
 * then sees no commit, as on all but one rank of each node under MPICH 4.3. */
#include <dlfcn.h>

int PMIx_Commit(void);

int PMIx_Commit(void)
{
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
    int (*commit)(void) = dlsym(library, "PMIx_Commit");
    return commit();
}
