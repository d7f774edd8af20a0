/* The SPANK plugin knows only which file each task starts as. If that is a script, a program that
 * starts another, or an interpreter that loads MPI later, then it may drop the preload on some
 * ranks. So its promise holds only for a task that is still that file, and is linked with MPI. */
#include "pmpi/bootstrap/vouch.h"

#include <dlfcn.h>
#include <string.h>

#include "common/job/vouch_token.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/settings.h"
#include "pmpi/core/world.h"

static bool is_linked_with_mpi;

__attribute__((constructor)) static void check_linkage(void)
{
    if (!variable_is_set(VOUCH_VARIABLE))
        return;
    is_linked_with_mpi = dlsym(RTLD_NEXT, "PMPI_Init");
    dlerror();
}

bool vouch_is_given(void)
{
    char token[VOUCH_TOKEN_BYTES];
    return config.all_ranks || (config.vouch_token && is_linked_with_mpi &&
                                vouch_token_format("/proc/self/exe", world.size, token) &&
                                strcmp(token, config.vouch_token) == 0);
}
