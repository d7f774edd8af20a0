/* What Weft knows about each MPI function that it times. */
#ifndef WEFT_PMPI_CORE_CALLS_H
#define WEFT_PMPI_CORE_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/core/call_table.h"

/* Any argument of an MPI function. Each is an integer or a pointer, and takes one register or one
 * stack slot whatever its type. The upper half of an int or an MPICH handle is undefined. */
typedef uintptr_t word;
_Static_assert(sizeof(word) == 8, "MPI_Offset and MPI_Count must fit one argument slot");

#define ARITY_LIMIT 13

enum call_kind {
    KIND_BARRIER,    /* a collective that, unless empty, no rank leaves before all have entered */
    KIND_COLLECTIVE, /* any other blocking collective over a whole communicator */
    KIND_SETUP,      /* the same, creating a communicator, a window or a file handle */
    KIND_NEIGHBOURS,
    KIND_SEND,
    KIND_RECEIVE, /* perhaps with a send */
    KIND_PROBE,
    KIND_COMPLETE, /* waits for what was posted */
    KIND_POLL,     /* tests whether what was posted is complete */
    KIND_PEEK,     /* tests whether a message has arrived */
    KIND_OTHER,    /* its time is never slack */
    KIND_POST,     /* starts a transfer */
    KIND_PERSIST   /* describes a transfer that MPI_Start will start */
};

/* How the size of the payload follows from the arguments. */
enum payload_shape {
    SHAPE_NONE,
    SHAPE_MESSAGE,    /* count, type, peer */
    SHAPE_MATCHED,    /* count, type */
    SHAPE_EXCHANGE,   /* a message each way */
    SHAPE_PARTITIONS, /* partitions, count, type */
    SHAPE_REQUESTS,   /* persistent requests */
    SHAPE_BLOCK,      /* one block for the whole collective */
    SHAPE_BLOCKS,     /* one for each rank */
    SHAPE_VECTOR,     /* a count for each rank */
    SHAPE_TYPED_VECTOR,
    SHAPE_ROOT_BLOCKS, /* the same at the root, and one block elsewhere */
    SHAPE_ROOT_VECTOR,
    SHAPE_NEAR_BLOCKS, /* the same for each neighbour */
    SHAPE_NEAR_VECTOR,
    SHAPE_NEAR_TYPED_VECTOR
};

struct call {
    const char *name;
    enum call_kind kind;
    enum payload_shape shape;
    short arity;
    short comm, count, type, out; /* as in call_table.h */
    bool large;                   /* counts are MPI_Count */
};

/* A row of call_table.h as an initialiser. */
#define CALL_DESCRIPTION(name, arity, kind, shape, comm, count, type, out)                         \
    {                                                                                              \
        "MPI_" #name, KIND_##kind, SHAPE_##shape, arity, comm, count, type, out, IS_LARGE(#name)   \
    }
#define IS_LARGE(name) (__builtin_strcmp(&(name)[sizeof(name) - sizeof "_c"], "_c") == 0)

enum call_id {
#define CALL_ID(name, ...) CALL_##name,
    EACH_CALL(CALL_ID)
#undef CALL_ID
    CALL_COUNT
};

extern const struct call call_table[CALL_COUNT] __attribute__((visibility("hidden")));

static inline bool call_is_poll(const struct call *call)
{
    return call->kind == KIND_POLL || call->kind == KIND_PEEK;
}

#endif
