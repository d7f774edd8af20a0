#include "cli/lib/site/health.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/step_registry.h"
#include "cli/lib/scontrol.h"

#define STALE_S (3L * HEALTH_FILE_PERIOD_S)
#define STARTING_S 20

static struct conf_text setting_of(const char *config, const char *key)
{
    struct conf_text value = {""};
    scontrol_find(config, key, value.text, sizeof value.text);
    return value;
}

static enum health_state judge_module(const char *config, struct controller_health *record,
                                      struct errmsg *detail)
{
    if (!conf_list_has(setting_of(config, "SelectType").text, "cons_tres_weft")) {
        error_format(detail, "SelectType is not Weft's");
        return HEALTH_UNUSED;
    }
    char path[PATH_MAX + sizeof HEALTH_FILE_NAME + 1];
    struct conf_text directory = setting_of(config, "StateSaveLocation");
    snprintf(path, sizeof path, "%s/" HEALTH_FILE_NAME, directory.text);
    if (access(directory.text, X_OK) < 0 || (access(path, R_OK) < 0 && errno == EACCES)) {
        error_format(detail, "only the controller's host shows it, to root or SlurmUser");
        return HEALTH_UNKNOWN;
    }
    long now = time(NULL), boot = strtol(setting_of(config, "BOOT_TIME").text, NULL, 10);
    bool is_current = health_file_read(path, record, NULL) == 0 && record->time >= boot;
    if (is_current && now - record->time <= STALE_S) {
        error_format(detail, "Weft %s allocates lanes", record->release);
        return HEALTH_GOOD;
    }
    if (is_current)
        error_format(detail,
                     "it has not written " HEALTH_FILE_NAME " for %ld s; StateSaveLocation "
                     "may be full or hung",
                     now - record->time);
    else
        error_format(detail,
                     "it has not written " HEALTH_FILE_NAME " since slurmctld started %ld s "
                     "ago; look for 'weft:' in slurmctld's log",
                     now - boot);
    return now - boot < STARTING_S ? HEALTH_UNKNOWN : HEALTH_FAILED;
}

struct module_health health_of_module(const char *config)
{
    struct module_health health = {0};
    health.module.state = judge_module(config, &health.record, &health.module.detail);
    health.store = health.module;
    if (health.module.state == HEALTH_FAILED)
        health.store = (struct part_health){HEALTH_UNKNOWN, {"the select plugin does not report"}};
    else if (health.module.state == HEALTH_GOOD && *health.record.store_error.text)
        health.store = (struct part_health){HEALTH_FAILED, health.record.store_error};
    else if (health.module.state == HEALTH_GOOD)
        error_format(&health.store.detail, "profiles: %ld; runs not yet written: %ld",
                     health.record.profiles, health.record.unwritten_runs);
    return health;
}

void node_paths_find(const char *path, glob_t *found)
{
    char pattern[PATH_MAX];
    const char *mark = strstr(path, "%n");
    snprintf(pattern, sizeof pattern, "%.*s%s%s",
             (int)(mark ? (size_t)(mark - path) : strlen(path)), path, mark ? "*" : "",
             mark ? mark + 2 : "");
    *found = (glob_t){0};
    glob(pattern, 0, NULL, found);
}

void node_of_path(const char *path, const char *found, char *node, size_t size)
{
    const char *mark = strstr(path, "%n");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    if (mark && strlen(found) + 2 > strlen(path))
        snprintf(node, size, "%.*s", (int)(strlen(found) + 2 - strlen(path)),
                 found + (mark - path));
    else
        snprintf(node, size, "%.*s", (int)strcspn(host, "."), host);
}

size_t health_of_agents(const struct plugstack *stack,
                        struct agent_health agents[HEALTH_MAX_AGENTS])
{
    if (stack->config.off || !node_config_has_agent(&stack->config))
        return 0;
    glob_t found;
    size_t count = 0;
    node_paths_find(stack->config.state_dir, &found);
    for (; count < found.gl_pathc && count < HEALTH_MAX_AGENTS; count++) {
        struct agent_health *agent = &agents[count];
        int running = step_registry_probe_agent(found.gl_pathv[count]);
        node_of_path(stack->config.state_dir, found.gl_pathv[count], agent->node,
                     sizeof agent->node);
        agent->part =
            running > 0 ? (struct part_health){HEALTH_GOOD, {"it is running"}}
            : running == 0
                ? (struct part_health){HEALTH_FAILED, {"it is not running; restart slurmd"}}
                : (struct part_health){HEALTH_UNKNOWN, {"only root can see it"}};
    }
    globfree(&found);
    return count;
}
