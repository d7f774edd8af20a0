/* The CPU and memory binding in force, as the kernel reports it. */
#ifndef WEFT_PMPI_REPORT_BINDING_H
#define WEFT_PMPI_REPORT_BINDING_H

#include "common/util/json_writer.h"

/* Records the calling thread's memory policy, which no other thread can query. */
void binding_observe(void);

/* Adds that policy, and the CPUs of all the process's threads. */
void binding_report(struct json_writer *rank);

#endif
