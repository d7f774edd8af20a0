/* The protocol between a rank and its step's power service, which runs as root in slurmstepd.
 *
 * The job never holds a privileged file. It has a connection to an abstract Unix socket, and its
 * requests are cancelled when that connection closes. Needs only libc.
 */
#ifndef WEFT_NODE_IPC_POWER_CLIENT_H
#define WEFT_NODE_IPC_POWER_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/cpu_limit.h"
#include "common/util/error.h"
#include "model/power/frequency.h"

/* Holds the socket's name. */
#define POWER_VARIABLE "WEFT_POWER"
#define POWER_FORMAT 1

enum power_verb {
    POWER_JOIN,   /* sends the rank's CPUs; once for each connection */
    POWER_LIMIT,  /* has no reply */
    POWER_STATUS, /* of the joined CPUs */
    POWER_ENERGY
};

/* Only the first `cpu_count` entries of `cpus` are sent. */
struct power_request {
    uint32_t format, verb;
    struct frequency_plan limit; /* on CLOCK_MONOTONIC; replaces the previous plan */
    uint32_t cpu_count;
    int32_t cpus[MAX_CPUS];
};

struct power_status {
    uint32_t domains; /* that the rank can lower */
    bool alone;       /* it can lower all of its CPUs, and shares no domain with another rank */
    char driver[32], governor[32];
    struct frequency_range range;
    /* Of the first domain. The frequencies are means of samples taken while it was lowered, and
     * NAN without any. */
    int64_t changes, lowered_ns;
    double requested_khz, achieved_khz;
};

struct power_energy {
    double joules;  /* of the step's packages, since the first request */
    bool node_wide; /* the packages include CPUs outside the step */
};

struct power_reply {
    struct errmsg refusal; /* empty on success */
    struct power_status status;
    struct power_energy energy;
};

/* Returns a descriptor that exec closes, or -1. */
int power_connect(const char *name, struct errmsg *err);

/* Each returns 0, or -1 with the service's error or a connection error. */
int power_join(int fd, const int *cpus, int count, struct errmsg *err);
int power_ask(int fd, enum power_verb verb, struct power_reply *reply, struct errmsg *err);
/* Never blocks. */
int power_limit(int fd, struct frequency_plan limit, struct errmsg *err);

#endif
