#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include "model/efficiency/advice.h"

#define GIB (1024 * MEBIBYTE)

/* However the ranks are divided between two lanes, each half has half of the advised amount. */
static void the_advised_memory_holds_any_half_of_the_ranks(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    int advised = 0;
    for (int trial = 0; trial < 2000; trial++) {
        int ranks = 1 + (int)(nrand48(seed) % 16), lane_ranks = 0;
        struct node_share node = {ranks, ranks, 64 * GIB * erand48(seed), trial % 2};
        struct run_facts facts = {.hosts = 1, .complete = true, .node_memory_bytes = 64 * GIB};
        struct rank_time time = {10, 0, 0};
        double lane_bytes = 0, spread = 3 * erand48(seed);
        for (int rank = 0; rank < ranks; rank++) {
            struct rank_usage usage = {10, 10, 0, 0, 0, GIB * exp(spread * (erand48(seed) - 0.8))};
            time_totals_add(&facts.totals, &time);
            usage_totals_add(&facts.usage, &time, &usage, &node);
            if (node.on_lanes || (2 * lane_ranks < ranks && usage.peak_bytes > GIB / 2)) {
                lane_bytes += usage.peak_bytes;
                lane_ranks++;
            }
        }
        if (!(advice_for(&facts) & 1U << ADVICE_LESS_MEMORY))
            continue;
        advised++;
        double bytes = usage_advised_mem_bytes(&facts.usage);
        assert_true(bytes / 2 > lane_bytes && bytes > facts.usage.sums.peak_bytes);
        assert_true(bytes < (node.on_lanes ? 2 : 1) * node.memory_bytes);
    }
    assert_true(advised > 500);
}

static bool finds_idle_cpus(double threads, double cpus, double threads_per_core, bool spread)
{
    struct run_facts facts = {.hosts = 1, .threads_per_core = threads_per_core, .spread = spread};
    struct rank_time time = {10, 0, 0};
    time_totals_add(&facts.totals, &time);
    usage_totals_add(&facts.usage, &time, &(struct rank_usage){10 * threads, 10, 0, 0, 0, 0},
                     &(struct node_share){1, cpus, NAN, false});
    return advice_for(&facts) & 1U << ADVICE_IDLE_CPUS;
}

static void cpus_that_are_idle_on_purpose_are_no_finding(void **state)
{
    (void)state;
    assert_true(finds_idle_cpus(1, 2, 1, false));
    assert_true(finds_idle_cpus(4, 16, 2, false));
    assert_false(finds_idle_cpus(2, 2, 1, false));
    assert_false(finds_idle_cpus(1, 2, 2, false));
    assert_false(finds_idle_cpus(1, 2, 1, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_advised_memory_holds_any_half_of_the_ranks),
        cmocka_unit_test(cpus_that_are_idle_on_purpose_are_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
