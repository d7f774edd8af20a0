#include "common/job/options.h"

#include <stdio.h>
#include <string.h>

#include "common/util/parse.h"

#define DEADLINE_TARGET_PCT 2

const char *const job_class_names[] = {"unknown", "compute", "memory", "network", NULL};

static const char *const mode_names[] = {"report", "sleep", "dvfs", "lend", "elastic", "off", NULL};
static const unsigned mode_bits[] = {SLACK_REPORT, SLACK_SLEEP,   SLACK_DVFS,
                                     SLACK_LEND,   SLACK_ELASTIC, 0};

void slack_modes_format(unsigned modes, char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; mode_bits[i]; i++)
        if (modes & mode_bits[i])
            snprintf(text + strlen(text), size - strlen(text), "%s%s", *text ? "," : "",
                     mode_names[i]);
}

int slack_modes_parse(const char *text, unsigned *modes, struct errmsg *err)
{
    bool on;
    if (parse_bool(text, &on, NULL) == 0) {
        *modes = on ? SLACK_REPORT : 0;
        return 0;
    }
    unsigned found = 0;
    bool off = false;
    do {
        char word[64];
        size_t length = strcspn(text, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        int index;
        if (parse_choice(word, mode_names, &index, err) < 0)
            return -1;
        found |= mode_bits[index];
        off |= mode_bits[index] == 0;
        text += length;
    } while (*text++ == ',');
    if (off && found)
        return error_set(err, "'off' cannot be combined with another mode; give one or the other");
    if (found & SLACK_ELASTIC)
        found |= SLACK_LEND;
    *modes = off ? 0 : found | SLACK_REPORT;
    return 0;
}

static int parse_stripe(struct job_options *options, const char *value, struct errmsg *err)
{
    long lane = 0;
    bool on = true;
    bool numbered = parse_long(value, 0, 1, &lane, NULL) == 0;
    bool automatic = strcmp(value, "auto") == 0;
    if (!numbered && !automatic && parse_bool(value, &on, NULL) < 0)
        return error_set(err, "'%.64s' is not a lane; use 0, 1, auto, off or no value", value);
    options->stripe = on && !automatic;
    options->stripe_auto = automatic;
    options->stripe_declined = !on;
    options->lane_chosen = numbered;
    options->lane = (int)lane;
    return 0;
}

static int parse_spread(struct job_options *options, const char *value, struct errmsg *err)
{
    return parse_bool(value, &options->spread, err);
}

static int parse_class(struct job_options *options, const char *value, struct errmsg *err)
{
    int index;
    if (parse_choice(value, job_class_names + CLASS_COMPUTE, &index, err) < 0)
        return -1;
    options->declared_class = (enum job_class)(CLASS_COMPUTE + index);
    return 0;
}

static int parse_slack(struct job_options *options, const char *value, struct errmsg *err)
{
    return slack_modes_parse(value, &options->slack, err);
}

static int parse_protect(struct job_options *options, const char *value, struct errmsg *err)
{
    char number[64];
    size_t length = strlen(value);
    if (length > 0 && value[length - 1] == '%')
        length--;
    snprintf(number, sizeof number, "%.*s", (int)length, value);
    options->protects_deadline = strcmp(value, "deadline") == 0;
    if (options->protects_deadline || strcmp(number, "off") == 0) {
        options->protect_pct = options->protects_deadline ? DEADLINE_TARGET_PCT : 0;
        return 0;
    }
    return parse_double(number, 0.5, 90, &options->protect_pct, err);
}

static int parse_isolate(struct job_options *options, const char *value, struct errmsg *err)
{
    return parse_bool(value, &options->isolate, err);
}

static int parse_memory(struct job_options *options, const char *value, struct errmsg *err)
{
    static const char *const names[] = {"local", "strict", "off", NULL};
    int index;
    if (parse_choice(value, names, &index, err) < 0)
        return -1;
    options->memory = (enum memory_binding)index;
    return 0;
}

static int parse_print(struct job_options *options, const char *value, struct errmsg *err)
{
    return parse_bool(value, &options->print_binding, err);
}

static int parse_scavenge(struct job_options *options, const char *value, struct errmsg *err)
{
    return parse_bool(value, &options->scavenge, err);
}

const struct job_option job_option_table[OPTION_COUNT] = {
    [OPTION_STRIPE] = {"stripe", "WEFT_STRIPE", VALUE_OPTIONAL, "auto|0|1|off", "yes",
                       "Run on every second core of twice the nodes, beside a partner job; with "
                       "auto, only where that pays. The number picks the lane for a step in a "
                       "whole-node allocation.",
                       parse_stripe},
    [OPTION_SPREAD] = {"spread", "WEFT_SPREAD", VALUE_NONE, NULL, "yes",
                       "Run on every second core of twice the nodes, and keep the others idle.",
                       parse_spread},
    [OPTION_STRIPE_CLASS] = {"stripe-class", "WEFT_STRIPE_CLASS", VALUE_REQUIRED,
                             "compute|memory|network", NULL,
                             "Declare the resource that limits this job. By default it is learned.",
                             parse_class},
    [OPTION_SLACK] = {"slack", "WEFT_SLACK", VALUE_OPTIONAL, "MODE,...", "report",
                      "Measure how long MPI ranks wait, and use that time. Modes: report, sleep, "
                      "dvfs, lend, elastic, off.",
                      parse_slack},
    [OPTION_PROTECT] = {"protect", "WEFT_PROTECT", VALUE_OPTIONAL, "PERCENT|deadline", "5",
                        "Keep a striped job within PERCENT (5) of its speed without a partner, or "
                        "only as fast as its deadline requires.",
                        parse_protect},
    [OPTION_ISOLATE] = {"isolate", "WEFT_ISOLATE", VALUE_NONE, NULL, "yes",
                        "Build the lane from whole NUMA nodes or cache domains.", parse_isolate},
    [OPTION_LANE_MEM] = {"lane-mem", "WEFT_LANE_MEM", VALUE_REQUIRED, "local|strict|off", NULL,
                         "Take memory from the task's NUMA node first (local), only (strict), or "
                         "keep the memory policy (off).",
                         parse_memory},
    [OPTION_LANE_PRINT] = {"lane-print", "WEFT_LANE_PRINT", VALUE_NONE, NULL, "yes",
                           "Print each task's cores and memory, as read back from the kernel.",
                           parse_print},
    [OPTION_SCAVENGE] = {"scavenge", "WEFT_SCAVENGE", VALUE_NONE, NULL, "yes",
                         "Run this step on the cores of the job's other steps, only while those "
                         "are idle.",
                         parse_scavenge},
};

int job_options_set(struct job_options *options, enum option_id id, const char *value,
                    struct errmsg *err)
{
    const struct job_option *option = &job_option_table[id];
    if (!value || strcmp(value, "(null)") == 0)
        value = option->bare;
    if (!value)
        return error_set(err, "--%s requires a value: %s", option->name, option->value_name);
    if (option->parse(options, value, err) < 0)
        return error_wrap(err, "--%s", option->name);
    return 0;
}

int job_options_check(const struct job_options *options, struct errmsg *err)
{
    if (options->stripe_auto && (options->isolate || options->protect_pct > 0))
        return error_set(err,
                         "--%s requires a lane, which --stripe=auto may not give; use --stripe",
                         options->isolate ? "isolate" : "protect");
    if ((options->stripe || options->stripe_auto) && options->spread)
        return error_set(err, "--stripe shares the other lane and --spread keeps it idle; "
                              "give one of them");
    if (options->isolate && !job_options_want_lane(options))
        return error_set(err, "--isolate requires a lane; add --stripe or --spread");
    if (options->protect_pct > 0 && !options->stripe)
        return error_set(err, "--protect requires a partner; add --stripe");
    return 0;
}

bool job_options_want_lane(const struct job_options *options)
{
    return options->stripe || options->spread;
}
