/* The power service and the saved limits, with plain files in place of sysfs. CPUs 0 and 1 are
 * threads of one core with a policy each; 2 and 3 share a policy, as do 4 and 5. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "node/ipc/power_client.h"
#include "node/power/node_calibration.h"
#include "node/sysfs/sysfs.h"
#include "node/topo/cpuset.h"
#include "spank/power/power_service.h"
#include "spank/power/step_energy.h"

#define TOP_KHZ 3000000
#define CPU_FILE "%s/devices/system/cpu/cpu%d/%s"
#define MAX_FREQ "cpufreq/scaling_max_freq"

static char root[64];
static const struct cpufreq_paths paths = {root, root};
static hwloc_bitmap_t step_cpus;
static struct power_service *service;

static const char *cpu_file(int cpu, const char *file)
{
    static char path[256];
    snprintf(path, sizeof path, CPU_FILE, root, cpu, file);
    return path;
}

static void put(int cpu, const char *file, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s", cpu_file(cpu, file));
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fprintf(out, "%s\n", text);
    fclose(out);
}

static uint64_t get(int cpu, const char *file)
{
    uint64_t number = 0;
    sysfs_number(&number, "%s", cpu_file(cpu, file));
    return number;
}

static void await_limit(int cpu, uint64_t freq_khz)
{
    for (int i = 0; i < 30000 && get(cpu, MAX_FREQ) != freq_khz; i++)
        usleep(1000);
    assert_int_equal(get(cpu, MAX_FREQ), freq_khz);
}

static int set_up(void **state)
{
    (void)state;
    static const char *const policies[] = {"0", "1", "2 3", "2 3", "4 5", "4 5"};
    snprintf(root, sizeof root, "/tmp/weft-power.XXXXXX");
    assert_non_null(mkdtemp(root));
    for (int cpu = 0; cpu < 6; cpu++) {
        if (cpu == 3 || cpu == 5) {
            put(cpu, "online", "1");
            const char *policy = cpu == 3 ? "../cpu2/cpufreq" : "../cpu4/cpufreq";
            assert_int_equal(symlink(policy, cpu_file(cpu, "cpufreq")), 0);
            continue;
        }
        put(cpu, "cpufreq/affected_cpus", policies[cpu]);
        put(cpu, "cpufreq/related_cpus", policies[cpu]);
        put(cpu, "cpufreq/scaling_min_freq", "1000000");
        put(cpu, "cpufreq/scaling_cur_freq", "2500000");
        put(cpu, MAX_FREQ, "3000000");
        if (cpu < 2)
            put(cpu, "topology/thread_siblings_list", "0-1");
    }
    step_cpus = cpuset_parse("0-4", NULL);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    power_service_stop(service);
    service = NULL;
    hwloc_bitmap_free(step_cpus);
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void log_error(const char *text)
{
    fprintf(stderr, "%s\n", text);
}

static int connect_as_owner(uid_t owner)
{
    if (!service)
        service = power_service_start(
            &(struct power_service_settings){paths, step_cpus, owner, .log_error = log_error},
            NULL);
    assert_non_null(service);
    return power_connect(power_service_name(service), NULL);
}

static int join(int cpu)
{
    int fd = connect_as_owner(getuid());
    assert_int_equal(power_join(fd, &cpu, 1, NULL), 0);
    return fd;
}

/* Returns when the service has acted on it. */
static struct power_reply request_frequency(int fd, int64_t freq_khz)
{
    struct power_reply reply = {0};
    assert_int_equal(power_limit(fd, (struct frequency_plan){0, {{freq_khz, INT64_MAX}}}, NULL), 0);
    power_ask(fd, POWER_STATUS, &reply, NULL);
    return reply;
}

/* As a killed slurmstepd does. */
static void die_with_cpu_slowed(int cpu)
{
    pid_t child = fork();
    if (child == 0) {
        struct cpufreq_claim *claim = cpufreq_claim(&paths, cpu, NULL);
        _exit(!claim || cpufreq_limit(claim, 1000000, NULL) < 0);
    }
    int status = -1;
    assert_true(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(get(cpu, MAX_FREQ), 1000000);
}

static void a_shared_domain_runs_at_the_highest_request(void **state)
{
    (void)state;
    for (int cpu = 0; cpu <= 2; cpu += 2) {
        int idle = join(cpu), critical = join(cpu + 1);
        assert_false(request_frequency(idle, 1000000).status.alone);
        assert_int_equal(get(cpu, MAX_FREQ), TOP_KHZ);
        request_frequency(critical, 1950000);
        assert_int_equal(get(cpu, MAX_FREQ), 2000000);
        assert_int_equal(get(cpu + 1, MAX_FREQ), 2000000);
        close(idle);
        close(critical);
        await_limit(cpu, TOP_KHZ);
    }
}

static void a_job_controls_only_its_own_cpus_and_only_within_their_range(void **state)
{
    (void)state;
    /* CPU 4 comes last: its domain outlives its connection by a moment, and CPU 5 would join it. */
    const int foreign[] = {5, -1, 1 << 30, 4};
    for (size_t i = 0; i < 4; i++) {
        int fd = join(foreign[i]);
        struct power_reply reply = request_frequency(fd, 1000000);
        assert_contains(reply.refusal.text, foreign[i] == 4 ? "shares its" : "none of its step's");
        assert_int_equal(get(4, MAX_FREQ), TOP_KHZ);
        close(fd);
    }
    int fd = join(2);
    assert_true(request_frequency(fd, 1).status.alone);
    assert_int_equal(get(2, MAX_FREQ), 1000000);
    request_frequency(fd, 9000000);
    assert_int_equal(get(2, MAX_FREQ), TOP_KHZ);
    close(fd);
}

static void another_user_is_not_served(void **state)
{
    (void)state;
    int cpu = 2, fd = connect_as_owner(getuid() + 1);
    assert_int_equal(power_join(fd, &cpu, 1, NULL), -1);
    close(fd);
}

static void control_ends_with_the_step_or_with_an_invalid_request(void **state)
{
    (void)state;
    int invalid = join(0), valid = join(2);
    request_frequency(invalid, 1000000);
    request_frequency(valid, 1000000);
    assert_int_equal(send(invalid, "slower", 6, 0), 6);
    await_limit(0, TOP_KHZ);
    assert_int_equal(get(2, MAX_FREQ), 1000000);

    power_service_stop(service);
    service = NULL;
    assert_int_equal(get(2, MAX_FREQ), TOP_KHZ);
    assert_int_equal(power_limit(valid, (struct frequency_plan){0}, NULL), -1);
    close(invalid);
    close(valid);
}

static void a_frequency_plan_advances_without_further_requests(void **state)
{
    (void)state;
    int fd = join(2);
    int64_t now_ns = clock_monotonic_ns();
    struct frequency_plan plan = {now_ns + 2000000,
                                  {{1200000, now_ns + 4000000}, {2200000, INT64_MAX}}};
    assert_int_equal(power_limit(fd, plan, NULL), 0);
    await_limit(2, 2200000);

    struct power_status status = {0};
    for (int i = 0; i < 3000 && !(status.achieved_khz > 0); i++, usleep(10000))
        status = request_frequency(fd, 2200000).status;
    assert_true(status.achieved_khz == 2500000 && status.requested_khz <= 2200000);

    plan.stages[1].until_ns = clock_monotonic_ns() + 2000000;
    assert_int_equal(power_limit(fd, plan, NULL), 0);
    await_limit(2, TOP_KHZ);
    close(fd);
}

static void a_suspended_rank_leaves_its_core_at_full_speed(void **state)
{
    (void)state;
    close(connect_as_owner(getuid()));
    pid_t child = fork();
    if (child == 0) {
        int cpu = 2, fd = power_connect(power_service_name(service), NULL);
        power_join(fd, &cpu, 1, NULL);
        request_frequency(fd, 1000000);
        for (int i = 0; i < 6000; i++)
            usleep(10000);
        _exit(0);
    }
    assert_true(child > 1);
    await_limit(2, 1000000);
    kill(child, SIGSTOP);
    await_limit(2, TOP_KHZ);
    kill(child, SIGCONT);
    await_limit(2, 1000000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    await_limit(2, TOP_KHZ);
}

static void recovery_lowers_the_minimum_first_and_skips_a_live_owner(void **state)
{
    (void)state;
    put(0, MAX_FREQ, "2000000");
    die_with_cpu_slowed(0);
    put(0, "cpufreq/scaling_min_freq", "2500000");
    int fd = join(2);
    request_frequency(fd, 1500000);
    assert_int_equal(cpufreq_recover(&paths, NULL), 1);
    assert_int_equal(get(0, MAX_FREQ), 2000000);
    assert_int_equal(get(0, "cpufreq/scaling_min_freq"), 1000000);
    assert_int_equal(get(2, MAX_FREQ), 1500000);
    close(fd);
}

static void recovery_continues_after_a_failure_and_retries(void **state)
{
    (void)state;
    struct errmsg err;
    die_with_cpu_slowed(0);
    die_with_cpu_slowed(2);
    assert_int_equal(remove(cpu_file(0, MAX_FREQ)), 0);
    assert_int_equal(cpufreq_recover(&paths, &err), -1);
    assert_contains(err.text, "failed to restore scaling_max_freq of CPU 0");
    assert_int_equal(get(2, MAX_FREQ), TOP_KHZ);
    put(0, MAX_FREQ, "1000000");
    assert_int_equal(cpufreq_recover(&paths, NULL), 1);
    assert_int_equal(get(0, MAX_FREQ), TOP_KHZ);
}

static void the_next_owner_first_restores_saved_limits_of_format_1(void **state)
{
    (void)state;
    char sample[80];
    const char *source = getenv("TEST_SRCDIR");
    assert_int_equal(
        sysfs_text(sample, sizeof sample, "%s/tests/data/cpufreq-1.txt", source ? source : "."), 0);
    die_with_cpu_slowed(2);
    int saved = sysfs_open(O_WRONLY | O_TRUNC, "%s/cpufreq/2", root);
    dprintf(saved, "%s\n", sample);
    close(saved);

    int fd = join(2);
    assert_int_equal(request_frequency(fd, 0).status.range.top_khz, 2600000);
    close(fd);
}

static void nothing_is_written_for_a_core_that_was_never_slowed(void **state)
{
    (void)state;
    struct cpufreq_claim *claim = cpufreq_claim(&paths, 0, NULL);
    assert_non_null(claim);
    put(0, MAX_FREQ, "2800000");
    assert_int_equal(cpufreq_limit(claim, 0, NULL), 0);
    assert_int_equal(cpufreq_release(claim, NULL), 0);
    assert_int_equal(get(0, MAX_FREQ), 2800000);
}

static void a_core_that_is_being_cooled_is_not_claimed(void **state)
{
    (void)state;
    struct errmsg err;
    put(0, "cpufreq/cpuinfo_max_freq", "3500000");
    put(0, "../../../../class/thermal/cooling_device3/type", "Processor");
    put(0, "../../../../class/thermal/cooling_device3/cur_state", "2");
    assert_null(cpufreq_claim(&paths, 0, &err));
    assert_contains(err.text, "thermal or firmware cap");
}

static void a_calibration_of_format_1_holds_until_the_governor_changes(void **state)
{
    (void)state;
    char sample[128];
    const char *source = getenv("TEST_SRCDIR");
    assert_int_equal(
        sysfs_text(sample, sizeof sample, "%s/tests/data/calibration-1.txt", source ? source : "."),
        0);
    put(0, "../../../../calibration", sample);
    put(0, "cpufreq/scaling_driver", "intel_pstate");
    put(0, "cpufreq/scaling_governor", "performance");
    struct calibration kept = node_calibration_get(&paths, step_cpus);
    assert_true(kept.effect == LIMIT_WORKS && kept.latency_ns == 640000 &&
                kept.busy_khz == 2600000);
    put(0, "cpufreq/scaling_governor", "powersave");
    assert_false(node_calibration_read(&paths, 0, &kept, NULL));
    assert_int_equal(kept.latency_ns, FREQUENCY_ASSUMED_LATENCY_NS);
}

static void steps_share_one_rate_of_energy_readings(void **state)
{
    (void)state;
    struct power_energy energy = {0};
    int64_t start_ns = clock_monotonic_ns();
    for (int i = 0; i < 3; i++) {
        struct step_energy step = {root, root, step_cpus, .lock = PTHREAD_MUTEX_INITIALIZER};
        step_energy_read(&step, &energy, NULL);
    }
    assert_true(clock_monotonic_ns() - start_ns >= 200 * MS_NS);
}

#define POWER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POWER_TEST(a_shared_domain_runs_at_the_highest_request),
        POWER_TEST(a_job_controls_only_its_own_cpus_and_only_within_their_range),
        POWER_TEST(nothing_is_written_for_a_core_that_was_never_slowed),
        POWER_TEST(a_core_that_is_being_cooled_is_not_claimed),
        POWER_TEST(a_calibration_of_format_1_holds_until_the_governor_changes),
        POWER_TEST(steps_share_one_rate_of_energy_readings),
        POWER_TEST(another_user_is_not_served),
        POWER_TEST(control_ends_with_the_step_or_with_an_invalid_request),
        POWER_TEST(a_frequency_plan_advances_without_further_requests),
        POWER_TEST(a_suspended_rank_leaves_its_core_at_full_speed),
        POWER_TEST(recovery_lowers_the_minimum_first_and_skips_a_live_owner),
        POWER_TEST(recovery_continues_after_a_failure_and_retries),
        POWER_TEST(the_next_owner_first_restores_saved_limits_of_format_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
