#include "tests/unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "contrib/varbench/kernel.h"
#include "contrib/varbench/memory_limit.h"

enum fault {
    NO_FAULT,
    SKIPPED_PASS,
    DAMAGED_LINES
};

static bool passes_check(const struct kernel *kernel, size_t bytes, long passes, enum fault fault)
{
    struct workspace space = {
        .memory = calloc(bytes, 1), .bytes = bytes, .line_bytes = 64, .peer = 7};
    assert_non_null(space.memory);
    if (kernel->prepare)
        kernel->prepare(&space);
    for (; space.passes < passes; space.passes++)
        if (fault != SKIPPED_PASS || space.passes != passes - 1)
            assert_true(kernel->run(&space) > 0);
    /* One bit in each third, since any one of the stream's arrays may be spent. */
    for (size_t third = 0; fault == DAMAGED_LINES && third < 3; third++)
        ((uint8_t *)space.memory)[third * (bytes / 3 / 64 * 64) + space.peer] ^= 1;
    bool passed = kernel->check(&space);
    free(space.memory);
    return passed;
}

static void every_kernel_passes_its_check_and_notices_a_fault(void **state)
{
    (void)state;
    assert_non_null(kernel_find("stream"));
    for (const struct kernel *const *kernel = kernels; *kernel; kernel++)
        for (size_t bytes = KERNEL_MIN_BYTES; bytes < 300000; bytes = 3 * bytes + 5)
            for (long passes = 1; passes < 8; passes++) {
                assert_true(passes_check(*kernel, bytes, passes, NO_FAULT));
                assert_false(passes_check(*kernel, bytes, passes, SKIPPED_PASS));
                assert_false(passes_check(*kernel, bytes, passes, DAMAGED_LINES));
            }
}

static void put(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void the_tightest_limit_above_the_task_applies(void **state)
{
    (void)state;
    char root[] = "/tmp/weft-room-XXXXXX";
    assert_non_null(mkdtemp(root));
    put(root, "proc/meminfo", "MemTotal: 900 kB\nMemAvailable:     800 kB\n");
    assert_true(memory_limit_find(root, 1).bytes == 800 * 1024);

    put(root, "proc/self/cgroup", "0::/job/step/task\n");
    put(root, "sys/fs/cgroup/job/step/task/memory.max", "max\n");
    put(root, "sys/fs/cgroup/job/memory.max", "500000\n");
    put(root, "sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 100000\nfile 300000\n");
    assert_true(memory_limit_find(root, 1).bytes == 400000);
    assert_contains(memory_limit_find(root, 1).source, "job");

    put(root, "proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n0::/\n");
    put(root, "sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "300000\n");
    assert_true(memory_limit_find(root, 1).bytes == 300000);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_passes_its_check_and_notices_a_fault),
        cmocka_unit_test(the_tightest_limit_above_the_task_applies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
