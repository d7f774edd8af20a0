#include "model/submit/site_table.h"

#include <limits.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/parse.h"
#include "model/affinity/lanes.h"
#include "model/profile/profile.h"

#define MAX_WORDS 12

struct listed_partition {
    struct partition partition;
    bool is_default;
    long max_cpus_per_node;
};

struct listed_nodes {
    const char *partitions, *features, *classes; /* lists with commas */
    long sockets;
    struct node_kind kind;
};

struct listed_class {
    uint64_t application;
    enum job_class class;
};

struct site_table {
    char *text; /* the names point into it */
    struct policy policy;
    VECTOR(struct listed_partition) partitions;
    VECTOR(struct listed_nodes) nodes;
    VECTOR(struct listed_class) classes;
};

/* Parsing */

static int parse_numbers(char *const words[], long *const numbers[], struct errmsg *err)
{
    for (int i = 0; numbers[i]; i++)
        if (parse_long(words[i], 0, INT_MAX, numbers[i], err) < 0)
            return -1;
    return 0;
}

static int parse_partition(struct site_table *table, char *const words[], struct errmsg *err)
{
    const char *flags = words[1];
    struct listed_partition listed = {
        .partition = {.name = words[0],
                      .gives_whole_nodes = comma_list_has(flags, "exclusive"),
                      .gives_whole_sockets = comma_list_has(flags, "sockets"),
                      .allocates_memory = comma_list_has(flags, "memory"),
                      .has_default_memory = comma_list_has(flags, "default_memory")},
        .is_default = comma_list_has(flags, "default")};
    struct partition *partition = &listed.partition;
    long *const numbers[] = {&partition->max_nodes,
                             &listed.max_cpus_per_node,
                             &partition->default_memory_per_cpu_mb,
                             &partition->max_memory_per_cpu_mb,
                             &partition->cpus_per_gpu,
                             NULL};
    if (parse_numbers(words + 2, numbers, err) < 0)
        return -1;
    return vector_push(&table->partitions, listed) ? 0 : error_set(err, "out of memory");
}

static int parse_nodes(struct site_table *table, char *const words[], struct errmsg *err)
{
    struct listed_nodes listed = {
        .partitions = words[6], .features = words[7], .classes = words[8]};
    struct node_kind *kind = &listed.kind;
    long *const numbers[] = {&kind->count,     &listed.sockets, &kind->cores, &kind->threads,
                             &kind->memory_mb, &kind->gpus,     NULL};
    if (parse_numbers(words, numbers, err) < 0)
        return -1;
    if (!listed.sockets || !kind->threads || kind->cores * kind->threads > UINT16_MAX)
        return error_set(err, "a node has at least one socket and thread, and at most %d CPUs",
                         UINT16_MAX);
    kind->lane_cores = kind->cores < LANE_COUNT ? 0 : lane_width((int)kind->cores, 0);
    return vector_push(&table->nodes, listed) ? 0 : error_set(err, "out of memory");
}

static int parse_class(struct site_table *table, char *const words[], struct errmsg *err)
{
    char *end;
    int class;
    uint64_t application = strtoull(words[0], &end, 16);
    if (*end)
        return error_set(err, "'%.32s' is not a hexadecimal number", words[0]);
    if (parse_choice(words[1], job_class_names, &class, err) < 0)
        return -1;
    struct listed_class listed = {application, (enum job_class) class};
    return vector_push(&table->classes, listed) ? 0 : error_set(err, "out of memory");
}

static int parse_policy(struct site_table *table, char *const words[], struct errmsg *err)
{
    (void)err;
    /* As in the controller, the valid keys apply. `weft site-table` has named the others. */
    policy_parse(words[0], &table->policy, NULL);
    return 0;
}

/* Unknown kinds of line, and further words, are left for later releases. */
static int parse_line(struct site_table *table, char *line, struct errmsg *err)
{
    static const struct {
        const char *name;
        int words;
        int (*parse)(struct site_table *table, char *const words[], struct errmsg *err);
    } kinds[] = {{"policy", 1, parse_policy},
                 {"partition", 7, parse_partition},
                 {"nodes", 9, parse_nodes},
                 {"class", 2, parse_class}};
    char *words[MAX_WORDS], *rest;
    int count = 0;
    const char *name = strtok_r(line, " \t\r", &rest);
    while (name && count < MAX_WORDS && (words[count] = strtok_r(NULL, " \t\r", &rest)))
        count++;
    for (size_t i = 0; name && i < ARRAY_LENGTH(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return count >= kinds[i].words
                       ? kinds[i].parse(table, words, err)
                       : error_set(err, "'%s' requires %d values", name, kinds[i].words);
    return 0;
}

static int parse_lines(struct site_table *table, struct errmsg *err)
{
    char *rest = table->text;
    const char *header = strsep(&rest, "\n");
    if (strcspn(header, "\r") != strlen(SITE_TABLE_HEADER) ||
        strncmp(header, SITE_TABLE_HEADER, strlen(SITE_TABLE_HEADER)) != 0)
        return error_set(err, "its first line is not '" SITE_TABLE_HEADER "'");
    for (int number = 2; rest; number++)
        if (parse_line(table, strsep(&rest, "\n"), err) < 0)
            return error_wrap(err, "line %d", number);
    return table->nodes.count ? 0 : error_set(err, "it lists no nodes");
}

struct site_table *site_table_parse(const char *text, struct errmsg *err)
{
    struct site_table *table = calloc(1, sizeof *table);
    if (!table || !(table->text = strdup(text))) {
        error_format(err, "out of memory");
    } else {
        policy_parse(NULL, &table->policy, NULL);
        if (parse_lines(table, err) == 0)
            return table;
    }
    site_table_destroy(table);
    return NULL;
}

void site_table_destroy(struct site_table *table)
{
    if (!table)
        return;
    free(table->text);
    free(table->partitions.items);
    free(table->nodes.items);
    free(table->classes.items);
    free(table);
}

/* Looking up */

const struct policy *site_table_policy(const struct site_table *table)
{
    return &table->policy;
}

uint64_t site_table_application(uint32_t uid, const char *name)
{
    struct profile_key key = profile_key_make(uid, name, PROFILE_ANY_SIZE);
    return profile_key_id(&key);
}

enum job_class site_table_class(const struct site_table *table, uint64_t application)
{
    for (size_t i = 0; i < table->classes.count; i++)
        if (table->classes.items[i].application == application)
            return table->classes.items[i].class;
    return CLASS_UNKNOWN;
}

/* `name` is the first of a list, or NULL for the default partition. */
static const struct listed_partition *find_partition(const struct site_table *table,
                                                     const char *name)
{
    size_t length = name ? strcspn(name, ",") : 0;
    for (size_t i = 0; i < table->partitions.count; i++) {
        const struct listed_partition *listed = &table->partitions.items[i];
        const char *own = listed->partition.name;
        if (name ? strlen(own) == length && strncmp(own, name, length) == 0 : listed->is_default)
            return listed;
    }
    return NULL;
}

static bool allows(const struct site_view *view, int index, const struct listed_nodes *nodes)
{
    bool in_partition = false;
    for (int i = 0; i < view->site.partition_count; i++)
        in_partition |= (index == i || index == ALL_PARTITIONS) &&
                        comma_list_has(nodes->partitions, view->partitions[i].name);
    return in_partition && nodes->kind.gpus >= view->gpus &&
           features_match(nodes->features, view->features);
}

static struct inventory take_inventory(const struct site *site, int index,
                                       const struct job_state *state)
{
    const struct site_view *view = site->context;
    const struct partition *first = &view->partitions[MAX(index, 0)];
    bool single = index != ALL_PARTITIONS || site->partition_count == 1;
    long most_cpus = single ? find_partition(view->table, first->name)->max_cpus_per_node : 0;
    struct inventory inventory = {0};
    for (size_t i = 0; i < view->table->nodes.count; i++) {
        const struct listed_nodes *nodes = &view->table->nodes.items[i];
        struct node_kind kind = nodes->kind;
        kind.gpus = view->gpus ? kind.gpus : 0;
        kind.memory_mb = first->allocates_memory ? kind.memory_mb : 0;
        if (!allows(view, index, nodes))
            continue;
        if (!state->spread && most_cpus && most_cpus < kind.cores * kind.threads)
            inventory.has_capped_nodes = true;
        else
            inventory_add(&inventory, kind, (int)nodes->sockets);
    }
    return inventory;
}

static const char *named_qos(const struct site *site, int index, const struct job_state *state)
{
    (void)index, (void)state;
    return ((const struct site_view *)site->context)->qos;
}

int site_view_open(struct site_view *view, const char *names, struct errmsg *err)
{
    view->site = (struct site){.partitions = view->partitions,
                               .stock_cons_tres = true,
                               .inventory = take_inventory,
                               .qos = named_qos,
                               .context = view};
    const char *name = names && *names ? names : NULL;
    do {
        const struct listed_partition *listed = find_partition(view->table, name);
        if (!listed)
            return error_set(err, "the site table has no such partition");
        if (view->site.partition_count == SITE_VIEW_MAX_PARTITIONS)
            return error_set(err, "the job names over %d partitions", SITE_VIEW_MAX_PARTITIONS);
        view->partitions[view->site.partition_count++] = listed->partition;
        name = name ? strchr(name, ',') : NULL;
    } while (name && *++name);
    return 0;
}

bool site_view_counts_class(const struct site_view *view, enum job_class class)
{
    for (size_t i = 0; i < view->table->nodes.count; i++) {
        const struct listed_nodes *nodes = &view->table->nodes.items[i];
        if (allows(view, ALL_PARTITIONS, nodes) &&
            !comma_list_has(nodes->classes, job_class_names[class]))
            return false;
    }
    return true;
}
