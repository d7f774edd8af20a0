/* The binding that is really in force, as the kernel tells it. */
#ifndef WEFT_PMPI_REPORT_BINDING_H
#define WEFT_PMPI_REPORT_BINDING_H

#include "common/util/json_writer.h"

/* Notes the calling thread's memory policy, which no other thread can ask for. */
void binding_observe(void);

/* Adds that, and the CPUs of all the process's threads. */
void binding_report(struct json_writer *rank);

#endif
