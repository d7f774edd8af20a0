#include "pmpi/core/settings.h"

#include <limits.h>

#include "common/job/options.h"
#include "common/job/vouch_token.h"
#include "common/util/parse.h"
#include "common/util/setting.h"
#include "node/ipc/heartbeat.h"
#include "node/ipc/power_client.h"
#include "node/ipc/summary_socket.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/notes.h"

/* A warning may come before MPI starts. */
struct config config = {.print = PRINT_WARNINGS};

static int parse_modes(const char *text, void *modes, struct errmsg *err)
{
    return slack_modes_parse(text, modes, err);
}

/* Yes, no, or a list of events. */
static int parse_counters(const char *text, void *member, struct errmsg *err)
{
    (void)err;
    struct counter_choice *counters = member;
    if (parse_bool(text, &counters->enabled, NULL) < 0)
        counters->events = text;
    return 0;
}

static int parse_segment_id(const char *text, void *id, struct errmsg *err)
{
    return parse_long(text, 0, INT_MAX, id, err);
}

static void warn_invalid(const char *name, const char *cause)
{
    notes_warn_about(name, "ignored invalid %s: %s; using the default", name, cause);
}

#define AT(member) .offset = offsetof(struct config, member)
#define THRESHOLD(member)                                                                          \
    AT(thresholds.member), .min = least_thresholds.member, .max = greatest_thresholds.member

void config_read(void)
{
    static const char *const print_names[] = {"nothing", "warnings", "findings", NULL};
    const struct setting table[] = {
        {DEFAULT_SLACK_VARIABLE, SETTING_CUSTOM, AT(modes), .parse = parse_modes},
        {job_option_table[OPTION_SLACK].variable, SETTING_CUSTOM, AT(modes), .parse = parse_modes},
        {"WEFT_REPORT", SETTING_STRING, AT(report_path)},
        {"WEFT_PRINT", SETTING_CHOICE, AT(print), .choices = print_names},
        {"WEFT_ALL_RANKS", SETTING_BOOL, AT(all_ranks)},
        {"WEFT_COUNTERS", SETTING_CUSTOM, AT(counters), .parse = parse_counters},
        {"WEFT_IMBALANCE_MS", SETTING_NUMBER, THRESHOLD(imbalance_ms)},
        {"WEFT_IMBALANCE_SHARE", SETTING_NUMBER, THRESHOLD(imbalance_share)},
        {"WEFT_CRITICAL_SHARE", SETTING_NUMBER, THRESHOLD(share)},
        {"WEFT_CONFIDENCE", SETTING_NUMBER, THRESHOLD(confidence)},
        {"WEFT_MODEL", SETTING_STRING, AT(model_path)},
        {"WEFT_PHASES", SETTING_STRING, AT(phases_directory)},
        {"WEFT_SLOWDOWN_BUDGET", SETTING_NUMBER, AT(budget_pct), .min = DVFS_LEAST_BUDGET_PCT,
         .max = DVFS_GREATEST_BUDGET_PCT},
        {DVFS_POLICY_VARIABLE, SETTING_CHOICE, AT(dvfs_mode), .choices = dvfs_mode_names},
        {"WEFT_LEND_ACROSS_NUMA", SETTING_BOOL, AT(lend_across_numa)},
        {"WEFT_DEADLINE", SETTING_NUMBER, AT(deadline_s), .min = 0.001, .max = 1e9},
        {"WEFT_SYSFS", SETTING_STRING, AT(sysfs_root)},
        {POWER_VARIABLE, SETTING_STRING, AT(power_socket)},
        {SUMMARY_SOCKET_VARIABLE, SETTING_STRING, AT(summary_socket)},
        {VOUCH_VARIABLE, SETTING_STRING, AT(vouch_token)},
        {HEARTBEAT_VARIABLE, SETTING_CUSTOM, AT(heartbeat_id), .parse = parse_segment_id},
        {0},
    };
    bool unasked = variable_is_set(DEFAULT_SLACK_VARIABLE) &&
                   !variable_is_set(job_option_table[OPTION_SLACK].variable);
    config = (struct config){
        .modes = SLACK_REPORT,
        .report_path = unasked ? "off" : NULL,
        .print = unasked ? PRINT_NOTHING : PRINT_WARNINGS,
        .counters.enabled = true,
        .thresholds = default_thresholds,
        .budget_pct = DVFS_DEFAULT_BUDGET_PCT,
        .dvfs_mode = DVFS_MODEL,
        .sysfs_root = "/sys",
        .heartbeat_id = -1,
    };
    settings_read_environment(table, &config, warn_invalid);
}
