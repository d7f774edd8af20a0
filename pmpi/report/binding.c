#include "pmpi/report/binding.h"

#include <dirent.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/cpu_limit.h"
#include "common/util/parse.h"

/* The most that Linux can be configured for. */
#define NODE_LIMIT 1024

#define WORD_BITS (CHAR_BIT * sizeof(unsigned long))

static const char *policy;
static unsigned long nodes[NODE_LIMIT / WORD_BITS];

void binding_observe(void)
{
    /* Indexed by the kernel's MPOL_* values, of which older headers lack the last. */
    static const char *const names[] = {"default",    "preferred", "bind",
                                        "interleave", "local",     "preferred-many"};
    int mode;
    if (syscall(SYS_get_mempolicy, &mode, nodes, NODE_LIMIT + 1, NULL, 0) < 0)
        return;
    size_t index = (size_t)(mode & ~MPOL_MODE_FLAGS);
    policy = index < ARRAY_LENGTH(names) ? names[index] : NULL;
}

static void add_cpus_of(pid_t thread, unsigned long cpus[MAX_CPUS / WORD_BITS])
{
    unsigned long allowed[MAX_CPUS / WORD_BITS];
    if (sched_getaffinity(thread, sizeof allowed, (cpu_set_t *)allowed) == 0)
        for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++)
            cpus[i] |= allowed[i];
}

static void report_bits(struct json_writer *rank, const char *key, const unsigned long *bits,
                        size_t limit)
{
    json_begin_array(rank, key);
    for (size_t i = 0; i < limit; i++)
        if (bits[i / WORD_BITS] >> i % WORD_BITS & 1)
            json_write_integer(rank, NULL, (int64_t)i);
    json_end_array(rank);
}

void binding_report(struct json_writer *rank)
{
    unsigned long cpus[MAX_CPUS / WORD_BITS] = {0};
    add_cpus_of(getpid(), cpus);
    DIR *threads = opendir("/proc/self/task");
    if (threads) {
        long thread;
        for (const struct dirent *entry; (entry = readdir(threads));)
            if (parse_long(entry->d_name, 1, INT_MAX, &thread, NULL) == 0)
                add_cpus_of((pid_t)thread, cpus);
        closedir(threads);
    }
    report_bits(rank, "cpus", cpus, MAX_CPUS);
    if (policy) {
        json_write_string(rank, "memory_policy", policy);
        report_bits(rank, "memory_nodes", nodes, NODE_LIMIT);
    }
}
