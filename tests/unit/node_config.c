/* The settings of plugstack.conf. */
#include "tests/unit/unit.h"

#include "common/util/array.h"
#include "node/config/node_config.h"

#define CONFIG(...) config_of((const char *[]){__VA_ARGS__, NULL})

static struct node_config config_of(const char *const *words)
{
    struct node_config config = node_config_defaults();
    for (; *words; words++)
        assert_int_equal(node_config_apply(&config, *words, NULL), 0);
    return config;
}

static void assert_defaults(const struct node_config *config)
{
    assert_string_equal(config->state_dir, "/run/weft");
    assert_string_equal(config->power_sysfs, "/sys");
    assert_string_equal(config->resctrl, "/sys/fs/resctrl");
    assert_true(config->bind && !config->dvfs && !node_config_energy(config) && !config->protect);
    assert_true(config->shutter_budget_pct == 0 && config->shutter_window_ms == 0);
    assert_true(config->watermarks.low_mbs == 0 && config->watermarks.high_mbs == 0);
    assert_int_equal(config->progress, PROGRESS_SETTING_AUTO);
    assert_true(node_config_discount_cap_pct(config, PROGRESS_INSTRUCTIONS) == 50);
    assert_true(node_config_discount_cap_pct(config, PROGRESS_HEARTBEAT) == 0);
}

static void every_key_takes_its_value(void **state)
{
    (void)state;
    struct node_config config =
        CONFIG("state_dir=/var/%n", "bind=no", "dvfs=yes", "power_sysfs=/tmp/sys",
               "protect_controls=Cache", "shutter=2.5", "shutter_window_ms=10", "progress=cpu-time",
               "max_discount=20", "self_reported_discount=30", "protect=on",
               "bandwidth_watermarks=100:200", "resctrl=/mnt/resctrl");
    assert_string_equal(config.state_dir, "/var/%n");
    assert_string_equal(config.power_sysfs, "/tmp/sys");
    assert_int_equal(config.protect_controls, 1 << CONTROL_PAUSE | 1 << CONTROL_CACHE);
    assert_string_equal(config.resctrl, "/mnt/resctrl");
    assert_true(!config.bind && config.dvfs && config.protect);
    assert_true(config.shutter_budget_pct == 2.5 && config.shutter_window_ms == 10);
    assert_true(config.watermarks.low_mbs == 100 && config.watermarks.high_mbs == 200);
    assert_int_equal(config.progress, PROGRESS_SETTING_CPU_TIME);
    assert_true(node_config_discount_cap_pct(&config, PROGRESS_HEARTBEAT) == 20);
    assert_int_equal(CONFIG("progress=heartbeat").progress, PROGRESS_SETTING_HEARTBEAT);
}

static void a_bare_key_means_yes_and_the_last_word_wins(void **state)
{
    (void)state;
    assert_true(CONFIG("protect").protect);
    assert_true(CONFIG("shutter").shutter_budget_pct == 1);
    assert_true(CONFIG("shutter", "shutter=no").shutter_budget_pct == 0);
    assert_null(CONFIG("resctrl=no").resctrl);
    assert_string_equal(CONFIG("resctrl=no", "resctrl").resctrl, "/sys/fs/resctrl");
}

static void energy_follows_dvfs_unless_it_is_given(void **state)
{
    (void)state;
    struct node_config config = CONFIG("energy=no", "dvfs");
    assert_false(node_config_energy(&config));
    config = CONFIG("energy");
    assert_true(node_config_energy(&config));
    config = CONFIG("dvfs");
    assert_true(node_config_energy(&config));
    assert_int_equal(node_config_apply(&config, "energy=never", NULL), -1);
    assert_false(node_config_energy(&config));
}

static void an_invalid_setting_is_named_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"no_such_key=1", "no_such_key"},
        {"state_dir=run", "not an absolute path"},
        {"power_sysfs", "power_sysfs"},
        {"protect_controls=cache,", "not a list"},
        {"protect_controls=", "not a list"},
        {"bind=maybe", "bind"},
        {"shutter=11", "shutter"},
        {"shutter_window_ms=0", "shutter_window_ms"},
        {"progress=instructions", "auto, cpu-time or heartbeat"},
        {"max_discount=101", "max_discount"},
        {"bandwidth_watermarks=100", "LOW:HIGH"},
        {"bandwidth_watermarks=200:100", "bandwidth_watermarks"},
        {"resctrl=sys", "resctrl"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct node_config config = node_config_defaults();
        struct errmsg err;
        assert_int_equal(node_config_apply(&config, cases[i][0], &err), -1);
        assert_contains(err.text, cases[i][1]);
        assert_defaults(&config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_takes_its_value),
        cmocka_unit_test(a_bare_key_means_yes_and_the_last_word_wins),
        cmocka_unit_test(energy_follows_dvfs_unless_it_is_given),
        cmocka_unit_test(an_invalid_setting_is_named_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
