/* The processes of one job step, found in /proc. */
#ifndef WEFT_NODE_PROC_PROCESSES_H
#define WEFT_NODE_PROC_PROCESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/util/error.h"

/* For one user on a node. Any more are ignored. */
#define PROCESSES_MAX 8192

struct process {
    pid_t pid;
    pid_t parent;
    unsigned long long start_ticks; /* distinguishes it from a later process with the same pid */
    bool stopped;
    bool has_terminal;
    bool mostly_idle; /* since it started, or it is too new to tell */
};

/* All zero is an empty list. */
struct process_list {
    struct process *processes; /* in ascending order of pids */
    size_t count;
};

/* Replaces the list with the live descendants of `stepd_pid` that run as `uid`. Every pid in it
 * is above 1. */
int process_list_scan(struct process_list *list, pid_t stepd_pid, uid_t uid, struct errmsg *err);
void process_list_clear(struct process_list *list);

/* Opens /proc/PID/NAME to read, or returns -1 if the process has gone. The descriptor refers to
 * this process, even if its pid is reused. */
int process_open(const struct process *process, const char *name);

#endif
