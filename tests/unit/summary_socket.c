#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "node/ipc/summary_socket.h"

static char name[64];
static int fd;

static int open_socket(void **state)
{
    (void)state;
    snprintf(name, sizeof name, "weft-test-%d", (int)getpid());
    fd = summary_socket_open(name, NULL);
    return fd < 0;
}

static int close_socket(void **state)
{
    (void)state;
    return close(fd);
}

static bool send_run(double wall_s, double mpi_s)
{
    struct summary summary = summary_unmeasured();
    summary.ranks = 4;
    summary.wall_s = wall_s;
    summary.mpi_s = mpi_s;
    summary.slack_s = 0;
    return summary_socket_send(name, &summary);
}

static void the_longest_valid_run_is_collected(void **state)
{
    (void)state;
    struct summary summary;
    assert_true(send_run(1, 0) && send_run(3, 1) && send_run(2, 0));
    assert_true(send_run(5, 6) && send_run(INFINITY, 0) && send_run(9, NAN));
    assert_true(summary_socket_collect(fd, getuid(), &summary));
    assert_float_equal(summary.wall_s, 3, 0);
    assert_false(summary_socket_collect(fd, getuid(), &summary));
}

static void another_users_summary_is_ignored(void **state)
{
    (void)state;
    struct summary summary;
    assert_true(send_run(1, 0));
    assert_false(summary_socket_collect(fd, getuid() + 1, &summary));
}

static void a_sender_never_waits(void **state)
{
    (void)state;
    int sent = 0;
    while (sent < 1000000 && send_run(1, 0))
        sent++;
    assert_in_range(sent, 1, 999999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_valid_run_is_collected),
        cmocka_unit_test(another_users_summary_is_ignored),
        cmocka_unit_test(a_sender_never_waits),
    };
    return cmocka_run_group_tests(tests, open_socket, close_socket);
}
