/* Weft's interface for applications. Build with `pkg-config --cflags --libs weft`; see weft(3).
 *
 * Call these functions between MPI_Init and MPI_Finalize. With WEFT_SLACK=off they still succeed,
 * but nothing is measured, and so no data is ever moved.
 */
#ifndef WEFT_H
#define WEFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum weft_criticality {
    WEFT_UNSURE = -1,
    WEFT_NOT_CRITICAL = 0,
    WEFT_CRITICAL = 1
};

/* Whether the other ranks are expected to wait for this one at the end of the computation that it
 * is in. It communicates with nobody, and any thread may ask. */
enum weft_criticality weft_criticality(void);

/* Divides one kind of work among the ranks of a communicator. For one thread at a time: the one
 * that makes the step's MPI calls. */
struct weft_balancer;

/* struct weft_balancer *weft_balancer_create(MPI_Comm comm)
 *
 * Starts the clock for the first step. It is not collective; `comm` must outlive the balancer.
 * Returns NULL if memory runs out. A macro, because each MPI has its own type for handles. */
#define weft_balancer_create(comm) weft_balancer_create_handle((uintptr_t)(comm))
struct weft_balancer *weft_balancer_create_handle(uintptr_t comm);

/* Accepts NULL. */
void weft_balancer_destroy(struct weft_balancer *balancer);

enum weft_advice {
    WEFT_ERROR = -1, /* some rank's work was negative or not finite, or MPI is not running */
    WEFT_KEEP = 0,
    WEFT_MOVE = 1
};

/* Ends a step in which this rank did `work`, in any unit that all ranks share, and starts the next.
 * Collective; all ranks get the same advice. With WEFT_MOVE, *share is the fraction of all work
 * that this rank should take from now on; with WEFT_KEEP, the fraction that it has. The shares add
 * up to 1, unless no rank had work. Time inside MPI is not counted against a rank. */
enum weft_advice weft_rebalance(struct weft_balancer *balancer, double work, double *share);

/* Starts the step's clock again, to leave out what has just been done, such as moving data. */
void weft_balancer_restart(struct weft_balancer *balancer);

/* Must write all of its output, from nothing but its input and `shared`, and must not call MPI. */
typedef void weft_item_fn(const void *in, void *out, const void *shared);

/* int weft_map(MPI_Comm comm, weft_item_fn *fn, int64_t count, const void *in, size_t in_size,
 *              void *out, size_t out_size, const void *shared)
 *
 * Collective. Calls `fn` for each of this rank's `count` items; ranks that finish early run items
 * of the others. Every rank passes the same function and sizes of one item, and its own copy of
 * `shared`. Returns 0, or -1 on all ranks. */
#define weft_map(comm, ...) weft_map_handle((uintptr_t)(comm), __VA_ARGS__)
int weft_map_handle(uintptr_t comm, weft_item_fn *fn, int64_t count, const void *in, size_t in_size,
                    void *out, size_t out_size, const void *shared);

/* Mark a part of the program, whose time and slack the report then gives. Regions may nest and
 * overlap, and any thread may mark them. Each returns 0, or -1 for an empty name, a name of more
 * than 63 bytes, a 65th name, or an end without a beginning. */
int weft_region_begin(const char *name);
int weft_region_end(const char *name);

/* Tells how many units of work this rank has finished, and how many it has in the whole run (0 if
 * that is unknown). --protect and the measurement of slowdown go by it. */
void weft_progress(int64_t done, int64_t total);

#ifdef __cplusplus
}
#endif

#endif
