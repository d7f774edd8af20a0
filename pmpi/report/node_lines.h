/* The latest report line of each rank on this node, in shared memory, so that one process can write
 * them all. It requires no communication. Any rank may stop or die at any time without holding up
 * the others. */
#ifndef WEFT_PMPI_REPORT_NODE_LINES_H
#define WEFT_PMPI_REPORT_NODE_LINES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/json_writer.h"

#define NODE_LINE_BYTES 65536

enum rank_progress {
    RANK_RUNNING,
    RANK_ENDED,   /* by a signal, MPI_Abort or exit() */
    RANK_FINISHED /* by MPI_Finalize */
};

struct node_census {
    int ranks;
    int running;
    int finished;
    int first_rank; /* of the first to join, which never changes */
    bool has_leader;
    int64_t start_ns; /* these three are on CLOCK_MONOTONIC */
    int64_t last_join_ns;
    int64_t last_end_ns;
};

/* If the memory cannot be shared, this rank gets its own, as if alone on the node. Returns false if
 * that fails too. */
bool node_lines_join(void);
bool node_lines_are_shared(void);

/* Removes the memory's name, after which a late rank starts another. */
void node_lines_unlink(void);

/* `line` must be shorter than NODE_LINE_BYTES; a failed one leaves the last in place. `round`
 * numbers the periodic updates. */
void node_lines_publish(const struct json_writer *line, enum rank_progress progress, int round);

struct node_census node_lines_census(void);

/* Whether no rank that joined earlier is still taking part: in periodic updates since `round`, or
 * in any way at all. */
bool node_lines_is_first_since(int round);
bool node_lines_is_first_unfinished(void);

/* Whether a write has included the line that this rank published last. */
bool node_lines_is_written(void);

/* One rank at a time writes. Returns false while another has been writing for under
 * NODE_WRITE_TIMEOUT_NS. If it fills in a census without running ranks, no more can join. */
#define NODE_WRITE_TIMEOUT_NS 2000000000
bool node_lines_write_begin(struct node_census *census);
void node_lines_write_end(bool has_written);

/* Adds the lines of the first `ranks` to join to the open report file, in order of rank. */
void node_lines_put(int ranks);

#endif
