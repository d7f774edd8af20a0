#include "model/slack/transfer.h"

#include <math.h>

#include "common/util/hash.h"
#include "model/slack/batch_size.h"
#include "model/slack/event_split.h"
#include "model/slack/timeline.h"
#include "tests/unit/unit.h"

/* Ticks are nanoseconds here, and a mebibyte really takes 100 us. */
#define BYTES (1 << 20)
#define TRANSFER_NS 100000

static struct transfer_model models[2];

static int reset(void **state)
{
    (void)state;
    models[0] = models[1] = (struct transfer_model){.max_cost = 5};
    return 0;
}

/* Returns the ticks that were taken for transfer. */
static uint64_t transfer(struct transfer_model *model, uint64_t bytes, uint64_t ticks)
{
    struct episode episode = {.bytes = bytes};
    uint64_t transfer_ticks = episode_add_time(&episode, model, ticks);
    episode_close(&episode, model);
    return transfer_ticks;
}

static void a_small_message_has_no_transfer_time(void **state)
{
    (void)state;
    assert_int_equal(transfer(models, TRANSFER_MIN_BYTES - 1, 1000), 0);
}

static void a_balanced_transfer_is_all_transfer_despite_noise(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 200; i++) {
        uint64_t ticks = TRANSFER_NS + i * 7919 % (TRANSFER_NS / 2);
        assert_int_equal(transfer(models, BYTES, ticks), ticks);
    }
}

static void a_long_wait_has_only_the_usual_transfer_time(void **state)
{
    (void)state;
    for (int i = 0; i < 200; i++)
        assert_in_range(transfer(models, BYTES, i % 4 ? 20 * (uint64_t)TRANSFER_NS : TRANSFER_NS),
                        TRANSFER_NS - 1, TRANSFER_NS);
}

static void a_few_overlapped_transfers_do_not_set_the_cost(void **state)
{
    (void)state;
    for (int i = 1; i < 200; i++)
        transfer(models, BYTES, i % 50 ? TRANSFER_NS : 100);
    assert_int_equal(transfer(models, BYTES, TRANSFER_NS), TRANSFER_NS);
}

static void the_calls_of_an_episode_share_its_transfer_time(void **state)
{
    (void)state;
    transfer(models, BYTES, TRANSFER_NS);
    struct episode episode = {.bytes = BYTES};
    uint64_t transfer_ticks = 0;
    for (int call = 0; call < 3; call++)
        transfer_ticks += episode_add_time(&episode, models, 10 * (uint64_t)TRANSFER_NS);
    assert_in_range(transfer_ticks, TRANSFER_NS - 1, TRANSFER_NS);
}

static void a_rank_that_always_waits_is_corrected_by_another(void **state)
{
    (void)state;
    int class = episode_class(&(struct episode){.bytes = BYTES});
    assert_true(isinf(transfer_known_cost(&models[0], class)));
    for (int i = 0; i < 50; i++) {
        transfer(&models[0], BYTES, TRANSFER_NS);
        transfer(&models[1], BYTES, 20 * (uint64_t)TRANSFER_NS);
    }
    double known_cost = transfer_known_cost(&models[0], class);
    assert_true(transfer_excess(&models[0], class, known_cost, true) == 0);
    assert_true(fabs(transfer_excess(&models[1], class, known_cost, true) - 0.95) < 0.001);
    /* Across nodes it may only have had the slower link. */
    assert_true(fabs(transfer_excess(&models[1], class, known_cost, false) - 0.80) < 0.001);
}

static void a_timeline_keeps_its_sum_as_it_coarsens(void **state)
{
    (void)state;
    struct timeline timeline = {.step = 10};
    timeline_add(&timeline, 5, 10);
    assert_true(timeline.cells[0] == 5 && timeline.cells[1] == 5);
    for (uint64_t start = 100; start < 1000000; start += 100)
        timeline_add(&timeline, start, 30);
    timeline_remove(&timeline, 5, 10);
    int64_t sum = 0;
    for (int i = 0; i < TIMELINE_CELLS; i++)
        sum += timeline.cells[i];
    assert_int_equal(sum, 9999 * 30);
    assert_int_equal(timeline.step, 10 << 10);
}

/* The members learn of a batch only when the next one is complete. */
static void batches_settle_at_a_length_that_makes_comparing_cheap(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        float call_s = 1e-6F * (float)(1 << hash_mix(seed) % 20);
        float exchange_s = 1e-6F * (float)(1 << hash_mix(~seed) % 10);
        struct batch_pace known = {0};
        unsigned size = 1 + (unsigned)(seed % 2) * (BATCH_SIZE_LIMIT - 1);
        for (int batch = 0; batch < 12; batch++) {
            struct batch_pace last = {size, (float)size * call_s, exchange_s};
            size = batch_size_next(size, &known);
            known = last;
            assert_in_range(size, 1, BATCH_SIZE_LIMIT);
        }
        float batch_s = (float)size * call_s;
        assert_true(size == BATCH_SIZE_LIMIT || batch_s > 500 * exchange_s);
        assert_true(size == 1 || batch_s <= 0.1 || batch_s <= 4000 * exchange_s);
    }
}

/* Only one wait in ten is read at both ends. Dividing by time alone would be far off. */
static void events_go_to_the_side_that_had_them_whatever_its_rate(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        uint64_t compute_rate = 1 + hash_mix(seed) % 50, wait_rate = hash_mix(~seed) % 50;
        uint64_t in_compute = 0, in_mpi = 0, unread = 0;
        struct event_split split = {0};
        struct event_span span = {0};
        for (uint64_t step = 0; step <= 1000; step++) {
            uint64_t phase = 1000 + hash_mix(seed << 20 | step) % 1000;
            uint64_t wait = 100 + hash_mix(~seed << 20 | step) % 3000;
            span.length += phase;
            unread += phase * compute_rate;
            if (step % 10 == 0) {
                event_split_add(&split, &span, unread);
                event_split_add(&split, &(struct event_span){wait, wait, wait}, wait * wait_rate);
                span = (struct event_span){0};
                unread = 0;
            } else {
                span =
                    (struct event_span){span.length + wait, span.in_mpi + wait, span.in_mpi + wait};
                unread += wait * wait_rate;
            }
            in_compute += phase * compute_rate;
            in_mpi += wait * wait_rate;
        }
        assert_int_equal(split.in_compute + split.in_mpi, in_compute + in_mpi);
        assert_in_range(split.in_compute, in_compute - 100, in_compute + 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_small_message_has_no_transfer_time, reset),
        cmocka_unit_test_setup(a_balanced_transfer_is_all_transfer_despite_noise, reset),
        cmocka_unit_test_setup(a_long_wait_has_only_the_usual_transfer_time, reset),
        cmocka_unit_test_setup(a_few_overlapped_transfers_do_not_set_the_cost, reset),
        cmocka_unit_test_setup(the_calls_of_an_episode_share_its_transfer_time, reset),
        cmocka_unit_test_setup(a_rank_that_always_waits_is_corrected_by_another, reset),
        cmocka_unit_test(a_timeline_keeps_its_sum_as_it_coarsens),
        cmocka_unit_test(batches_settle_at_a_length_that_makes_comparing_cheap),
        cmocka_unit_test(events_go_to_the_side_that_had_them_whatever_its_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
