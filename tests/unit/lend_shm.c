/* The lending protocol, on a simulated machine: moving a thread only changes a table. */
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

#include "pmpi/lend/lend_shm.h"

#define WIDTH 2
#define RANKS 4
#define SPARE(rank, index) (100 + WIDTH * (rank) + (index))

static char name[32];
static struct lend_shm *shms[RANKS];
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

static bool across_numa = true;

static struct lend_shm *try_join(int first_cpu, int numa_node, struct errmsg *err)
{
    int cpus[WIDTH] = {first_cpu, first_cpu + 1};
    struct lend_rank member = {cpus, WIDTH, numa_node, across_numa, RANKS, move};

    return lend_shm_join(name, &member, err);
}

static void join(int rank, int numa_node)
{
    shms[rank] = try_join(WIDTH * rank, numa_node, NULL);
    assert_non_null(shms[rank]);
    for (int index = 0; index < WIDTH; index++) {
        cpu_of[SPARE(rank, index)] = WIDTH * rank + index;
        lend_shm_offer(shms[rank], index, SPARE(rank, index));
    }
}

static int lend(int rank, uint64_t now_ns)
{
    lend_shm_set_activity(shms[rank], ACTIVITY_WAITING);

    int slot = lend_shm_best_borrower(shms[rank], BORROWERS_COMPUTING);
    return slot < 0 ? 0 : lend_shm_lend(shms[rank], slot, now_ns);
}

static void assert_lent(int lender, int borrowed)
{
    for (int index = 0; index < WIDTH; index++)
        assert_int_equal(cpu_of[SPARE(borrowed, index)], WIDTH * lender + index);
}

/* The shared memory's file, or an empty string. */
static const char *shm_path(void)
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
        lend_shm_leave(shms[rank]);
        shms[rank] = NULL;
    }
    munmap(cpu_of, 4096);
    return *shm_path() != '\0';
}

static void an_owner_takes_its_cores_back_and_learns_what_they_did(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    lend_shm_spare_starts(shms[0], 0, 1000);
    assert_int_equal(lend(1, 1500), WIDTH);
    assert_lent(1, 0);
    lend_shm_spare_stops(shms[0], 0, 1700);
    lend_shm_spare_starts(shms[0], 1, 1970);
    assert_int_equal(lend_shm_usage(shms[1], 2000).wakings, 1);
    assert_int_equal(lend_shm_reclaim(shms[1], 2000), 230);
    assert_lent(0, 0);
    assert_int_equal(lend_shm_borrowed_ns(shms[0]), 230);
}

static void by_default_no_core_is_lent_to_another_numa_node(void **state)
{
    (void)state;
    across_numa = false;
    join(0, 0);
    join(1, 1);
    join(2, 1);
    across_numa = true;
    assert_int_equal(lend_shm_other_cpus(shms[0]), 0);
    assert_int_equal(lend(0, 0), 0);
    assert_false(lend_shm_another_waits(shms[1]));
    assert_int_equal(lend(2, 0), WIDTH);
    assert_true(lend_shm_another_waits(shms[1]));
}

static void a_near_rank_borrows_first_unless_a_far_one_is_critical(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 1);
    join(2, 1);
    join(3, 0);
    lend(1, 0);
    assert_lent(1, 2);
    lend_shm_reclaim(shms[1], 0);
    lend_shm_set_verdict(shms[0], VERDICT_CRITICAL);
    lend(1, 0);
    assert_lent(1, 0);
    lend(2, 0);
    assert_lent(2, 3);
}

static void a_lender_can_ask_for_a_rank_that_has_work_now(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    join(2, 1);
    assert_int_equal(lend_shm_best_borrower(shms[0], BORROWERS_IN_REGION), -1);
    lend_shm_set_activity(shms[2], ACTIVITY_PARALLEL);
    lend_shm_lend(shms[0], lend_shm_best_borrower(shms[0], BORROWERS_IN_REGION), 0);
    assert_lent(0, 2);
}

static void a_lender_does_not_sleep_while_its_borrower_is_in_mpi(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    lend(1, 0);
    assert_true(lend_shm_sleep(shms[1], 1000));
    lend_shm_set_activity(shms[0], ACTIVITY_IN_MPI);
    assert_false(lend_shm_sleep(shms[1], UINT64_C(100000000000)));
}

static void ranks_that_share_a_cpu_neither_lend_nor_borrow(void **state)
{
    (void)state;
    join(0, 0);
    shms[1] = try_join(1, 0, NULL);
    join(2, 0);
    assert_true(lend_shm_cpus_are_shared(shms[0]) && lend_shm_cpus_are_shared(shms[1]));
    assert_int_equal(lend_shm_other_cpus(shms[2]), 0);
    assert_int_equal(lend_shm_best_borrower(shms[2], BORROWERS_COMPUTING), -1);
    assert_int_equal(lend_shm_best_borrower(shms[0], BORROWERS_COMPUTING), -1);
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

static void the_name_is_removed_when_all_have_joined(void **state)
{
    (void)state;
    for (int rank = 0; rank < RANKS - 1; rank++)
        join(rank, 0);
    assert_false(lend_shm_is_complete(shms[0]));
    assert_string_not_equal(shm_path(), "");
    join(RANKS - 1, 0);
    assert_true(lend_shm_is_complete(shms[0]));
    assert_string_equal(shm_path(), "");
}

static void memory_whose_name_is_removed_still_serves_those_that_joined(void **state)
{
    (void)state;
    join(0, 0);
    join(1, 0);
    assert_int_equal(unlink(shm_path()), 0);
    join(2, 0);
    assert_int_equal(lend(2, 0), 0);
    assert_int_equal(lend(1, 0), WIDTH);
    assert_lent(1, 0);
}

static void memory_that_other_users_can_write_is_refused(void **state)
{
    (void)state;
    struct errmsg err;

    join(0, 0);
    assert_int_equal(chmod(shm_path(), 0666), 0);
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

static void threads_are_recalled_from_a_lender_that_died(void **state)
{
    (void)state;
    join(0, 0);

    pid_t child = start_child(true);
    lend_shm_recall_orphans(shms[0]);
    int while_alive = cpu_of[SPARE(0, 0)];
    end_child(child);
    assert_int_equal(while_alive, WIDTH);

    lend_shm_recall_orphans(shms[0]);
    assert_lent(0, 0);
    join(2, 0);
    lend(2, 0);
    assert_lent(2, 0);
}

static void a_borrower_that_died_keeps_no_core(void **state)
{
    (void)state;
    join(0, 0);

    pid_t child = start_child(false);
    int threads = lend(0, 0);
    end_child(child);
    assert_int_equal(threads, WIDTH);
    assert_true(lend_shm_sleep(shms[0], 1000));
    lend_shm_reclaim(shms[0], 0);

    join(2, 1);
    assert_int_equal(lend(0, 0), 0);
    assert_int_equal(lend(0, 0), WIDTH);
    assert_lent(0, 2);
}

#define SHM_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHM_TEST(an_owner_takes_its_cores_back_and_learns_what_they_did),
        SHM_TEST(by_default_no_core_is_lent_to_another_numa_node),
        SHM_TEST(a_near_rank_borrows_first_unless_a_far_one_is_critical),
        SHM_TEST(a_lender_can_ask_for_a_rank_that_has_work_now),
        SHM_TEST(a_lender_does_not_sleep_while_its_borrower_is_in_mpi),
        SHM_TEST(ranks_that_share_a_cpu_neither_lend_nor_borrow),
        SHM_TEST(a_move_that_the_kernel_forbids_leaves_no_claim),
        SHM_TEST(the_name_is_removed_when_all_have_joined),
        SHM_TEST(memory_whose_name_is_removed_still_serves_those_that_joined),
        SHM_TEST(memory_that_other_users_can_write_is_refused),
        SHM_TEST(threads_are_recalled_from_a_lender_that_died),
        SHM_TEST(a_borrower_that_died_keeps_no_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
