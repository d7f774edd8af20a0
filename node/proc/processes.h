/* The processes of one job step, found in /proc. */
#ifndef WEFT_NODE_PROC_PROCESSES_H
#define WEFT_NODE_PROC_PROCESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/util/error.h"

/* Of one user on a node. Any beyond are not seen. */
#define PROCESSES_MAX 8192

struct process {
    pid_t pid;
    pid_t parent;
    unsigned long long birth_ticks; /* tells a process from a later one with its pid */
    bool stopped;
    bool has_terminal;
    bool mostly_idle; /* for its life so far, or too young to tell */
};

/* All zero is an empty list. */
struct process_list {
    struct process *processes; /* in ascending order of pids */
    size_t count;
};

/* Replaces the list with the living descendants of `keeper` that run as `uid`. Every pid in it
 * is above 1. */
int process_list_scan(struct process_list *list, pid_t stepd_pid, uid_t uid, struct errmsg *err);
void process_list_clear(struct process_list *list);

/* Opens /proc/PID/NAME to read, or returns -1 if the process has gone. The descriptor stays with
 * this process, whoever gets its pid later. */
int process_open(const struct process *process, const char *name);

#endif
