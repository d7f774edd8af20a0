#include "selector/compat/running_slurm.h"

#include "selector/compat/compat.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define VERSION_PARTS(version)                                                                     \
    SLURM_VERSION_MAJOR(version), SLURM_VERSION_MINOR(version), SLURM_VERSION_MICRO(version)

/* NOLINTNEXTLINE(readability-redundant-declaration): some releases of Slurm declare it too */
PLUGIN_EXPORT extern const char plugin_type[];
PLUGIN_EXPORT uint32_t plugin_version = SLURM_VERSION_NUMBER;

static char mismatch[160];

/* No function of Slurm's returns its micro version, but every plugin that it accepts has it. This
 * one is in every installation, and keeps no state. */
static uint32_t version_of_a_stock_plugin(void)
{
    void *symbol;
    plugin_handle_t plugin =
        plugin_load_and_link("hash/k12", 1, (const char *[]){"plugin_version"}, &symbol);
    if (plugin == PLUGIN_INVALID_HANDLE)
        return plugin_version;
    uint32_t version = *(const uint32_t *)symbol;
    dlclose(plugin);
    return version;
}

/* Slurm reads plugin_version before it calls init(). */
__attribute__((constructor)) static void claim_running_version(void)
{
    uint32_t built_for = plugin_version;
    plugin_version = version_of_a_stock_plugin();
    if (plugin_version == built_for)
        return;
    snprintf(mismatch, sizeof mismatch,
             "%s disabled: it was built for Slurm %u.%02u.%u, and this is Slurm %u.%02u.%u; "
             "rebuild Weft",
             plugin_type, VERSION_PARTS(built_for), VERSION_PARTS(plugin_version));
    if (strcmp(program_invocation_short_name, "slurmctld") == 0)
        error("weft: %s", mismatch);
}

uint32_t running_slurm_version(void)
{
    return plugin_version;
}

const char *running_slurm_mismatch(void)
{
    return mismatch[0] ? mismatch : NULL;
}
