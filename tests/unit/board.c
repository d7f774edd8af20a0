/* The board's protocol, on an invented machine: moving a thread only changes a table. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmpi/lend/board.h"

#define WIDTH 2
#define RANKS 4
#define SPARE(rank, index) (100 + WIDTH * (rank) + (index))

static char name[32];
static struct board *boards[RANKS];
static int *cpu_of; /* by thread; shared with children */
static int refusal;

static int move(pid_t process, pid_t thread, int cpu)
{
    if (kill(process, 0) < 0)
        return -1;
    if (refusal) {
        errno = refusal;
        return -1;
    }
    cpu_of[thread] = cpu;
    return 0;
}

static struct board *try_join(int first_cpu, int numa_node, struct errmsg *err)
{
    int cpus[WIDTH] = {first_cpu, first_cpu + 1};
    struct board_member member = {cpus, WIDTH, numa_node, RANKS, move};

    return board_join(name, &member, err);
}

static void join(int rank, int numa_node)
{
    boards[rank] = try_join(WIDTH * rank, numa_node, NULL);
    assert_non_null(boards[rank]);
    for (int index = 0; index < WIDTH; index++) {
        cpu_of[SPARE(rank, index)] = WIDTH * rank + index;
        board_post(boards[rank], index, SPARE(rank, index));
    }
}

static int lend(int rank, uint64_t now_ns)
{
    board_set_activity(boards[rank], ACTIVITY_WAITING);

    int seat = board_best_borrower(boards[rank], BIDDERS_COMPUTING);
    return seat < 0 ? 0 : board_lend(boards[rank], seat, now_ns);
}

static void assert_hosts(int host, int guest)
{
    for (int index = 0; index < WIDTH; index++)
        assert_int_equal(cpu_of[SPARE(guest, index)], WIDTH * host + index);
}

/* The board's file, or an empty string. */
static const char *board_path(void)
{
    static char path[256];
    glob_t found;

    snprintf(path, sizeof(path), "/dev/shm/weft-board*-%s", name);
    bool exists = glob(path, 0, NULL, &found) == 0;
    snprintf(path, sizeof(path), "%s", exists ? found.gl_pathv[0] : "");
    globfree(&found);
    return path;
}

static int set_up(void **state)
{
    (void)state;
    snprintf(name, sizeof(name), "test%d", (int)getpid());
    cpu_of = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    refusal = 0;
    return cpu_of == MAP_FAILED;
}

static int tear_down(void **state)
{
    (void)state;
    for (int rank = 0; rank < RANKS; rank++) {
        board_leave(boards[rank]);
        boards[rank] = NULL;
    }
    munmap(cpu_of, 4096);
    return *board_path() != '\0';
}

static void an_owner_takes_its_cores_back_and_learns_what_they_did(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    board_spare_starts(boards[0], 0, 1000);
    assert_int_equal(lend(1, 1500), WIDTH);
    assert_hosts(1, 0);
    board_spare_stops(boards[0], 0, 1700);
    board_spare_starts(boards[0], 1, 1970);
    assert_int_equal(board_yield(boards[1], 2000).wakings, 1);
    assert_int_equal(board_reclaim(boards[1], 2000), 230);
    assert_hosts(0, 0);
    assert_int_equal(board_borrowed_ns(boards[0]), 230);
}

static void a_near_rank_borrows_first_unless_a_far_one_is_critical(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 1);
    join(2, 1);
    join(3, 0);
    lend(1, 0);
    assert_hosts(1, 2);
    board_reclaim(boards[1], 0);
    board_set_verdict(boards[0], VERDICT_CRITICAL);
    lend(1, 0);
    assert_hosts(1, 0);
    lend(2, 0);
    assert_hosts(2, 3);
}

static void a_lender_can_ask_for_a_rank_that_has_work_now(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    join(2, 1);
    assert_int_equal(board_best_borrower(boards[0], BIDDERS_IN_REGION), -1);
    board_set_activity(boards[2], ACTIVITY_PARALLEL);
    board_lend(boards[0], board_best_borrower(boards[0], BIDDERS_IN_REGION), 0);
    assert_hosts(0, 2);
}

static void a_lender_does_not_sleep_while_its_borrower_is_in_mpi(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    lend(1, 0);
    assert_true(board_nap(boards[1], 1000));
    board_set_activity(boards[0], ACTIVITY_IN_MPI);
    assert_false(board_nap(boards[1], UINT64_C(100000000000)));
}

static void ranks_that_share_a_cpu_neither_lend_nor_borrow(void **state)
{
    (void)state;
    join(0, 0);
    boards[1] = try_join(1, 0, NULL);
    join(2, 0);
    assert_true(board_cpus_are_shared(boards[0]) && board_cpus_are_shared(boards[1]));
    assert_int_equal(board_other_cpus(boards[2]), 0);
    assert_int_equal(board_best_borrower(boards[2], BIDDERS_COMPUTING), -1);
    assert_int_equal(board_best_borrower(boards[0], BIDDERS_COMPUTING), -1);
}

static void a_move_that_the_kernel_forbids_leaves_no_claim(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    refusal = EINVAL;
    assert_int_equal(lend(1, 0), -1);
    assert_int_equal(errno, EINVAL);
    refusal = 0;
    assert_int_equal(lend(1, 0), WIDTH);
}

static void the_name_goes_when_all_have_come(void **state)
{
    (void)state;
    for (int rank = 0; rank < RANKS - 1; rank++)
        join(rank, 0);
    assert_false(board_is_full(boards[0]));
    assert_string_not_equal(board_path(), "");
    join(RANKS - 1, 0);
    assert_true(board_is_full(boards[0]));
    assert_string_equal(board_path(), "");
}

static void a_board_that_vanishes_goes_on_for_those_that_have_it(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    assert_int_equal(unlink(board_path()), 0);
    join(2, 0);
    assert_int_equal(lend(2, 0), 0);
    assert_int_equal(lend(1, 0), WIDTH);
    assert_hosts(1, 0);
}

static void a_board_that_others_can_write_is_refused(void **state)
{
    (void)state;
    struct errmsg err;

    join(0, 0);
    assert_int_equal(chmod(board_path(), 0666), 0);
    assert_null(try_join(WIDTH, 0, &err));
    assert_contains(err.text, "Permission denied");
}

/* Rank 1 in a process of its own, which has stopped by the time that this returns. */
static pid_t start_child(bool lends)
{
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        join(1, 0);
        if (lends)
            lend(1, 0);
        raise(SIGSTOP);
        _exit(1);
    }
    waitpid(child, NULL, WUNTRACED);
    return child;
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void threads_come_home_from_a_lender_that_died(void **state)
{
    (void)state;
    join(0, 0);

    pid_t child = start_child(true);
    board_recall_orphans(boards[0]);
    int while_alive = cpu_of[SPARE(0, 0)];
    end_child(child);
    assert_int_equal(while_alive, WIDTH);

    board_recall_orphans(boards[0]);
    assert_hosts(0, 0);
    join(2, 0);
    lend(2, 0);
    assert_hosts(2, 0);
}

static void a_borrower_that_died_keeps_no_core(void **state)
{
    (void)state;
    join(0, 0);

    pid_t child = start_child(false);
    int guests = lend(0, 0);
    end_child(child);
    assert_int_equal(guests, WIDTH);
    assert_true(board_nap(boards[0], 1000));
    board_reclaim(boards[0], 0);

    join(2, 1);
    assert_int_equal(lend(0, 0), 0);
    assert_int_equal(lend(0, 0), WIDTH);
    assert_hosts(0, 2);
}

#define BOARD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOARD_TEST(an_owner_takes_its_cores_back_and_learns_what_they_did),
        BOARD_TEST(a_near_rank_borrows_first_unless_a_far_one_is_critical),
        BOARD_TEST(a_lender_can_ask_for_a_rank_that_has_work_now),
        BOARD_TEST(a_lender_does_not_sleep_while_its_borrower_is_in_mpi),
        BOARD_TEST(ranks_that_share_a_cpu_neither_lend_nor_borrow),
        BOARD_TEST(a_move_that_the_kernel_forbids_leaves_no_claim),
        BOARD_TEST(the_name_goes_when_all_have_come),
        BOARD_TEST(a_board_that_vanishes_goes_on_for_those_that_have_it),
        BOARD_TEST(a_board_that_others_can_write_is_refused),
        BOARD_TEST(threads_come_home_from_a_lender_that_died),
        BOARD_TEST(a_borrower_that_died_keeps_no_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
