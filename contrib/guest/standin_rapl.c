/* Energy counters for the guest: two packages of constant power behind the kernel's own powercap
 * files, under RAPL's names. As on real nodes, only root can read them, and they wrap. */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/powercap.h>

#define PACKAGES 2

static unsigned watts = 100;
module_param(watts, uint, 0444);
static unsigned long range_uj = 262143328850;
module_param(range_uj, ulong, 0444);

static struct powercap_control_type *rapl;
static struct powercap_zone *packages[PACKAGES];

static int get_energy(struct powercap_zone *zone, u64 *energy_uj)
{
    *energy_uj = ktime_to_us(ktime_get()) * watts % range_uj;
    return 0;
}

static int get_range(struct powercap_zone *zone, u64 *range)
{
    *range = range_uj;
    return 0;
}

static const struct powercap_zone_ops zone_ops = {
    .get_energy_uj = get_energy,
    .get_max_energy_range_uj = get_range,
};

/* A zone must provide these even if it has no limits to set. */
static int get_no_limit(struct powercap_zone *zone, int constraint, u64 *value)
{
    return -ENODATA;
}

static int set_no_limit(struct powercap_zone *zone, int constraint, u64 value)
{
    return -ENODATA;
}

static const struct powercap_zone_constraint_ops no_limits = {
    .get_power_limit_uw = get_no_limit,
    .set_power_limit_uw = set_no_limit,
    .get_time_window_us = get_no_limit,
    .set_time_window_us = set_no_limit,
};

static void standin_unload(void)
{
    int i;

    for (i = 0; i < PACKAGES; i++)
        if (!IS_ERR_OR_NULL(packages[i]))
            powercap_unregister_zone(rapl, packages[i]);
    powercap_unregister_control_type(rapl);
}

static int __init standin_load(void)
{
    char name[16];
    int i;

    if (range_uj == 0)
        return -EINVAL;
    rapl = powercap_register_control_type(NULL, "intel-rapl", NULL);
    if (IS_ERR(rapl))
        return PTR_ERR(rapl);
    for (i = 0; i < PACKAGES; i++) {
        snprintf(name, sizeof name, "package-%d", i);
        packages[i] = powercap_register_zone(NULL, rapl, name, NULL, &zone_ops, 0, &no_limits);
        if (IS_ERR(packages[i])) {
            standin_unload();
            return PTR_ERR(packages[i]);
        }
    }
    return 0;
}

module_init(standin_load);
module_exit(standin_unload);
MODULE_DESCRIPTION("Stand-in for RAPL in Weft's test guest");
/* The kernel exports powercap's functions only to modules that declare this. */
MODULE_LICENSE("GPL");
