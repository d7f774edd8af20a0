/* The command line of weft-varbench. */
#ifndef WEFT_VARBENCH_OPTIONS_H
#define WEFT_VARBENCH_OPTIONS_H

#include "common/util/error.h"
#include "contrib/varbench/kernel.h"

struct options {
    const struct kernel *kernel;
    long iterations;
    double iteration_s;
    long passes;        /* in an iteration; 0 for as many as take iteration_s */
    size_t bytes;       /* 0 to follow the caches */
    const char *output; /* NULL for standard output */
    bool quiet;
    bool help;
};

int options_parse(struct options *options, int argc, char **argv, struct errmsg *err);
void options_print_help(void);

#endif
