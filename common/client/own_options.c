#include "common/client/own_options.h"

#include <getopt.h>
#include <string.h>

#define IF_PRESENT __attribute__((weak, visibility("default")))

struct slurm_opt;
extern IF_PRESENT struct slurm_opt opt;
extern IF_PRESENT bool slurm_option_isset(struct slurm_opt *options, const char *name);
extern IF_PRESENT char *slurm_option_get(struct slurm_opt *options, const char *name);
extern IF_PRESENT int slurm_option_set(struct slurm_opt *options, const char *name,
                                       const char *value, bool early);
extern IF_PRESENT bool slurm_option_reset(struct slurm_opt *options, const char *name);
extern IF_PRESENT struct option *slurm_option_table_create(struct slurm_opt *options,
                                                           char **letters);
extern IF_PRESENT bool slurm_option_set_by_cli(struct slurm_opt *options, int id);

bool own_options_are_available(void)
{
    return &opt && slurm_option_isset && slurm_option_get && slurm_option_set &&
           slurm_option_reset && slurm_option_table_create && slurm_option_set_by_cli;
}

bool own_option_is_set(const char *name)
{
    return own_options_are_available() && slurm_option_isset(&opt, name);
}

/* An option's id differs between releases, and is found in the table for getopt_long(). */
bool own_option_is_typed(const char *name)
{
    static const struct option *table;
    static char *letters;
    if (!own_option_is_set(name))
        return false;
    if (!table)
        table = slurm_option_table_create(&opt, &letters);
    for (const struct option *option = table; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return slurm_option_set_by_cli(&opt, option->val);
    return false;
}

const char *own_option_get(const char *name)
{
    return own_option_is_set(name) ? slurm_option_get(&opt, name) : NULL;
}

void own_option_set(const char *name, const char *value)
{
    if (own_options_are_available())
        slurm_option_set(&opt, name, value, false);
}

void own_option_reset(const char *name)
{
    if (own_options_are_available())
        slurm_option_reset(&opt, name);
}
