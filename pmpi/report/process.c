#include "pmpi/report/process.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "common/job/request.h"
#include "common/util/array.h"
#include "common/util/thread.h"
#include "pmpi/core/counters.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/openmp_runtime.h"
#include "pmpi/core/world.h"

#define FILE_BYTES 4096
#define COMMAND_WORDS 64

struct reading {
    double cpu_s, preempted_s, read_bytes, written_bytes, peak_bytes;
};

static struct reading first, last;
static atomic_bool stopped;
static char schedstat_path[64];

static struct {
    double cpus, requested_bytes, memory_bytes, threads_per_core;
    bool on_lanes, spread;
} node;

/* Returns the length, which is 0 on failure. A longer file is cut off. */
static size_t read_file(const char *path, char text[FILE_BYTES])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, FILE_BYTES - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

static double number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? (double)strtoull(found + strlen(label), NULL, 10) : NAN;
}

/* getrusage() would give the peak of the launcher that this process was forked from. */
static struct reading read_now(void)
{
    char text[FILE_BYTES];
    struct reading now = {.cpu_s = seconds_of(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID))};
    read_file(schedstat_path, text);
    now.preempted_s = number_after(text, " ") / 1e9;
    read_file("/proc/self/io", text);
    now.read_bytes = number_after(text, "\nread_bytes:");
    now.written_bytes = number_after(text, "\nwrite_bytes:");
    read_file("/proc/self/status", text);
    double huge_kib = number_after(text, "\nHugetlbPages:");
    now.peak_bytes = 1024 * (number_after(text, "\nVmHWM:") + (huge_kib > 0 ? huge_kib : 0));
    return now;
}

static struct reading read_increase(void)
{
    struct reading now = stopped ? last : read_now();
    now.cpu_s -= first.cpu_s;
    now.preempted_s -= first.preempted_s;
    now.read_bytes -= first.read_bytes;
    now.written_bytes -= first.written_bytes;
    return now;
}

/* The file lists a core's threads as "0,64" or as "0-3". */
static double count_threads_per_core(void)
{
    char text[FILE_BYTES];
    read_file("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list", text);
    double threads = strchr(text, '-') ? number_after(text, "-") + 1 : 1;
    for (const char *at = text; *at; at++)
        threads += *at == ',';
    return threads;
}

/* A job that names no amount, or 0, has all of the node's memory. */
void process_read_allocation(void)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    long cpus = variable_number("SLURM_CPUS_ON_NODE", INT_MAX);
    long node_mb = variable_number("SLURM_MEM_PER_NODE", LONG_MAX);
    long cpu_mb = variable_number("SLURM_MEM_PER_CPU", LONG_MAX);
    const char *spread = getenv(job_option_table[OPTION_SPREAD].variable);
    node.memory_bytes = (double)system.totalram * system.mem_unit;
    node.threads_per_core = count_threads_per_core();
    node.cpus = cpus > 0 ? (double)cpus : NAN;
    node.requested_bytes = node_mb > 0  ? (double)node_mb * MEBIBYTE
                           : cpu_mb > 0 ? (double)cpu_mb * node.cpus * MEBIBYTE
                           : cpus > 0 && !variable_is_set("SLURM_MEM_PER_GPU") ? node.memory_bytes
                                                                               : NAN;
    node.on_lanes = variable_is_set(WRITTEN_VARIABLE);
    if (spread)
        parse_bool(spread, &node.spread, NULL);
}

void process_start(void)
{
    snprintf(schedstat_path, sizeof schedstat_path, "/proc/self/task/%d/schedstat",
             (int)thread_id());
    first = read_now();
}

void process_stop(void)
{
    last = read_now();
    stopped = true;
}

struct rank_usage process_usage(void)
{
    struct reading used = read_increase();
    bool counts = counter_works(COUNTER_CPU_NS);
    return (struct rank_usage){
        .cpu_s = used.cpu_s,
        .compute_cpu_s = counts ? (double)counter_in_compute(COUNTER_CPU_NS) / 1e9 : NAN,
        .mpi_cpu_s = counts ? (double)counter_in_mpi(COUNTER_CPU_NS) / 1e9 : NAN,
        .preempted_s = used.preempted_s,
        .file_bytes = used.read_bytes + used.written_bytes,
        .peak_bytes = used.peak_bytes,
    };
}

struct node_share process_node_share(void)
{
    return (struct node_share){MAX(world.local_size, 1), node.cpus, node.requested_bytes,
                               node.on_lanes};
}

void process_describe_node(struct run_facts *facts)
{
    facts->threads_per_core = node.threads_per_core;
    facts->node_memory_bytes = node.memory_bytes;
    facts->spread = node.spread;
}

void process_report_job(struct json_writer *job)
{
    char text[FILE_BYTES];
    size_t length = read_file("/proc/self/cmdline", text), words = 0;
    json_begin_array(job, "command");
    for (const char *word = text; word < text + length && words++ < COMMAND_WORDS;
         word += strlen(word) + 1)
        json_write_string(job, NULL, word);
    json_end_array(job);
    json_write_string(job, "directory", getcwd(text, sizeof text));
    json_write_string(job, "user", getenv(getenv("SLURM_JOB_USER") ? "SLURM_JOB_USER" : "USER"));
    json_write_string(job, "layout", node.spread ? "spread" : node.on_lanes ? "stripe" : "compact");
    json_write_number(job, "threads_per_core", node.threads_per_core);
    json_write_integer(job, "node_memory_bytes", (int64_t)node.memory_bytes);
}

static void report_bytes(struct json_writer *rank, const char *key, double bytes)
{
    if (isfinite(bytes))
        json_write_integer(rank, key, (int64_t)bytes);
}

void process_report_rank(struct json_writer *rank)
{
    struct reading used = read_increase();
    json_begin_object(rank, "process");
    json_write_number(rank, "cpu_s", used.cpu_s);
    json_write_number(rank, "preempted_s", used.preempted_s);
    report_bytes(rank, "peak_bytes", used.peak_bytes);
    report_bytes(rank, "read_bytes", used.read_bytes);
    report_bytes(rank, "written_bytes", used.written_bytes);
    json_write_bool(rank, "openmp", runtime_has_run_a_region());
    json_write_number(rank, "node_cpus", node.cpus);
    report_bytes(rank, "node_requested_bytes", node.requested_bytes);
    json_end_object(rank);
}
