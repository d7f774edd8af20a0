#include "pmpi/criticality/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/parse.h"
#include "model/criticality/weights.h"
#include "pmpi/world.h"

const char *setting_text(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static double number_or(double value, const char *name, double min, double max)
{
    struct errmsg err;
    const char *text = setting_text(name);
    if (text && parse_double(text, min, max, &value, &err) < 0)
        world_warn("ignoring %s: %s", name, err.text);
    return value;
}

struct thresholds setting_thresholds(void)
{
    const struct thresholds *usual = &default_thresholds;
    const struct thresholds *min = &least_thresholds, *max = &greatest_thresholds;
    return (struct thresholds){
        number_or(usual->imbalance_ms, "WEFT_IMBALANCE_MS", min->imbalance_ms, max->imbalance_ms),
        number_or(usual->imbalance_share, "WEFT_IMBALANCE_SHARE", min->imbalance_share,
                  max->imbalance_share),
        number_or(usual->share, "WEFT_CRITICAL_SHARE", min->share, max->share),
        number_or(usual->confidence, "WEFT_CONFIDENCE", min->confidence, max->confidence),
    };
}

double setting_budget_pct(void)
{
    return number_or(DVFS_DEFAULT_BUDGET_PCT, "WEFT_SLOWDOWN_BUDGET", DVFS_LEAST_BUDGET_PCT,
                     DVFS_GREATEST_BUDGET_PCT);
}

enum dvfs_mode setting_policy(void)
{
    struct errmsg err;
    int policy = DVFS_MODEL;
    const char *text = setting_text(DVFS_POLICY_VARIABLE);
    if (text && parse_choice(text, dvfs_mode_names, &policy, &err) < 0)
        world_warn("ignoring " DVFS_POLICY_VARIABLE ": %s", err.text);
    return (enum dvfs_mode)policy;
}

static int read_model(const char *path, struct weights *weights, struct errmsg *err)
{
    char text[WEIGHTS_MAX_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (length < 0)
        return error_set(err, "%s", strerror(cause));
    if (length > WEIGHTS_MAX_BYTES)
        return error_set(err, "it is too large to be a model");
    text[length] = '\0';
    return weights_parse(text, weights, err);
}

bool setting_model(struct weights *weights)
{
    struct {
        bool found;
        struct weights weights;
    } model = {0};
    struct errmsg err;
    const char *path = setting_text("WEFT_MODEL");
    if (world.rank == 0 && path) {
        model.found = read_model(path, &model.weights, &err) == 0;
        if (!model.found)
            world_warn("going on without the model %s: %s", path, err.text);
    }
    world_broadcast(&model, sizeof model, 0);
    *weights = model.weights;
    return model.found;
}
