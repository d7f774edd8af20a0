/* Makes calls of every family on an even number of ranks, and checks what they bring. Rank 0 prints
 * how many of each it made, as a JSON object. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_RANKS 16
#define WORLD MPI_COMM_WORLD
/* The analyser knows only a few of the calls that make and complete requests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

static struct tally {
    const char *name;
    int count;
} tallies[128];

static void count(const char *name, int result)
{
    assert(result == MPI_SUCCESS);
    struct tally *tally = tallies;
    while (tally->name && strcmp(tally->name, name) != 0)
        tally++;
    tally->name = name;
    tally->count++;
}

#define CALL(function, ...) count(#function, function(__VA_ARGS__))

static int rank, size, left, right, rank_sum;
static int ones[MOST_RANKS], places[MOST_RANKS];

static void assert_all_ranks(int *all)
{
    for (int i = 0; i < size; i++)
        assert(all[i] == i);
    memset(all, -1, (size_t)size * sizeof *all);
}

static void collectives(void)
{
    int value = rank, all[MOST_RANKS], mine[MOST_RANKS], offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int i = 0; i < size; i++) {
        mine[i] = rank;
        offsets[i] = i * (int)sizeof(int);
        types[i] = MPI_INT;
    }
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    assert(value == rank_sum);
    CALL(MPI_Allgather, &rank, 1, MPI_INT, all, 1, MPI_INT, WORLD);
    assert_all_ranks(all);
    CALL(MPI_Allgatherv, &rank, 1, MPI_INT, all, ones, places, MPI_INT, WORLD);
    assert_all_ranks(all);
    CALL(MPI_Alltoall, mine, 1, MPI_INT, all, 1, MPI_INT, WORLD);
    assert_all_ranks(all);
    CALL(MPI_Alltoallv, mine, ones, places, MPI_INT, all, ones, places, MPI_INT, WORLD);
    assert_all_ranks(all);
    CALL(MPI_Alltoallw, mine, ones, offsets, types, all, ones, offsets, types, WORLD);
    assert_all_ranks(all);
    CALL(MPI_Reduce_scatter, mine, &value, ones, MPI_INT, MPI_SUM, WORLD);
    CALL(MPI_Reduce_scatter_block, mine, &value, 1, MPI_INT, MPI_SUM, WORLD);
    assert(value == rank_sum);
    CALL(MPI_Exscan, &rank, &value, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(MPI_Scan, &rank, &value, 1, MPI_INT, MPI_SUM, WORLD);
    assert(value == rank * (rank + 1) / 2);
}

/* Away from the root, the root's arguments may be anything. */
static void rooted_collectives(void)
{
    int value = rank, all[MOST_RANKS];
    MPI_Datatype type = rank == 0 ? MPI_INT : MPI_DATATYPE_NULL;
    const int *counts = rank == 0 ? ones : NULL;
    CALL(MPI_Bcast, &value, 1, MPI_INT, 0, WORLD);
    assert(value == 0);
    CALL(MPI_Reduce, &rank, &value, 1, MPI_INT, MPI_SUM, 0, WORLD);
    CALL(MPI_Gather, &rank, 1, MPI_INT, all, 1, type, 0, WORLD);
    CALL(MPI_Scatter, all, 1, type, &value, 1, MPI_INT, 0, WORLD);
    assert(value == rank);
    CALL(MPI_Gatherv, &rank, 1, MPI_INT, all, counts, places, type, 0, WORLD);
    CALL(MPI_Scatterv, all, counts, places, type, &value, 1, MPI_INT, 0, WORLD);
    assert(value == rank);
}

static void messages(void)
{
    int value = -1, index, done = 0;
    MPI_Request requests[2];
    MPI_Status status, statuses[2];
    MPI_Message message;
    CALL(MPI_Sendrecv, &rank, 1, MPI_INT, right, 7, &value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
         WORLD, &status);
    assert(value == left && status.MPI_SOURCE == left && status.MPI_TAG == 7);
    CALL(MPI_Sendrecv_replace, &value, 1, MPI_INT, left, 0, right, 0, WORLD, MPI_STATUS_IGNORE);
    assert(value == rank);
    CALL(MPI_Send, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);

    CALL(MPI_Irecv, &value, 1, MPI_INT, left, 1, WORLD, &requests[0]);
    CALL(MPI_Ssend, &rank, 1, MPI_INT, right, 1, WORLD);
    CALL(MPI_Waitany, 1, requests, &index, &status);
    CALL(MPI_Isend, &rank, 1, MPI_INT, right, 2, WORLD, &requests[0]);
    CALL(MPI_Probe, left, 2, WORLD, &status);
    CALL(MPI_Iprobe, left, 2, WORLD, &done, &status);
    CALL(MPI_Recv, &value, 1, MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Issend, &rank, 1, MPI_INT, right, 3, WORLD, &requests[1]);
    CALL(MPI_Mprobe, left, 3, WORLD, &message, &status);
    CALL(MPI_Mrecv, &value, 1, MPI_INT, &message, &status);
    for (done = 0; !done;)
        CALL(MPI_Testall, 2, requests, &done, statuses);

    CALL(MPI_Recv_init, &value, 1, MPI_INT, right, 4, WORLD, &requests[0]);
    CALL(MPI_Send_init, &rank, 1, MPI_INT, left, 4, WORLD, &requests[1]);
    CALL(MPI_Startall, 2, requests);
    CALL(MPI_Waitall, 2, requests, statuses);
    assert(value == right);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    CALL(MPI_Iallreduce, &rank, &value, 1, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    for (done = 0; !done;)
        CALL(MPI_Test, &requests[0], &done, MPI_STATUS_IGNORE);
    assert(value == rank_sum);
}

static void communicators(void)
{
    MPI_Comm ring, half, across;
    int neighbours[2], value;
    CALL(MPI_Cart_create, WORLD, 1, &size, &(int){1}, 0, &ring);
    CALL(MPI_Neighbor_allgather, &rank, 1, MPI_INT, neighbours, 1, MPI_INT, ring);
    assert(neighbours[0] == left && neighbours[1] == right);
    CALL(MPI_Comm_free, &ring);

    CALL(MPI_Comm_split, WORLD, rank % 2, rank, &half);
    CALL(MPI_Intercomm_create, half, 0, WORLD, !(rank % 2), 5, &across);
    CALL(MPI_Allreduce, &(int){rank % 2}, &value, 1, MPI_INT, MPI_MAX, across);
    assert(value == !(rank % 2));
    CALL(MPI_Barrier, across);
    CALL(MPI_Intercomm_merge, across, rank % 2, &ring);
    CALL(MPI_Allreduce, &rank, &value, 1, MPI_INT, MPI_SUM, ring);
    assert(value == rank_sum);
    CALL(MPI_Comm_free, &across);
    CALL(MPI_Comm_free, &half);
    CALL(MPI_Comm_free, &ring);
}

static void one_sided(void)
{
    int *base, value;
    MPI_Win window;
    CALL(MPI_Win_allocate, 64, sizeof *base, MPI_INFO_NULL, WORLD, &base, &window);
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Put, &rank, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    assert(*base == left);
    CALL(MPI_Win_lock, MPI_LOCK_SHARED, right, 0, window);
    CALL(MPI_Get_accumulate, NULL, 0, MPI_INT, &value, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_NO_OP,
         window);
    CALL(MPI_Win_flush, right, window);
    CALL(MPI_Win_unlock, right, window);
    assert(value == rank);
    CALL(MPI_Win_free, &window);
}

static void files(void)
{
    MPI_File file;
    int value = -1, mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_Offset offset = rank * (MPI_Offset)sizeof rank;
    CALL(MPI_File_open, WORLD, "families.data", mode, MPI_INFO_NULL, &file);
    CALL(MPI_File_write_at_all, file, offset, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_read_at_all, file, offset, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &file);
    assert(value == rank);
}

static void since_mpi_4(void)
{
#if MPI_VERSION >= 4
    int value = -1;
    MPI_Request request;
    CALL(MPI_Allreduce_c, &rank, &value, 1, MPI_INT, MPI_SUM, WORLD);
    assert(value == rank_sum);
    CALL(MPI_Sendrecv_c, &rank, 1, MPI_INT, right, 0, &value, 1, MPI_INT, left, 0, WORLD,
         MPI_STATUS_IGNORE);
    assert(value == left);
    CALL(MPI_Allreduce_init, &rank, &value, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    CALL(MPI_Start, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
    assert(value == rank_sum);
    MPI_Request_free(&request);
#endif
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    assert(size <= MOST_RANKS && size % 2 == 0);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    for (int i = 0; i < size; i++) {
        ones[i] = 1;
        places[i] = i;
        rank_sum += i;
    }
    /* A call takes the interposer's fast path once its site is known. */
    for (int round = 0; round < 3; round++) {
        collectives();
        rooted_collectives();
        messages();
        communicators();
        one_sided();
        files();
        since_mpi_4();
    }
    for (const struct tally *tally = tallies; rank == 0 && tally->name; tally++)
        printf("%c\"%s\":%d%s", tally == tallies ? '{' : ',', tally->name, tally->count,
               tally[1].name ? "" : "}\n");
    MPI_Finalize();
    return 0;
}
