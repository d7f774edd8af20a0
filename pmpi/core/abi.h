/* The real MPI, for Weft's own use. All that differs between ABIs is here and in abi.c. */
#ifndef WEFT_PMPI_CORE_ABI_H
#define WEFT_PMPI_CORE_ABI_H

#include <stdbool.h>
#include <stddef.h>

#include "pmpi/core/calls.h"
#include "pmpi/core/world.h"

/* A communicator, group, datatype, request or the like: a pointer, or an int in the lower half.
 * Set one to 0 before MPI writes to it. */
typedef word handle;

/* Large enough for the MPI_Status of any ABI. */
typedef struct {
    word opaque[8];
} any_status;

#define MPI_SUCCESS 0
#define MPI_UNDEFINED (-32766)

enum world_op {
    WORLD_SUM,
    WORLD_MIN,
    WORLD_MAX
};

typedef int attribute_copier(handle comm, int key, void *extra, void *in, void *out, int *keep);
typedef int attribute_deleter(handle comm, int key, void *value, void *extra);

/* clang-format off */
#define EACH_NEEDED_FUNCTION(X)                                                                    \
    X(Allreduce, (const void *, void *, int, handle, handle, handle))                              \
    X(Cancel, (handle *))                                                                          \
    X(Cartdim_get, (handle, int *))                                                                \
    X(Comm_create_keyval, (attribute_copier *, attribute_deleter *, int *, void *))                \
    X(Comm_dup, (handle, handle *))                                                                \
    X(Comm_free, (handle *))                                                                       \
    X(Comm_free_keyval, (int *))                                                                   \
    X(Comm_get_attr, (handle, int, void *, int *))                                                 \
    X(Comm_get_parent, (handle *))                                                                 \
    X(Comm_group, (handle, handle *))                                                              \
    X(Comm_rank, (handle, int *))                                                                  \
    X(Comm_set_attr, (handle, int, void *))                                                        \
    X(Comm_set_errhandler, (handle, handle))                                                       \
    X(Comm_size, (handle, int *))                                                                  \
    X(Comm_split_type, (handle, int, int, handle, handle *))                                       \
    X(Comm_test_inter, (handle, int *))                                                            \
    X(Dist_graph_neighbors_count, (handle, int *, int *, int *))                                   \
    X(Error_class, (int, int *))                                                                   \
    X(Finalized, (int *))                                                                          \
    X(Get_elements_x, (const any_status *, handle, int64_t *))                                     \
    X(Get_library_version, (char *, int *))                                                        \
    X(Graph_neighbors_count, (handle, int, int *))                                                 \
    X(Group_free, (handle *))                                                                      \
    X(Group_rank, (handle, int *))                                                                 \
    X(Group_size, (handle, int *))                                                                 \
    X(Group_translate_ranks, (handle, int, const int *, handle, int *))                            \
    X(Iallreduce, (const void *, void *, int, handle, handle, handle, handle *))                   \
    X(Ibcast, (void *, int, handle, int, handle, handle *))                                        \
    X(Initialized, (int *))                                                                        \
    X(Iprobe, (int, int, handle, int *, any_status *))                                             \
    X(Irecv, (void *, int, handle, int, int, handle, handle *))                                    \
    X(Isend, (const void *, int, handle, int, int, handle, handle *))                              \
    X(Issend, (const void *, int, handle, int, int, handle, handle *))                             \
    X(Query_thread, (int *))                                                                       \
    X(Recv, (void *, int, handle, int, int, handle, any_status *))                                 \
    X(Request_free, (handle *))                                                                    \
    X(Test, (handle *, int *, any_status *))                                                       \
    X(Topo_test, (handle, int *))                                                                  \
    X(Type_get_name, (handle, char *, int *))                                                      \
    X(Type_size_x, (handle, int64_t *))
/* clang-format on */

struct mpi {
    word handle_mask; /* the bits of an argument that hold a handle */
    size_t handle_bytes;
    handle comm_world, comm_self, comm_null;
    handle type_byte, type_double;
    handle ops[WORLD_MAX + 1];
    handle errors_return, info_null;
    word in_place, status_ignore;
    int any_source, any_tag, proc_null;
    int thread_multiple, split_shared;
    int topology_cart, topology_graph;
    int error_truncate, error_unsupported;

    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define DECLARE(name, parameters) int(*name) parameters;
    EACH_NEEDED_FUNCTION(DECLARE)
#undef DECLARE
    int (*Group_from_session_pset)(handle, const char *, handle *); /* NULL before MPI 4 */
    handle (*comm_from_fortran)(int); /* NULL if Fortran uses C's handles */
};

extern struct mpi mpi __attribute__((visibility("hidden")));

/* Fills in `mpi` and `world.abi`, if that is not yet done. MPI need not have started. Returns false
 * if there is no MPI 3 library of a known ABI. */
bool abi_load(void);

/* MPI_COMM_NULL_COPY_FN, in any ABI. */
attribute_copier attribute_never_copy;

/* Element `index` of an array of handles. */
static inline handle handle_at(word array, size_t index)
{
    if (mpi.handle_bytes == sizeof(uint32_t))
        return ((const uint32_t *)array)[index];
    return ((const handle *)array)[index];
}

#endif
