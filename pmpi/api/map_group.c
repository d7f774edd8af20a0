#include "pmpi/api/map_group.h"

#include <pthread.h>
#include <stdlib.h>

#include "pmpi/core/comm.h"

static int key;

static void group_free(struct map_group *group)
{
    if (!group)
        return;
    free(group->near);
    free(group->buffer);
    free(group);
}

/* MPI deletes the world's attributes when it is already shutting down. */
static int delete_group(handle comm, int own_key, void *value, void *extra)
{
    (void)own_key, (void)extra;
    struct map_group *group = value;
    int finalised = 0;
    mpi.Finalized(&finalised);
    if (!finalised && (comm & mpi.handle_mask) != mpi.comm_world)
        mpi.Comm_free(&group->comm);
    group_free(group);
    return MPI_SUCCESS;
}

static void create_key(void)
{
    mpi.Comm_create_keyval(attribute_never_copy, delete_group, &key, NULL);
}

static void list_near_ranks(struct map_group *group, handle node, int node_ranks)
{
    handle all = 0, local = 0;
    mpi.Comm_group(group->comm, &all);
    mpi.Comm_group(node, &local);
    for (int i = 0; i < node_ranks; i++) {
        int rank;
        mpi.Group_translate_ranks(local, 1, &i, all, &rank);
        if (rank != group->rank)
            group->near[group->near_count++] = rank;
    }
    mpi.Group_free(&local);
    mpi.Group_free(&all);
}

static struct map_group *group_create(handle comm)
{
    handle node = 0;
    int node_ranks = 0;
    if (mpi.Comm_split_type(comm, mpi.split_shared, 0, mpi.info_null, &node) != MPI_SUCCESS)
        return NULL;
    mpi.Comm_size(node, &node_ranks);
    struct map_group *group = calloc(1, sizeof *group);
    double is_ready = group && (group->near = calloc((size_t)node_ranks, sizeof *group->near));
    if (communicator_allreduce(comm, &is_ready, 1, WORLD_MIN) == 0 && is_ready && group &&
        group->near && mpi.Comm_dup(comm, &group->comm) == MPI_SUCCESS) {
        mpi.Comm_rank(comm, &group->rank);
        mpi.Comm_size(comm, &group->ranks);
        list_near_ranks(group, node, node_ranks);
        group->last_giver = -1;
        mpi.Comm_set_attr(comm, key, group);
    } else {
        group_free(group);
        group = NULL;
    }
    mpi.Comm_free(&node);
    return group;
}

struct map_group *map_group_of(handle comm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    struct map_group *group = NULL;
    int found = 0;
    mpi.Comm_get_attr(comm, key, (void *)&group, &found);
    return found ? group : group_create(comm);
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

bool map_group_is_near(const struct map_group *group, int rank)
{
    return bsearch(&rank, group->near, (size_t)group->near_count, sizeof rank, compare_ranks);
}

bool map_group_reserve(struct map_group *group, size_t bytes)
{
    if (bytes <= group->buffer_bytes)
        return true;
    free(group->buffer);
    group->buffer = malloc(bytes);
    group->buffer_bytes = group->buffer ? bytes : 0;
    return group->buffer;
}
