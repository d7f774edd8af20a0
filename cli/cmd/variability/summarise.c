/* The study as JSON. It is printed piece by piece, since json-c would need a hundred bytes for
 * each of millions of numbers. */
#include "cli/cmd/variability/study.h"
#include "cli/lib/json.h"

/* Prints the value on one line, and releases it. */
static void print_member(const char *key, json_object *value)
{
    printf("  \"%s\": ", key);
    output_json_piece(value);
    puts(",");
}

static json_object *list_missing(const struct study *study)
{
    const struct variability *result = &study->result;
    json_object *missing = json_object_new_object();
    json_put_count(missing, "timings", result->missing);
    json_put_count(missing, "iterations", result->absent_iterations.count);
    json_put_count(missing, "ranks", result->absent_ranks.count);
    json_put_count(missing, "blank_cells", study->blank_cells);
    return missing;
}

static json_object *describe_node(const struct study *study, size_t index)
{
    const struct study_node *node = study->nodes.all.items[index];
    json_object *entry = json_object_new_object();
    json_put_text(entry, "host", node->named.name);
    json_put_count(entry, "ranks", node->ranks);
    json_put_count(entry, "slow_ranks", node->slow_ranks);
    json_put_number(entry, "ratio", study_node_ratio(study, node));
    return entry;
}

static json_object *describe_core(const struct study *study, size_t index)
{
    const struct rank_timing *rank = study->slow_cores.items[index];
    const struct rank_location *location = &study->locations.items[rank->rank];
    json_object *entry = json_object_new_object();
    json_put_count(entry, "rank", rank->rank);
    json_put_text(entry, "host", location->node ? location->node->named.name : NULL);
    json_object_object_add(entry, "cpu",
                           location->cpu == NO_CPU ? NULL : json_object_new_int(location->cpu));
    json_put_number(entry, "ratio", study_rank_ratio(study, rank));
    json_put_number(entry, "cpu_share", location->cpu_share);
    return entry;
}

static void print_list(const struct study *study, const char *key, size_t count,
                       json_object *describe(const struct study *study, size_t index))
{
    printf("  \"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ",\n    " : "\n    ", stdout);
        output_json_piece(describe(study, i));
    }
    puts("],");
}

static void print_direction(const struct study *study, enum direction direction, const char *name,
                            const char *numbers_key)
{
    const struct variability *result = &study->result;
    size_t count = study_sample_count(study, direction);
    printf("  \"%s_reading\": \"%s\",\n  \"%s\": [", name,
           reading_in_words(study_readings(study, direction).commonest, direction), numbers_key);
    for (size_t i = 0; i < count; i++)
        printf(i > 0 ? ", %u" : "%u",
               direction == TEMPORAL ? result->ranks[i].rank : result->iterations[i].iteration);
    printf("],\n  \"%s\": [", name);
    for (size_t i = 0; i < count; i++)
        printf(i > 0 ? ", %.10g" : "%.10g", study_rv(study, direction, i));
    putchar(']');
}

void study_print_json(const void *data)
{
    const struct study *study = data;
    const struct variability *result = &study->result;
    puts("{");
    print_member("timings", json_object_new_int64((int64_t)study->timings.count));
    print_member("missing", list_missing(study));
    print_member("typical_s", output_json_number(result->typical_s));
    print_member("cost", output_json_number(result->cost));
    print_member("lasting_cost", output_json_number(result->lasting_cost));
    print_member("nodes_with_slowest_rank",
                 json_object_new_int64((int64_t)study->hosting_node_count));
    print_list(study, "slow_nodes", study->slow_node_count, describe_node);
    print_list(study, "slow_cores", study->slow_cores.count, describe_core);
    print_direction(study, TEMPORAL, "temporal", "ranks");
    puts(",");
    print_direction(study, SPATIAL, "spatial", "iterations");
    puts("\n}");
}
