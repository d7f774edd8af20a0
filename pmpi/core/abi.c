#include "pmpi/core/abi.h"

#include <dlfcn.h>

#include "pmpi/core/symbols.h"

/* Until the ABI is known, any code but 0 is an error. */
struct mpi mpi = {.error_unsupported = 1};

static const struct mpi standard_constants = {
    .handle_mask = UINTPTR_MAX,
    .handle_bytes = sizeof(void *),
    .comm_world = 0x101,
    .comm_self = 0x102,
    .comm_null = 0x100,
    .type_byte = 0x247,
    .type_double = 0x214,
    .ops = {[WORLD_SUM] = 0x21, [WORLD_MIN] = 0x22, [WORLD_MAX] = 0x23},
    .errors_return = 0x143,
    .info_null = 0x130,
    .in_place = 1,
    .status_ignore = 0,
    .any_source = -1,
    .any_tag = -2,
    .proc_null = -3,
    .thread_multiple = 4096,
    .split_shared = 221,
    .topology_cart = 211,
    .topology_graph = 212,
    .error_truncate = 15,
    .error_unsupported = 55,
};

static const struct mpi mpich_constants = {
    .handle_mask = UINT32_MAX,
    .handle_bytes = sizeof(int),
    .comm_world = 0x44000000,
    .comm_self = 0x44000001,
    .comm_null = 0x04000000,
    .type_byte = 0x4c00010d,
    .type_double = 0x4c00080b,
    .ops = {[WORLD_SUM] = 0x58000003, [WORLD_MIN] = 0x58000002, [WORLD_MAX] = 0x58000001},
    .errors_return = 0x54000001,
    .info_null = 0x1c000000,
    .in_place = UINTPTR_MAX,
    .status_ignore = 1,
    .any_source = -2,
    .any_tag = -1,
    .proc_null = -1,
    .thread_multiple = 3,
    .split_shared = 1,
    .topology_cart = 2,
    .topology_graph = 1,
    .error_truncate = 14,
    .error_unsupported = 44,
};

/* Open MPI's handles are addresses of objects. An executable that refers to one holds the copy that
 * is in use, so search the global scope first. */
static handle open_mpi_object(void *library, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    return (handle)(address ? address : dlsym(library, name));
}

static struct mpi open_mpi_constants(void *library)
{
    return (struct mpi){
        .handle_mask = UINTPTR_MAX,
        .handle_bytes = sizeof(void *),
        .comm_world = open_mpi_object(library, "ompi_mpi_comm_world"),
        .comm_self = open_mpi_object(library, "ompi_mpi_comm_self"),
        .comm_null = open_mpi_object(library, "ompi_mpi_comm_null"),
        .type_byte = open_mpi_object(library, "ompi_mpi_byte"),
        .type_double = open_mpi_object(library, "ompi_mpi_double"),
        .ops = {[WORLD_SUM] = open_mpi_object(library, "ompi_mpi_op_sum"),
                [WORLD_MIN] = open_mpi_object(library, "ompi_mpi_op_min"),
                [WORLD_MAX] = open_mpi_object(library, "ompi_mpi_op_max")},
        .errors_return = open_mpi_object(library, "ompi_mpi_errors_return"),
        .info_null = open_mpi_object(library, "ompi_mpi_info_null"),
        .in_place = 1,
        .status_ignore = 0,
        .any_source = -1,
        .any_tag = -1,
        .proc_null = -2,
        .thread_multiple = 3,
        .split_shared = 0,
        .topology_cart = 1,
        .topology_graph = 2,
        .error_truncate = 15,
        .error_unsupported = 52,
    };
}

static enum mpi_abi detect(void *library)
{
    /* An MPI 5 library that is built with its own ABI has this function too, and reports version
     * -1. */
    int (*get_version)(int *, int *) = dlsym(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;
    if (get_version && get_version(&major, &minor) == MPI_SUCCESS && major > 0)
        return major == 1 ? ABI_STANDARD : ABI_UNKNOWN;
    if (dlsym(library, "ompi_mpi_comm_world"))
        return ABI_OPEN_MPI;
    /* Throughout the MPICH family, MPI_DUP_FN is defined as this function. */
    return dlsym(library, "MPIR_Dup_fn") ? ABI_MPICH : ABI_UNKNOWN;
}

static bool find_functions(struct mpi *found, void *library, enum mpi_abi abi)
{
    bool complete = true;
#define FIND(name, parameters)                                                                     \
    found->name = dlsym(library, "PMPI_" #name);                                                   \
    complete &= found->name != NULL;
    EACH_NEEDED_FUNCTION(FIND)
#undef FIND
    found->Group_from_session_pset = dlsym(library, "PMPI_Group_from_session_pset");
    if (abi != ABI_MPICH)
        found->comm_from_fortran =
            dlsym(library, abi == ABI_STANDARD ? "PMPI_Comm_fromint" : "PMPI_Comm_f2c");
    return complete;
}

bool abi_load(void)
{
    if (world.abi != ABI_UNKNOWN)
        return true;
    /* No tool wraps this function, so it identifies the MPI library itself. The handle is never
     * closed. */
    void *library = symbol_library("PMPI_Comm_rank");
    enum mpi_abi abi = library ? detect(library) : ABI_UNKNOWN;
    if (abi != ABI_UNKNOWN) {
        struct mpi found = abi == ABI_OPEN_MPI ? open_mpi_constants(library)
                           : abi == ABI_MPICH  ? mpich_constants
                                               : standard_constants;
        if (find_functions(&found, library, abi)) {
            mpi = found;
            world.abi = abi;
        }
    }
    dlerror();
    return world.abi != ABI_UNKNOWN;
}

int attribute_never_copy(handle comm, int key, void *extra, void *in, void *out, int *keep)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out;
    *keep = 0;
    return MPI_SUCCESS;
}
