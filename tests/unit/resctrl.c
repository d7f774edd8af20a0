/* resctrl, on a directory laid out as the kernel's documentation describes. The linker diverts
 * mkdir() and rmdir() here, to make and remove a group's files as the kernel does. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/power/resctrl.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_mkdir(const char *path, mode_t mode);
int __wrap_mkdir(const char *path, mode_t mode);
int __wrap_rmdir(const char *path);

static char root[64];
static hwloc_bitmap_t cpus, caches;
static const char *first_schemata; /* of a new group; NULL if the kernel has no room for one */

static void put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        __real_mkdir(path, 0755);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* NULL if there is no such file. */
static const char *get(const char *name)
{
    static char text[256];
    snprintf(text, sizeof text, "%s/%s", root, name);
    FILE *file = fopen(text, "r");
    if (!file)
        return NULL;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

int __wrap_mkdir(const char *path, mode_t mode)
{
    if (!first_schemata) {
        errno = ENOSPC;
        return -1;
    }
    if (__real_mkdir(path, mode) < 0)
        return -1;
    char name[128];
    snprintf(name, sizeof name, "%s/schemata", basename(path));
    put(name, first_schemata);
    snprintf(name, sizeof name, "%s/cpus_list", basename(path));
    put(name, "");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int __wrap_rmdir(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A two-socket Xeon. */
static int set_up(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/weft-resctrl.XXXXXX");
    assert_non_null(mkdtemp(root));
    put("schemata", "    L3:0=7ff;1=7ff\n    MB:0=100;1=100\n");
    first_schemata = "";
    put("cpus_list", "0-15\n");
    put("info/L3/cbm_mask", "7ff\n");
    put("info/L3/min_cbm_bits", "1\n");
    put("info/MB/min_bandwidth", "10\n");
    put("info/last_cmd_status", "ok\n");
    cpus = hwloc_bitmap_alloc();
    caches = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(cpus, "2-3,10-11");
    return hwloc_bitmap_list_sscanf(caches, "0-1");
}

static int tear_down(void **state)
{
    (void)state;
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(caches);
    return rmdir(root);
}

static void a_group_gets_its_cpus_ways_and_bandwidth_and_is_removed(void **state)
{
    (void)state;
    struct resctrl_group *group = resctrl_group_create(root, 0, cpus, NULL);
    assert_non_null(group);
    assert_string_equal(get("weft-0/cpus_list"), "2-3,10-11\n");
    assert_int_equal(resctrl_group_set_ways(group, caches, 0, 0.5, NULL), 0);
    assert_int_equal(resctrl_group_set_ways(group, caches, 0.5, 1, NULL), 0);
    assert_int_equal(resctrl_group_set_ways(group, caches, 0, 0.01, NULL), 0);
    assert_int_equal(resctrl_group_set_bandwidth(group, caches, 0.5, NULL), 0);
    assert_int_equal(resctrl_group_set_bandwidth(group, caches, 0.01, NULL), 0);
    assert_string_equal(get("weft-0/schemata"), "L3:0=3f;1=3f\nL3:0=7c0;1=7c0\nL3:0=1;1=1\n"
                                                "MB:0=50;1=50\nMB:0=10;1=10\n");
    resctrl_group_destroy(group);
    assert_null(get("weft-0/schemata"));
    assert_string_equal(get("schemata"), "    L3:0=7ff;1=7ff\n    MB:0=100;1=100\n");
}

static void amds_units_and_split_code_and_data_are_followed(void **state)
{
    (void)state;
    put("schemata", "  SMBA:0=512\n    MB:0=2048;8=2048\nL3DATA:0=ffff;8=ffff\n");
    put("info/MB/min_bandwidth", "0\n");
    put("info/L3DATA/cbm_mask", "ffff\n");
    put("info/L3DATA/min_cbm_bits", "0\n");
    hwloc_bitmap_only(caches, 8);
    struct resctrl_group *group = resctrl_group_create(root, 0, cpus, NULL);
    assert_non_null(group);
    resctrl_group_set_ways(group, caches, 0, 0.25, NULL);
    resctrl_group_set_bandwidth(group, caches, 0.25, NULL);
    assert_string_equal(get("weft-0/schemata"), "L3CODE:8=f\nL3DATA:8=f\nMB:8=512\n");
    assert_true(resctrl_describe(root).full_bytes_per_s == 256e9);
    uint64_t bytes;
    assert_int_equal(resctrl_group_traffic(group, caches, &bytes), -1);
    put("weft-0/mon_data/mon_L3_08/mbm_total_bytes", "4096\n");
    assert_int_equal(resctrl_group_traffic(group, caches, &bytes), 0);
    assert_int_equal(bytes, 4096);
    resctrl_group_destroy(group);
}

static void a_control_that_is_absent_or_counted_in_megabytes_is_not_used(void **state)
{
    (void)state;
    put("schemata", "MB:0=4294967295;1=4294967295\n");
    assert_int_equal(resctrl_describe(root).bandwidth, 0);
    assert_int_equal(resctrl_describe(root).ways, 11);
    assert_int_equal(resctrl_describe("/nonexistent").ways, 0);
    assert_int_equal(resctrl_recover("/nonexistent", NULL), 0);
}

static void cpus_of_the_sites_own_groups_are_not_taken(void **state)
{
    (void)state;
    struct errmsg err;
    put("cpus_list", "0-7\n");
    assert_null(resctrl_group_create(root, 0, cpus, &err));
    assert_contains(err.text, "CPUs 2-3,10-11 are not all in the default group");
    assert_null(get("weft-0/schemata"));
}

static void cpus_that_the_site_monitors_are_not_taken(void **state)
{
    (void)state;
    put("mon_groups/by-task/cpus_list", "\n");
    put("mon_groups/by-cpu/cpus_list", "3-4\n");
    assert_null(resctrl_group_create(root, 0, cpus, NULL));
    put("mon_groups/by-cpu/cpus_list", "4\n");
    struct resctrl_group *group = resctrl_group_create(root, 0, cpus, NULL);
    assert_non_null(group);
    resctrl_group_destroy(group);
}

static void a_group_stays_within_the_limits_of_the_default_group(void **state)
{
    (void)state;
    put("schemata", "    L2:0=ff\n    L3:0=3fd;1=7fd\n    MB:0= 90;1= 80\n");
    first_schemata = "    L2:0=ff\n    L3:0=7ff;1=7ff\n    MB:0=100;1=100\n";
    struct resctrl_group *group = resctrl_group_create(root, 0, cpus, NULL);
    assert_non_null(group);
    resctrl_group_set_ways(group, caches, 0, 0.5, NULL);
    resctrl_group_set_ways(group, caches, 0.5, 1, NULL);
    resctrl_group_set_bandwidth(group, caches, 0.5, NULL);
    assert_string_equal(get("weft-0/schemata") + strlen(first_schemata),
                        "    L3:0=3fd;1=7fd\n    MB:0= 90;1= 80\n"
                        "L3:0=3c;1=3c\nL3:0=3c0;1=3c0\nMB:0=40;1=40\n");
    resctrl_group_destroy(group);
}

static void an_error_gives_the_kernels_reason_if_it_has_one(void **state)
{
    (void)state;
    struct errmsg err;
    first_schemata = NULL;
    assert_null(resctrl_group_create(root, 0, cpus, &err));
    assert_contains(err.text, "weft-0: No space left on device");
    put("info/last_cmd_status", "Out of CLOSIDs\n");
    assert_null(resctrl_group_create(root, 0, cpus, &err));
    assert_contains(err.text, "weft-0: Out of CLOSIDs");
}

static void recovery_removes_only_the_groups_of_dead_processes(void **state)
{
    (void)state;
    put("site/schemata", "L3:0=f\n");
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(resctrl_group_create(root, 1, cpus, NULL) == NULL);
    waitpid(child, NULL, 0);
    assert_non_null(get("weft-1/schemata"));
    struct resctrl_group *live = resctrl_group_create(root, 0, cpus, NULL);
    assert_null(resctrl_group_create(root, 0, cpus, NULL));

    assert_int_equal(resctrl_recover(root, NULL), 0);
    assert_null(get("weft-1/schemata"));
    assert_non_null(get("weft-0/schemata"));
    assert_non_null(get("site/schemata"));
    resctrl_group_destroy(live);
}

static void a_caches_traffic_is_that_of_all_groups(void **state)
{
    (void)state;
    uint64_t bytes;
    put("mon_data/mon_L3_01/mbm_total_bytes", "5000\n");
    put("site/mon_data/mon_L3_01/mbm_total_bytes", "700\n");
    put("new/mon_data/mon_L3_01/mbm_total_bytes", "Unavailable\n");
    assert_int_equal(resctrl_read_traffic(root, 1, &bytes), 0);
    assert_int_equal(bytes, 5700);
    assert_int_equal(resctrl_read_traffic(root, 0, &bytes), -1);
}

#define ON_A_XEON(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_XEON(a_group_gets_its_cpus_ways_and_bandwidth_and_is_removed),
        ON_A_XEON(amds_units_and_split_code_and_data_are_followed),
        ON_A_XEON(a_control_that_is_absent_or_counted_in_megabytes_is_not_used),
        ON_A_XEON(cpus_of_the_sites_own_groups_are_not_taken),
        ON_A_XEON(cpus_that_the_site_monitors_are_not_taken),
        ON_A_XEON(a_group_stays_within_the_limits_of_the_default_group),
        ON_A_XEON(an_error_gives_the_kernels_reason_if_it_has_one),
        ON_A_XEON(recovery_removes_only_the_groups_of_dead_processes),
        ON_A_XEON(a_caches_traffic_is_that_of_all_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
