/* The files in a node's state directory, and the structs that processes on a node exchange. Two
 * releases use them at once during an upgrade. The binary samples are little-endian and 64-bit.
 * tests/unit/power.c reads the saved frequency limits. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/shared/step_registry.h"
#include "common/health/health_file.h"
#include "node/ipc/heartbeat.h"
#include "node/ipc/power_client.h"
#include "node/ipc/summary_socket.h"
#include "node/sysfs/sysfs.h"
#include "node/topo/topology_file.h"

#define CACHE_KEY_BYTES 1024

static char state_dir[] = "/tmp/weft-state.XXXXXX";
static struct step_registry registry;

static int set_up(void **state)
{
    (void)state;
    return mkdtemp(state_dir) ? step_registry_open(&registry, state_dir, NULL) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    step_registry_close(&registry);
    return nftw(state_dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void skip_unless_little_endian_64_bit(void)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || sizeof(long) != 8)
        skip();
}

/* Replaces a file of the state directory with a sample, except for its first `kept` bytes. */
static void install_sample(const char *sample, const char *file, off_t kept)
{
    char bytes[4096];
    const char *top = getenv("TEST_SRCDIR");
    int in = sysfs_open(O_RDONLY, "%s/tests/data/%s", top ? top : ".", sample);
    int out = sysfs_open(O_WRONLY | O_CREAT, "%s/%s", state_dir, file);
    ssize_t length = pread(in, bytes, sizeof bytes, kept);
    assert_true(length > 0);
    assert_int_equal(ftruncate(out, kept), 0);
    assert_int_equal(pwrite(out, bytes, (size_t)length, kept), length);
    close(in);
    close(out);
}

static void a_step_record_of_format_1_opens(void **state)
{
    (void)state;
    skip_unless_little_endian_64_bit();
    struct mapped_record mapped;
    install_sample("step-record-1.bin", "sharing/steps/12.3", 0);
    assert_true(step_registry_has_job(state_dir, 12));
    assert_int_equal(step_record_open(&registry, "12.3", &mapped, NULL), 0);

    const struct step_record *record = mapped.record;
    assert_int_equal(record->lease_ns, 123456789);
    assert_true(record->job_id == 12 && record->step_id == 3);
    assert_true(record->uid == 1000 && record->stepd_pid == 4321);
    assert_true(record->first_core == 2 && record->heartbeat_id == 77);
    assert_true(record->isolated && !record->sets_frequency);
    assert_true(record->qos_target_pct == 5 && record->partner_min_share == 0.2);
    assert_int_equal(CPU_COUNT_S(sizeof record->cpus, record->cpus), 3);
    assert_true(CPU_ISSET_S(1030, sizeof record->cpus, record->cpus));
    assert_true(step_record_is_stale(&mapped));
    step_record_close(&mapped);
}

static void a_usage_file_of_format_1_is_read(void **state)
{
    (void)state;
    struct sharing_usage usage;
    install_sample("sharing-usage-1.txt", "sharing/accounts/12", 0);
    assert_int_equal(step_registry_read_usage(&registry, 12, &usage, NULL), 1);
    assert_true(usage.shared_s == 1800 && usage.charge == 0.64 && usage.qos.percent == 5);
    assert_int_equal(usage.slowdown.samples, 950);
}

/* The sample has two packages, each with two cores of two threads. */
static void a_topology_cache_of_format_1_is_used_until_a_reboot(void **state)
{
    (void)state;
    skip_unless_little_endian_64_bit();
    struct cpu_map *machine = topology_file_cached(state_dir, NULL);
    assert_non_null(machine);
    char key[CACHE_KEY_BYTES];
    assert_int_equal(sysfs_text(key, sizeof key, "%s/layout", state_dir), 0);
    assert_contains(key, "weft layout 1 ");

    install_sample("topology-cache-1.bin", "layout", CACHE_KEY_BYTES);
    struct cpu_map *map = topology_file_cached(state_dir, NULL);
    assert_non_null(map);
    assert_int_equal(map->count, 8);
    const struct cpu last = {
        .os_index = 7,
        .domain = {[LEVEL_PACKAGE] = 1, [LEVEL_NUMA] = 1, [LEVEL_CACHE] = 1, [LEVEL_CORE] = 3},
        .memory_node = 1,
        .fast_memory_node = NO_MEMORY_NODE,
        .slow_memory_node = NO_MEMORY_NODE};
    assert_memory_equal(&map->cpus[7], &last, sizeof last);
    cpu_map_destroy(map);

    /* The sample's own key has another boot id. */
    install_sample("topology-cache-1.bin", "layout", 0);
    map = topology_file_cached(state_dir, NULL);
    assert_non_null(map);
    assert_int_equal(map->count, machine->count);
    assert_memory_equal(map->cpus, machine->cpus, (size_t)map->count * sizeof *map->cpus);
    cpu_map_destroy(map);
    cpu_map_destroy(machine);
}

/* These contain structs from other folders. A change to any of them requires a new format number.
 */
static void shared_memory_and_messages_keep_the_sizes_of_format_1(void **state)
{
    (void)state;
    skip_unless_little_endian_64_bit();
    assert_int_equal(sizeof(struct heartbeat_status), 144);
    assert_int_equal(sizeof(struct heartbeat_page), 65728);
    assert_int_equal(offsetof(struct power_request, cpus), 52);
    assert_int_equal(sizeof(struct power_reply), 904);
    assert_int_equal(offsetof(struct summary, allocated_cpu_s), 64);
}

static void a_health_file_of_format_1_opens(void **state)
{
    (void)state;
    char path[PATH_MAX];
    struct controller_health health;
    snprintf(path, sizeof path, "%s/tests/data/health-1.txt", getenv("TEST_SRCDIR"));
    assert_int_equal(health_file_read(path, &health, NULL), 0);
    assert_true(health.time == 1800000000 && health.unwritten_runs == 3 && health.automatic);
    assert_contains(health.store_error.text, "disk is full");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_record_of_format_1_opens),
        cmocka_unit_test(a_usage_file_of_format_1_is_read),
        cmocka_unit_test(a_topology_cache_of_format_1_is_used_until_a_reboot),
        cmocka_unit_test(shared_memory_and_messages_keep_the_sizes_of_format_1),
        cmocka_unit_test(a_health_file_of_format_1_opens),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
