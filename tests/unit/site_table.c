#include "tests/unit/unit.h"

#include <stdio.h>

#include "common/io/file.h"
#include "model/submit/site_table.h"
#include "model/submit/submission.h"

static char *sample;
static size_t sample_length;

static int read_sample(void **state)
{
    (void)state;
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/data/site-table-1.txt", getenv("TEST_SRCDIR"));
    sample = file_read(path, SITE_TABLE_MAX_BYTES, &sample_length, NULL);
    return sample ? 0 : -1;
}

static int free_sample(void **state)
{
    (void)state;
    free(sample);
    return 0;
}

/* Returns the nodes that a striped batch job gets, or -1. */
static long admit(const struct site_table *table, const char *partition, const char *features,
                  struct shape shape, struct placement_request *placement, struct errmsg *message)
{
    struct site_view view = {.table = table, .features = features};
    if (site_view_open(&view, partition, message) < 0)
        return -1;
    struct submission submission = {.site = &view.site,
                                    .job = {.shape = shape, .script = "srun true"},
                                    .options = {.stripe = true}};
    int status =
        submission_admit(&submission, site_table_policy(table), LAYOUT_STRIPE, placement, message);
    free(submission.inventory.kinds.items);
    return status < 0 ? -1 : submission.shape.min_nodes;
}

static void the_sample_of_version_1_is_read_whole(void **state)
{
    (void)state;
    struct site_table *table = site_table_parse(sample, NULL);
    assert_non_null(table);
    assert_int_equal(site_table_class(table, 0xabc), CLASS_MEMORY);
    assert_int_equal(site_table_class(table, 0xabd), CLASS_UNKNOWN);

    struct placement_request placement;
    struct errmsg message;
    const struct shape shape = {.tasks = 64};
    assert_int_equal(admit(table, NULL, "fat", shape, &placement, &message), 2);
    assert_int_equal(admit(table, "whole", NULL, shape, &placement, &message), -1);
    assert_contains(message.text, "gives every job whole nodes");
    assert_int_equal(admit(table, "batch,other", NULL, shape, &placement, &message), -1);
    assert_contains(message.text, "no such partition");

    /* A resource that some nodes lack would keep the job off them. */
    struct site_view view = {.table = table};
    assert_int_equal(site_view_open(&view, NULL, NULL), 0);
    assert_false(site_view_counts_class(&view, CLASS_MEMORY));
    view.features = "thin&ib";
    assert_true(site_view_counts_class(&view, CLASS_MEMORY));
    assert_false(site_view_counts_class(&view, CLASS_COMPUTE));
    site_table_destroy(table);
}

static void a_job_takes_at_most_half_of_any_socket(void **state)
{
    (void)state;
    struct site_table *table = site_table_parse(sample, NULL);
    assert_non_null(table);
    for (long width = 1; width <= 8; width *= 2) {
        for (long tasks = 1; tasks * width <= 96; tasks++) {
            struct placement_request placement = {0};
            struct errmsg message;
            long nodes =
                admit(table, NULL, NULL, (struct shape){.tasks = tasks, .cpus_per_task = width},
                      &placement, &message);
            assert_true(nodes * placement.most_tasks_per_node >= tasks);
            assert_true(2 * placement.most_tasks_per_socket >= placement.most_tasks_per_node);
            assert_in_range(placement.most_tasks_per_socket * width, 1, 8);
        }
    }
    site_table_destroy(table);
}

static void a_damaged_table_is_refused_or_harmless(void **state)
{
    (void)state;
    static const char replacements[] = "0 9\n,-x";
    int refused = 0;
    for (size_t at = 0; at < sample_length; at++) {
        for (size_t i = 0; i < sizeof replacements; i++) {
            char kept = sample[at];
            struct errmsg message = {""};
            struct placement_request placement;
            sample[at] = replacements[i];
            struct site_table *table = site_table_parse(sample, &message);
            sample[at] = kept;
            if (table)
                admit(table, NULL, NULL, (struct shape){.tasks = 40}, &placement, &message);
            assert_true(message.text[0]);
            refused += !table;
            site_table_destroy(table);
        }
    }
    assert_true(refused > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_of_version_1_is_read_whole),
        cmocka_unit_test(a_job_takes_at_most_half_of_any_socket),
        cmocka_unit_test(a_damaged_table_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, read_sample, free_sample);
}
