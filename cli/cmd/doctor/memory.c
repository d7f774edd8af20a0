/* Checks that two jobs with a partition's default memory fit on each of its nodes. */
#include <string.h>
#include <strings.h>

#include "cli/cmd/doctor/doctor.h"
#include "cli/lib/hostlist.h"
#include "common/io/json/names.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "model/sched/policy.h"

/* The least of some nodes; all zero for none. */
struct node_memory {
    long per_cpu_mb;
    long lane_mb;
};

/* A node, a NodeSet, or ALL. */
struct node_entry {
    struct named named;
    struct node_memory memory;
};

struct node_table {
    struct names nodes, features;
    struct node_memory at_hand; /* what add_node() records, or what include_node() has found */
};

static long number_or(const char *text, long fallback)
{
    parse_long(text, 1, INT_MAX, &fallback, NULL);
    return fallback;
}

static void include(struct node_memory *least, struct node_memory other)
{
    if (least->per_cpu_mb == 0)
        *least = other;
    else if (other.per_cpu_mb > 0)
        *least = (struct node_memory){MIN(least->per_cpu_mb, other.per_cpu_mb),
                                      MIN(least->lane_mb, other.lane_mb)};
}

static int add_entry(struct names *names, const char *name, struct node_memory memory,
                     struct errmsg *err)
{
    struct node_entry *entry = names_get(names, name, sizeof *entry);
    if (!entry)
        return error_set(err, "out of memory");
    include(&entry->memory, memory);
    return 0;
}

static int add_node(const char *name, void *context, struct errmsg *err)
{
    struct node_table *table = context;
    return add_entry(&table->nodes, name, table->at_hand, err);
}

static int include_node(const char *name, void *context, struct errmsg *err)
{
    struct node_table *table = context;
    const struct node_entry *entry =
        names_get(&table->nodes, strcasecmp(name, "ALL") == 0 ? "ALL" : name, sizeof *entry);
    if (!entry)
        return error_set(err, "out of memory");
    include(&table->at_hand, entry->memory);
    return 0;
}

static void add_node_line(struct node_table *table, const struct conf *conf, size_t index,
                          const char *names)
{
    static const char *const factors[] = {"Boards", "SocketsPerBoard", "Sockets", "CoresPerSocket",
                                          "ThreadsPerCore"};
    long cpus = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(factors) && cpus <= INT_MAX; i++)
        cpus *= number_or(conf_inherited(conf, index, "NodeName", factors[i]).text, 1);
    cpus = number_or(conf_inherited(conf, index, "NodeName", "CPUs").text, cpus);
    long memory_mb = number_or(conf_inherited(conf, index, "NodeName", "RealMemory").text, 1) -
                     number_or(conf_inherited(conf, index, "NodeName", "MemSpecLimit").text, 0);
    table->at_hand = (struct node_memory){MAX(memory_mb / cpus, 1), memory_mb / 2};
    hostlist_visit(names, add_node, table, NULL);
    add_node("ALL", table, NULL);

    struct conf_text features = conf_inherited(conf, index, "NodeName", "Features");
    if (!features.text[0])
        features = conf_inherited(conf, index, "NodeName", "Feature");
    for (char *rest = features.text, *feature; (feature = strsep(&rest, ","));)
        if (*feature)
            add_entry(&table->features, feature, table->at_hand, NULL);
}

static struct node_memory least_of(struct node_table *table, const char *list)
{
    table->at_hand = (struct node_memory){0};
    hostlist_visit(list, include_node, table, NULL);
    return table->at_hand;
}

static void read_nodes(struct node_table *table, const struct conf *conf)
{
    struct conf_text name;
    for (size_t i = 0; i < conf->lines.count; i++)
        if (conf_defines(conf, i, "NodeName", &name))
            add_node_line(table, conf, i, name.text);
    for (size_t i = 0; i < conf->lines.count; i++) {
        const char *line = conf->lines.items[i];
        if (!conf_defines(conf, i, "NodeSet", &name))
            continue;
        const struct node_entry *feature =
            names_get(&table->features, conf_line_value(line, "Feature").text, sizeof *feature);
        add_entry(&table->nodes, name.text, least_of(table, conf_line_value(line, "Nodes").text),
                  NULL);
        if (feature)
            add_entry(&table->nodes, name.text, feature->memory, NULL);
    }
}

static void check_partition(struct doctor *doctor, size_t index, const char *name,
                            struct node_memory least)
{
    const struct conf *conf = &doctor->slurm;
    long per_cpu_mb =
        number_or(conf_inherited(conf, index, "PartitionName", "DefMemPerCPU").text, 0);
    long per_node_mb =
        number_or(conf_inherited(conf, index, "PartitionName", "DefMemPerNode").text, 0);
    if (!per_cpu_mb && !per_node_mb) {
        per_cpu_mb = number_or(conf_value(conf, "DefMemPerCPU").text, 0);
        per_node_mb = number_or(conf_value(conf, "DefMemPerNode").text, 0);
    }
    if (least.per_cpu_mb == 0 ||
        (per_cpu_mb ? per_cpu_mb <= least.per_cpu_mb : per_node_mb && per_node_mb <= least.lane_mb))
        return;
    finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                            "in partition %s, a job without --mem takes %s, so two cannot pair",
                            name,
                            per_cpu_mb || per_node_mb ? "over half of the smallest node's memory"
                                                      : "all of a node's memory"),
                "slurm.conf: PartitionName=%s ... DefMemPerCPU=%ld", name, least.per_cpu_mb);
}

void check_memory_defaults(struct doctor *doctor)
{
    doctor->subject = "memory";
    const struct conf *conf = &doctor->slurm;
    struct conf_text parameters = conf_value(conf, "SelectTypeParameters");
    /* CR_Core_Memory is the default. */
    if (parameters.text[0] && !strcasestr(parameters.text, "_Memory")) {
        finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING,
                                "Slurm does not track memory, so partners can exhaust it"),
                    "slurm.conf: SelectTypeParameters=CR_Core_Memory");
        return;
    }
    struct policy policy;
    policy_parse(conf_value(conf, "SchedulerParameters").text, &policy, NULL);
    struct node_table table = {0};
    read_nodes(&table, conf);
    size_t findings = doctor->findings.count;
    struct conf_text name;
    for (size_t i = 0; i < conf->lines.count; i++)
        if (conf_defines(conf, i, "PartitionName", &name) &&
            name_list_has(&policy.partitions, name.text))
            check_partition(
                doctor, i, name.text,
                least_of(&table, conf_inherited(conf, i, "PartitionName", "Nodes").text));
    if (doctor->findings.count == findings)
        doctor_pass(doctor, "two jobs with the default memory fit on a node");
    names_clear(&table.nodes);
    names_clear(&table.features);
}
