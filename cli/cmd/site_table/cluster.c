#include "cli/cmd/site_table/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "cli/lib/output.h"
#include "cli/lib/scontrol.h"
#include "common/io/json/names.h"
#include "common/util/array.h"
#include "model/submit/site_table.h"
#include "model/submit/tres.h"
#include "node/proc/child.h"

#define LIST_BYTES 4096

struct value {
    char text[LIST_BYTES];
};

/* The value in a line of `scontrol --oneliner`, or "-" if it has none. */
static struct value value_of(const char *line, const char *key)
{
    struct value value = {"-"};
    size_t length = strlen(key);
    for (const char *at = line; (at = strstr(at, key)); at++) {
        if ((at != line && at[-1] != ' ') || at[length] != '=')
            continue;
        at += length + 1;
        if (*at > ' ' && strncmp(at, "(null)", strlen("(null)")) != 0)
            snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(at, " "), at);
        break;
    }
    return value;
}

/* 0 for UNLIMITED too. */
static long number_of(const char *line, const char *key)
{
    return strtol(value_of(line, key).text, NULL, 10);
}

static long number_after(const char *text, const char *start)
{
    const char *found = strstr(text, start);
    return found ? strtol(found + strlen(start), NULL, 10) : 0;
}

static struct value setting_of(const char *config, const char *key)
{
    struct value value = {""};
    scontrol_find(config, key, value.text, sizeof value.text);
    return value;
}

static long own_or_inherited(const char *line, const char *config, const char *key,
                             const char *rival)
{
    if (number_of(line, key) || number_of(line, rival))
        return number_of(line, key);
    return strtol(setting_of(config, key).text, NULL, 10);
}

static void print_partition(FILE *out, const char *line, const char *config)
{
    struct value unit = value_of(line, "SelectTypeParameters");
    struct value parameters = setting_of(config, "SelectTypeParameters");
    long default_mb = own_or_inherited(line, config, "DefMemPerCPU", "DefMemPerNode");
    long cpus_per_gpu = number_after(value_of(line, "JobDefaults").text, "DefCpuPerGPU=");
    bool exclusive = strcmp(value_of(line, "OverSubscribe").text, "EXCLUSIVE") == 0 ||
                     strcmp(value_of(line, "Exclusive").text, "NODE") == 0;
    fprintf(out, "partition %s -%s%s%s%s%s %ld %ld %ld %ld %ld\n",
            value_of(line, "PartitionName").text,
            strcmp(value_of(line, "Default").text, "YES") == 0 ? ",default" : "",
            exclusive ? ",exclusive" : "",
            strcasestr(strcasestr(unit.text, "CR_") ? unit.text : parameters.text, "CR_SOCKET")
                ? ",sockets"
                : "",
            strcasestr(parameters.text, "MEMORY") ? ",memory" : "",
            default_mb || own_or_inherited(line, config, "DefMemPerNode", "DefMemPerCPU")
                ? ",default_memory"
                : "",
            number_of(line, "MaxNodes"), number_of(line, "MaxCPUsPerNode"), default_mb,
            own_or_inherited(line, config, "MaxMemPerCPU", "MaxMemPerNode"),
            cpus_per_gpu ? cpus_per_gpu
                         : number_after(setting_of(config, "JobDefaults").text, "DefCpuPerGPU="));
}

struct node_group {
    struct named named; /* its line, after the count */
    long count;
};

/* Slurm adds the sockets to a resource, as in "gpu:4(S:0,1)". */
static struct value resources_of(const char *line)
{
    struct value value = value_of(line, "Gres");
    for (char *open, *close; (open = strchr(value.text, '(')) && (close = strchr(open, ')'));)
        memmove(open, close + 1, strlen(close + 1) + 1);
    return value;
}

static bool count_node(struct names *groups, const char *line)
{
    struct value resources = resources_of(line);
    char classes[64] = "-", description[2 * LIST_BYTES + 256];
    for (int class = CLASS_UNKNOWN + 1; job_class_names[class]; class ++) {
        char name[32];
        snprintf(name, sizeof name, CLASS_RESOURCE_PREFIX "%s", job_class_names[class]);
        if (strstr(resources.text, name))
            snprintf(classes + strlen(classes), sizeof classes - strlen(classes), ",%s",
                     job_class_names[class]);
    }
    long sockets = MAX(number_of(line, "Sockets"), 1);
    long threads =
        MAX(number_of(line, "CPUTot") / sockets / MAX(number_of(line, "CoresPerSocket"), 1), 1);
    snprintf(description, sizeof description, "%ld %ld %ld %ld %ld %s %s %s", sockets,
             number_of(line, "CPUEfctv") / threads, threads,
             MAX(number_of(line, "RealMemory") - number_of(line, "MemSpecLimit"), 1),
             tres_gpu_count(resources.text), value_of(line, "Partitions").text,
             value_of(line, "AvailableFeatures").text, classes);
    struct node_group *group = names_get(groups, description, sizeof *group);
    return group && ++group->count;
}

static int print_nodes(FILE *out, char *lines, long *count, struct errmsg *err)
{
    struct names groups = {0};
    bool counted = true;
    for (const char *line; counted && (line = strsep(&lines, "\n"));)
        if (strncmp(line, "NodeName=", strlen("NodeName=")) == 0 && ++*count)
            counted = count_node(&groups, line);
    for (size_t i = 0; i < groups.all.count; i++) {
        const struct node_group *group = groups.all.items[i];
        fprintf(out, "nodes %ld %s\n", group->count, group->named.name);
    }
    names_clear(&groups);
    return counted ? 0 : error_set(err, "out of memory");
}

static void print_policy(FILE *out, const char *config)
{
    struct value parameters = setting_of(config, "SchedulerParameters");
    struct policy policy;
    struct errmsg err;
    if (policy_parse(parameters.text, &policy, &err) < 0)
        output_note("invalid SchedulerParameters: %s; the other keys apply", err.text);
    fputs("policy -", out);
    for (char *rest = parameters.text, *word; (word = strsep(&rest, ", "));)
        if (strncasecmp(word, "weft_", strlen("weft_")) == 0)
            fprintf(out, ",%s", word);
    fputc('\n', out);
}

static char *show(const char *what, struct errmsg *err)
{
    return child_output((const char *[]){"scontrol", "--all", "--oneliner", "show", what, NULL},
                        err);
}

int cluster_print(FILE *out, struct cluster_counts *counts, struct errmsg *err)
{
    char *config = scontrol_show_config(err);
    char *partitions = config ? show("partition", err) : NULL;
    char *nodes = partitions ? show("node", err) : NULL;
    int status = -1;
    if (nodes) {
        counts->has_accounting =
            strstr(setting_of(config, "AccountingStorageType").text, "slurmdbd");
        print_policy(out, config);
        for (char *rest = partitions, *line; (line = strsep(&rest, "\n"));)
            if (strncmp(line, "PartitionName=", strlen("PartitionName=")) == 0 &&
                ++counts->partitions)
                print_partition(out, line, config);
        status = print_nodes(out, nodes, &counts->nodes, err);
    }
    free(config);
    free(partitions);
    free(nodes);
    return status;
}
