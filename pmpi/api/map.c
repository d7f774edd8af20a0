/* weft_map(), and its statistics in the report. */
#include <pthread.h>

#include "pmpi/api/map_exchange.h"
#include "pmpi/core/action.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/thread.h"

static struct {
    pthread_mutex_t lock;
    int64_t calls, items, given, taken;
    double saved_s;
} stats = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool fits_in_memory(int64_t count, size_t size)
{
    return size == 0 || (uint64_t)count <= PTRDIFF_MAX / size;
}

static bool are_valid(const struct map_items *items)
{
    return items->fn && items->count >= 0 && fits_in_memory(items->count, items->in_size) &&
           fits_in_memory(items->count, items->out_size) &&
           (items->count == 0 ||
            ((items->in || items->in_size == 0) && (items->out || items->out_size == 0)));
}

static void loop(const struct map_items *items)
{
    for (size_t i = 0; i < (size_t)items->count; i++)
        items->fn(items->in + i * items->in_size, items->out + i * items->out_size, items->shared);
}

static void record(const struct map_items *items, struct map_moves moves,
                   const double terms[MAP_TERMS])
{
    pthread_mutex_lock(&stats.lock);
    stats.calls++;
    stats.items += items->count;
    stats.given += moves.given;
    stats.taken += moves.taken;
    stats.saved_s += terms[MAP_OWN_ITEMS_S] - terms[MAP_BUSY_S];
    pthread_mutex_unlock(&stats.lock);
}

static int map(handle comm, const struct map_items *items)
{
    double in_size = (double)items->in_size, out_size = (double)items->out_size;
    double terms[MAP_TERMS] = {!are_valid(items), in_size, -in_size, out_size, -out_size};
    struct map_moves moves = {0};
    int ranks = 0, is_inter = 0;
    if (comm == mpi.comm_null || mpi.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return -1;
    mpi.Comm_size(comm, &ranks);
    if (world.modes && ranks > 1) {
        struct map_group *group = map_group_of(comm);
        if (!group)
            return -1;
        moves = map_exchange(group, items, terms);
    } else {
        if (are_valid(items))
            loop(items);
        if (communicator_allreduce(comm, terms, MAP_TERMS, WORLD_MAX) < 0)
            return -1;
    }
    if (terms[MAP_FAILED_HERE] > 0 || terms[MAP_IN_SIZE] != -terms[MAP_MINUS_IN_SIZE] ||
        terms[MAP_OUT_SIZE] != -terms[MAP_MINUS_OUT_SIZE])
        return -1;
    record(items, moves, terms);
    return 0;
}

int weft_map_handle(uintptr_t comm, weft_item_fn *fn, int64_t count, const void *in, size_t in_size,
                    void *out, size_t out_size, const void *shared)
{
    if (!mpi_is_running())
        return -1;
    bool was_in_weft = untimed_begin();
    int status = map(comm & mpi.handle_mask,
                     &(struct map_items){fn, count, in, in_size, out, out_size, shared});
    untimed_end(was_in_weft);
    return status;
}

static void map_report_rank(struct json_writer *rank)
{
    if (stats.calls == 0)
        return;
    json_begin_object(rank, "map");
    json_write_integer(rank, "calls", stats.calls);
    json_write_integer(rank, "items", stats.items);
    json_write_integer(rank, "given", stats.given);
    json_write_integer(rank, "taken", stats.taken);
    json_write_number(rank, "saved_s", stats.saved_s);
    json_end_object(rank);
}

const struct action action_map = {.report_rank = map_report_rank};
