/* Event counts of the thread that started MPI, divided between computation and MPI. */
#ifndef WEFT_PMPI_CORE_COUNTERS_H
#define WEFT_PMPI_CORE_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/json_writer.h"

enum counter {
    COUNTER_CPU_NS,
    COUNTER_MINOR_FAULTS,
    COUNTER_MAJOR_FAULTS,
    COUNTER_VOLUNTARY_SWITCHES,
    COUNTER_INVOLUNTARY_SWITCHES,
    /* These require hardware counters. */
    COUNTER_INSTRUCTIONS,
    COUNTER_CYCLES,
    COUNTER_LLC_MISSES,
    COUNTER_STALL_CYCLES,
    /* Up to four more that WEFT_COUNTERS names. */
    COUNTER_NAMED,
    COUNTER_COUNT = COUNTER_NAMED + 4
};

/* Whether the counter is available and advances. Any other reads as 0. */
bool counter_works(enum counter counter);

/* What has been counted so far outside MPI, and inside. */
uint64_t counter_in_compute(enum counter counter);
uint64_t counter_in_mpi(enum counter counter);

/* Starts counting a PERF_COUNT_HW_* event of this thread, in the group of `leader_fd` or, with -1,
 * in a new one. Returns a descriptor, or -1. */
int counter_open(uint64_t hardware_event, int leader_fd);

void counters_start(void);
void counters_stop(void);

/* Reads the counters, and divides their increase since the last reading between computation and
 * MPI; see model/slack/event_split.h. `mpi_ticks` is the thread's running total inside MPI. Does
 * nothing on any thread but the one that started MPI, or when counters are off. */
void counters_mark(uint64_t now_ticks, uint64_t mpi_ticks);

/* The same if a reading is due: before a call that follows a long phase, and after a long call. */
void counters_after_phase(uint64_t now_ticks, uint64_t mpi_ticks);
void counters_after_wait(uint64_t now_ticks, uint64_t mpi_ticks, uint64_t wait_ticks);

void counters_report(struct json_writer *rank);

#endif
