#include "pmpi/measure/payload.h"

#include <stdatomic.h>
#include <string.h>

#include "model/slack/transfer.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/clock.h"

#define OBJECT_NAME_BYTES 256 /* more than in any ABI */
#define PERSISTENT_BITS 12
#define GUARD_BITS 10
#define LONGEST_GUARD_WAIT_S 1

/* Of two requests that share a slot, the older counts as empty. */
static struct persistent {
    handle request;
    uint64_t bytes;
} persistent[1 << PERSISTENT_BITS];

/* One thread may free a datatype while another is in a call that uses it, and the handle is dead by
 * the time that call returns. Datatypes that share a slot are taken to be freed together. */
static struct guard {
    _Atomic uint64_t freed_ticks;
    atomic_int readers;
} guards[1 << GUARD_BITS];

/* When the call whose arguments this thread is reading began. */
static WEFT_THREAD_LOCAL uint64_t call_start_ticks;

word known_types[1 << TYPE_SLOT_BITS];

static void type_remember(handle type, int64_t size)
{
    word known = (type & mpi.handle_mask) << TYPE_SIZE_BITS;
    if ((__atomic_load_n(known_type_slot(type), __ATOMIC_RELAXED) ^ known) >> TYPE_SIZE_BITS == 0)
        return;
    char name[OBJECT_NAME_BYTES] = "";
    int length;
    mpi.Type_get_name(type, name, &length);
    if (strncmp(name, "MPI_", strlen("MPI_")) == 0 && size >> TYPE_SIZE_BITS == 0)
        known |= (word)size;
    __atomic_store_n(known_type_slot(type), known, __ATOMIC_RELAXED);
}

static uint64_t type_bytes(handle type)
{
    int64_t size = 0;
    if (mpi.Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    type_remember(type, size);
    return (uint64_t)size;
}

static uint64_t guarded_type_bytes(handle type)
{
    struct guard *guard = &guards[hash_slot(type, GUARD_BITS)];
    guard->readers++;
    /* Not 0, since ranks must agree on whether a collective was empty. */
    uint64_t bytes = guard->freed_ticks < call_start_ticks ? type_bytes(type) : 1;
    guard->readers--;
    return bytes;
}

void payload_forget_type(handle type)
{
    struct guard *guard = &guards[hash_slot(type, GUARD_BITS)];
    uint64_t now_ticks = clock_ticks(), freed_ticks = guard->freed_ticks;
    while (freed_ticks < now_ticks &&
           !atomic_compare_exchange_weak(&guard->freed_ticks, &freed_ticks, now_ticks))
        continue;
    /* The wait is bounded because, inside MPI, this thread may hold a lock that a reader needs. */
    while (guard->readers > 0 && clock_ticks() - now_ticks < clock_ticks_in(LONGEST_GUARD_WAIT_S))
        continue;
}

static uint64_t bytes_of(int64_t count, handle type)
{
    /* With a count of 0, the type may be null. */
    if (count <= 0)
        return 0;
    uint64_t bytes = payload_bytes_quickly(1, type);
    if (bytes == UINT32_MAX)
        bytes = world.thread_multiple ? guarded_type_bytes(type) : type_bytes(type);
    return (uint64_t)count * bytes;
}

static int64_t count_argument(const struct call *call, word count)
{
    return call->large ? (int64_t)count : (int)count;
}

static int64_t count_element(const struct call *call, word counts, int index)
{
    return call->large ? ((const int64_t *)counts)[index] : ((const int *)counts)[index];
}

/* `at` points to a count, which its type follows. */
static uint64_t block_bytes(const struct call *call, const word *at)
{
    return bytes_of(count_argument(call, at[0]), at[1]);
}

static uint64_t message_bytes(const struct call *call, const word *at, word peer)
{
    return (int)peer == mpi.proc_null ? 0 : block_bytes(call, at);
}

/* A receive's buffer can be far larger than the message. */
static uint64_t arrived_bytes(const struct call *call, const word *args, uint64_t capacity)
{
    int64_t bytes;
    if (call->kind != KIND_RECEIVE || capacity < TRANSFER_MIN_BYTES ||
        mpi.Get_elements_x((const any_status *)args[call->out], mpi.type_byte, &bytes) !=
            MPI_SUCCESS ||
        bytes < 0)
        return capacity;
    return (uint64_t)bytes;
}

static uint64_t exchange_bytes(const struct call *call, const word *args)
{
    /* Every form ends with source, tag, communicator, and a status or request. */
    uint64_t capacity = message_bytes(call, &args[call->count], args[call->arity - 4]);
    return message_bytes(call, &args[1], args[3]) + arrived_bytes(call, args, capacity);
}

static uint64_t started_bytes(const struct call *call, const word *args)
{
    uint64_t bytes = 0;
    int count = call->count == NO ? 1 : (int)args[call->count];
    for (int i = 0; i < count; i++) {
        handle request = handle_at(args[call->out], (size_t)i);
        const struct persistent *known = &persistent[hash_slot(request, PERSISTENT_BITS)];
        if (known->request == request)
            bytes += known->bytes;
    }
    return bytes;
}

static uint64_t vector_bytes(const struct call *call, const word *args, int peers)
{
    int64_t count = 0;
    for (int i = 0; i < peers; i++)
        count += count_element(call, args[call->count], i);
    return bytes_of(count, args[call->type]);
}

static uint64_t typed_vector_bytes(const struct call *call, const word *args, int peers)
{
    uint64_t bytes = 0;
    for (int i = 0; i < peers; i++)
        bytes += bytes_of(count_element(call, args[call->count], i),
                          handle_at(args[call->type], (size_t)i));
    return bytes;
}

static int source_count(handle comm, int rank)
{
    int topology = MPI_UNDEFINED, sources = 0, ignored;
    mpi.Topo_test(comm, &topology);
    if (topology == mpi.topology_cart) {
        mpi.Cartdim_get(comm, &sources);
        return 2 * sources;
    }
    if (topology == mpi.topology_graph)
        mpi.Graph_neighbors_count(comm, rank, &sources);
    else if (topology != MPI_UNDEFINED)
        mpi.Dist_graph_neighbors_count(comm, &sources, &ignored, &ignored);
    return sources;
}

static uint64_t collective_bytes(const struct call *call, const word *args)
{
    handle comm = args[call->comm];
    int is_inter = 0, rank = 0, peers = 0;
    mpi.Comm_test_inter(comm, &is_inter);
    if (is_inter)
        return 0;
    if (call->shape == SHAPE_BLOCK)
        return block_bytes(call, &args[call->count]);

    mpi.Comm_rank(comm, &rank);
    if (call->shape >= SHAPE_NEAR_BLOCKS)
        peers = source_count(comm, rank);
    else
        mpi.Comm_size(comm, &peers);

    /* On ranks other than the root, only the arguments for their own block are valid. */
    bool rooted = call->shape == SHAPE_ROOT_BLOCKS || call->shape == SHAPE_ROOT_VECTOR;
    if (rooted && rank != (int)args[call->comm - 1])
        return block_bytes(call, &args[call->count == 1 ? call->comm - 3 : 1]);

    switch (call->shape) {
    case SHAPE_VECTOR:
    case SHAPE_ROOT_VECTOR:
    case SHAPE_NEAR_VECTOR:
        return vector_bytes(call, args, peers);
    case SHAPE_TYPED_VECTOR:
    case SHAPE_NEAR_TYPED_VECTOR:
        return typed_vector_bytes(call, args, peers);
    default:
        return bytes_of(peers * count_argument(call, args[call->count]), args[call->type]);
    }
}

uint64_t payload_bytes(const struct call *call, const word *args, uint64_t start_ticks)
{
    call_start_ticks = start_ticks;
    switch (call->shape) {
    case SHAPE_NONE:
        return 0;
    case SHAPE_MESSAGE:
        return arrived_bytes(call, args,
                             message_bytes(call, &args[call->count], args[call->type + 1]));
    case SHAPE_MATCHED:
        return arrived_bytes(call, args, block_bytes(call, &args[call->count]));
    case SHAPE_EXCHANGE:
        return exchange_bytes(call, args);
    case SHAPE_PARTITIONS:
        /* The count is an MPI_Count in MPI 4, but an int in the standard ABI. */
        return bytes_of((int)args[call->count - 1] * count_argument(call, args[call->count]),
                        args[call->type]);
    case SHAPE_REQUESTS:
        return started_bytes(call, args);
    default:
        return collective_bytes(call, args);
    }
}

void payload_persist(const struct call *call, const word *args, uint64_t start_ticks)
{
    handle request = handle_at(args[call->out], 0);
    persistent[hash_slot(request, PERSISTENT_BITS)] =
        (struct persistent){request, payload_bytes(call, args, start_ticks)};
}
