#include "spank/srun_options.h"

#include <stddef.h>

#define IF_PRESENT __attribute__((weak, visibility("default")))

struct slurm_opt;
extern IF_PRESENT struct slurm_opt opt;
extern IF_PRESENT bool slurm_option_isset(struct slurm_opt *options, const char *name);
extern IF_PRESENT char *slurm_option_get(struct slurm_opt *options, const char *name);
extern IF_PRESENT int slurm_option_set(struct slurm_opt *options, const char *name,
                                       const char *value, bool early);
extern IF_PRESENT bool slurm_option_reset(struct slurm_opt *options, const char *name);

static bool available(void)
{
    return &opt && slurm_option_isset && slurm_option_get && slurm_option_set && slurm_option_reset;
}

bool srun_option_is_set(const char *name)
{
    return available() && slurm_option_isset(&opt, name);
}

const char *srun_option_get(const char *name)
{
    return srun_option_is_set(name) ? slurm_option_get(&opt, name) : NULL;
}

void srun_option_set(const char *name, const char *value)
{
    if (available())
        slurm_option_set(&opt, name, value, false);
}

void srun_option_reset(const char *name)
{
    if (available())
        slurm_option_reset(&opt, name);
}
