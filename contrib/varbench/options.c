#include "contrib/varbench/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util/parse.h"

enum {
    MAX_COUNT = 1000000000,
    MAX_ITERATION_S = 3600
};

static const struct option table[] = {
    {"kernel", required_argument, NULL, 'k'},
    {"iterations", required_argument, NULL, 'i'},
    {"iteration-time", required_argument, NULL, 't'},
    {"passes", required_argument, NULL, 'p'},
    {"size", required_argument, NULL, 's'},
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

void options_print_help(void)
{
    puts("Usage: weft-varbench [OPTION...]\n\n"
         "An MPI program that gives every rank the same work, and writes as CSV how long each\n"
         "took in each iteration. It runs compact, spread or striped, as it is launched:\n"
         "  srun -n64 weft-varbench | weft variability -\n"
         "  srun -n64 --spread weft-varbench --kernel dgemm --output spread.csv\n"
         "  mpirun -n 8 weft exec --stripe=1 weft-varbench --output striped.csv\n\n"
         "  --kernel NAME           one of those below (stream)\n"
         "  --iterations N          how many to time (100)\n"
         "  --iteration-time S      about how long each lasts, in seconds (0.1)\n"
         "  --passes N              instead, how often each goes through the memory\n"
         "  --size BYTES            a rank's memory, such as 64M (from the size of the cache)\n"
         "  --output FILE           where the timings go (standard output)\n"
         "  --quiet                 no progress and no summary\n\n"
         "Kernels:");
    for (const struct kernel *const *kernel = kernels; *kernel; kernel++)
        printf("  %-24s%s\n", (*kernel)->name, (*kernel)->summary);
}

static int parse_kernel(const char *text, const struct kernel **kernel, struct errmsg *err)
{
    if ((*kernel = kernel_find(text)))
        return 0;
    error_format(err, "'%.64s' is not one of", text);
    for (const struct kernel *const *known = kernels; *known; known++) {
        size_t used = strlen(err->text);
        snprintf(err->text + used, sizeof err->text - used, " %s%s", (*known)->name,
                 known[1] ? "," : "");
    }
    return -1;
}

/* K, KB and KiB all mean 1,024, as they do for Slurm. */
static int parse_size(const char *text, size_t *bytes, struct errmsg *err)
{
    static const char units[] = "KMGTP";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end > text && isfinite(size);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += 1 + (strcasecmp(end + 1, "iB") == 0);
    }
    if (!has_number || (*end && strcasecmp(end, "B") != 0))
        return error_set(err, "'%.64s' is not a size such as 512K, 64M or 1.5G", text);
    if (size < KERNEL_MIN_BYTES || size > 0x1p60)
        return error_set(err, "'%.64s' is not between 4K and 1024P", text);
    *bytes = (size_t)size;
    return 0;
}

static int store(struct options *options, int code, const char *value, struct errmsg *err)
{
    switch (code) {
    case 'k':
        return parse_kernel(value, &options->kernel, err);
    case 'i':
        return parse_long(value, 1, MAX_COUNT, &options->iterations, err);
    case 't':
        return parse_double(value, 1e-6, MAX_ITERATION_S, &options->iteration_s, err);
    case 'p':
        return parse_long(value, 1, MAX_COUNT, &options->passes, err);
    case 's':
        return parse_size(value, &options->bytes, err);
    case 'o':
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    default:
        options->help = true;
        return 0;
    }
}

int options_parse(struct options *options, int argc, char **argv, struct errmsg *err)
{
    *options =
        (struct options){.kernel = kernel_find("stream"), .iterations = 100, .iteration_s = 0.1};
    for (int code, index = 0; (code = getopt_long(argc, argv, ":h", table, &index)) != -1;) {
        if (code == ':')
            return error_set(err, "%s requires a value", argv[optind - 1]);
        if (code == '?')
            return error_set(err, "'%.64s' is not an option", argv[optind - 1]);
        if (store(options, code, optarg, err) < 0)
            return error_wrap(err, "--%s", table[index].name);
    }
    return optind < argc ? error_set(err, "unexpected argument '%.64s'", argv[optind]) : 0;
}
