/* Checks weft.h's contract, on two ranks. It compiles as C and as C++. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>
#include <weft.h>

#define STEP_LIMIT 2000

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static int rank;

static void fail(const char *condition, int line)
{
    fprintf(stderr, "rank %d, line %d: not true: %s\n", rank, line, condition);
    exit(1);
}

static void bad_work_is_an_error_on_every_rank(struct weft_balancer *balancer)
{
    double share;

    REQUIRE(weft_rebalance(balancer, rank == 0 ? -1 : 1, &share) == WEFT_ERROR);
    REQUIRE(weft_rebalance(balancer, rank == 1 ? NAN : 1, &share) == WEFT_ERROR);
    REQUIRE(weft_rebalance(balancer, 1, rank == 0 ? NULL : &share) == WEFT_ERROR);
    REQUIRE(weft_rebalance(NULL, 1, &share) == WEFT_ERROR);
    REQUIRE(weft_rebalance(balancer, 0, &share) == WEFT_KEEP && share == 0);
    REQUIRE(weft_rebalance(balancer, rank == 0 ? 3 : 1, &share) == WEFT_KEEP);
    REQUIRE(share == (rank == 0 ? 0.75 : 0.25));
}

static void compute(void)
{
    usleep(rank == 0 ? 30000 : 1000);
}

static void step(void)
{
    weft_region_begin("step");
    compute();
    MPI_Barrier(MPI_COMM_WORLD);
    weft_region_end("step");
}

static void the_slow_rank_is_told_to_take_less(struct weft_balancer *balancer)
{
    double share = 0.5, sum;

    for (int steps = 0; rank == 0 ? share >= 0.5 : share <= 0.5; steps++) {
        REQUIRE(steps < STEP_LIMIT);
        step();
        REQUIRE(weft_rebalance(balancer, 100, &share) != WEFT_ERROR);
        weft_progress(steps, 0);
    }
    MPI_Allreduce(&share, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(fabs(sum - 1) < 1e-12);
}

static void the_slow_rank_learns_that_it_is_critical(void)
{
    for (int steps = 0, known = 0; !known; steps++) {
        REQUIRE(steps < STEP_LIMIT);
        known = weft_criticality() == (rank == 0 ? WEFT_CRITICAL : WEFT_NOT_CRITICAL);
        compute();
        MPI_Allreduce(MPI_IN_PLACE, &known, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
}

static void nothing_moves_unmeasured(struct weft_balancer *balancer)
{
    double share;

    for (int steps = 0; steps < 5; steps++) {
        step();
        REQUIRE(weft_rebalance(balancer, 100, &share) == WEFT_KEEP && share == 0.5);
    }
    REQUIRE(weft_criticality() == WEFT_UNSURE);
}

static void bad_marks_are_refused(void)
{
    char name[65] = "";

    memset(name, 'x', 64);
    REQUIRE(weft_region_begin(name) == -1 && weft_region_begin(name + 1) == 0);
    REQUIRE(weft_region_begin("") == -1 && weft_region_begin(NULL) == -1);
    REQUIRE(weft_region_end("step") == -1 && weft_region_end("unknown") == -1);
    for (int i = 3; i <= 65; i++) {
        snprintf(name, sizeof name, "\"%d", i);
        REQUIRE(weft_region_begin(name) == (i <= 64 ? 0 : -1));
    }
}

int main(int argc, char **argv)
{
    MPI_Comm reversed;
    double share;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);

    struct weft_balancer *balancer = weft_balancer_create(reversed);
    bad_work_is_an_error_on_every_rank(balancer);
    if (argc > 1 && strcmp(argv[1], "unmeasured") == 0) {
        nothing_moves_unmeasured(balancer);
    } else {
        the_slow_rank_is_told_to_take_less(balancer);
        the_slow_rank_learns_that_it_is_critical();
    }
    bad_marks_are_refused();
    MPI_Finalize();
    REQUIRE(weft_rebalance(balancer, 1, &share) == WEFT_ERROR);
    weft_balancer_destroy(balancer);
    return 0;
}
