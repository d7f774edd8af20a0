#include "cli/cmd/replay/site.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/lib/sacct.h"
#include "common/io/json/names.h"
#include "common/io/table.h"

struct partition {
    struct named named;
    double cpu_s;
    long nodes;
    long commonest_nodes, commonest_cpus;
};

static int add_nodes(char *const fields[], void *partitions, struct errmsg *err)
{
    struct partition *partition = names_get(partitions, fields[0], sizeof *partition);
    if (!partition)
        return error_set(err, "out of memory");
    long nodes = strtol(fields[1], NULL, 10);
    partition->nodes += nodes;
    if (nodes > partition->commonest_nodes) {
        partition->commonest_nodes = nodes;
        partition->commonest_cpus = strtol(fields[2], NULL, 10);
    }
    return 0;
}

static int add_work(char *const fields[], void *partitions, struct errmsg *err)
{
    struct partition *partition = names_get(partitions, fields[0], sizeof *partition);
    if (!partition)
        return error_set(err, "out of memory");
    /* Slurm rounds a short job down to no time at all. */
    partition->cpu_s += (strtod(fields[1], NULL) + 1) * strtod(fields[2], NULL);
    return 0;
}

static int choose_partition(struct site_history *history, const struct names *partitions,
                            const char *wanted, long days, struct errmsg *err)
{
    const struct partition *best = NULL;
    double all_s = 0;
    for (size_t i = 0; i < partitions->all.count; i++) {
        const struct partition *partition = partitions->all.items[i];
        all_s += partition->cpu_s;
        if (partition->nodes > 0 && partition->commonest_cpus > 0 &&
            (wanted ? strcmp(partition->named.name, wanted) == 0
                    : !best || partition->cpu_s > best->cpu_s))
            best = partition;
    }
    if (!best)
        return error_set(err, "sinfo shows no nodes in %s%.64s",
                         wanted ? "the partition " : "any partition", wanted ? wanted : "");
    if (best->cpu_s == 0)
        return error_set(err, "sacct shows no job that ran in the last %ld days%s; see --days",
                         days, wanted ? " in that partition" : "");
    snprintf(history->partition, sizeof history->partition, "%s", best->named.name);
    history->nodes = best->nodes;
    history->cpus_per_node = best->commonest_cpus;
    history->work_share = best->cpu_s / all_s;
    return 0;
}

#define TRACE_FIELDS "Submit,ElapsedRaw,AllocCPUS,NNodes,TimelimitRaw,UID,JobName"
#define NUMBER_FIELDS 6

/* A limit such as UNLIMITED is left empty. */
static int write_job(char *const fields[], void *out, struct errmsg *err)
{
    (void)err;
    for (int i = 0; i < NUMBER_FIELDS; i++)
        fprintf(out, "%s,", fields[i][strspn(fields[i], "0123456789")] ? "" : fields[i]);
    table_write_cell(out, fields[NUMBER_FIELDS]);
    fputc('\n', out);
    return 0;
}

static int write_trace(struct site_history *history, struct sacct_query *query, struct errmsg *err)
{
    int fd = memfd_create("trace", MFD_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(dup(fd), "w");
    if (!out)
        return error_set(err, "cannot keep the jobs in memory: %s", strerror(errno));
    snprintf(history->path, sizeof history->path, "/proc/self/fd/%d", fd);
    query->partitions = history->partition;
    fputs(TRACE_FIELDS "\n", out);
    int status = sacct_read(query, TRACE_FIELDS, write_job, out, err);
    if (fclose(out) != 0 && status == 0)
        status = error_set(err, "cannot keep the jobs in memory: %s", strerror(errno));
    return status;
}

int site_history_read(struct site_history *history, const char *partition, long days,
                      struct errmsg *err)
{
    char start[32];
    snprintf(start, sizeof start, "now-%lddays", days);
    struct sacct_query query = {.start = start};
    struct names partitions = {0};
    bool done =
        rows_read_format((const char *[]){"sinfo", "--all", "--exact", NULL},
                         "PartitionName,Nodes,CPUs", add_nodes, &partitions, err) == 0 &&
        sacct_read(&query, "Partition,ElapsedRaw,AllocCPUS", add_work, &partitions, err) == 0;
    if (!done)
        error_prepend(err, "without --trace, the jobs and nodes come from Slurm");
    done = done && choose_partition(history, &partitions, partition, days, err) == 0 &&
           write_trace(history, &query, err) == 0;
    names_clear(&partitions);
    return done ? 0 : -1;
}
