#include "contrib/varbench/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/io/table.h"

enum {
    FORMAT = 1,
    PROGRESS_LINES = 10
};

static int write_failed(const struct output *output, struct errmsg *err)
{
    const char *path = output->options->output;
    return error_set(err, "cannot write %s: %s", path ? path : "the timings", strerror(errno));
}

int output_open(struct output *output, const struct options *options, int ranks, struct errmsg *err)
{
    *output = (struct output){.options = options,
                              .ranks = ranks,
                              .locations = calloc((size_t)ranks, sizeof *output->locations),
                              .seconds = calloc((size_t)ranks, sizeof *output->seconds)};
    if (!output->locations || !output->seconds)
        return error_set(err, "out of memory");
    if (!(output->out = options->output ? fopen(options->output, "we") : stdout))
        return write_failed(output, err);
    fputs("rank,iteration,seconds,host,cpu,rate,kernel,format\n", output->out);
    return 0;
}

/* Prints whole lines: a launcher buffers by line, and hides whether the output is a terminal. */
static void show_progress(const struct output *output)
{
    const struct options *options = output->options;
    long done = output->done, all = options->iterations;
    if (!options->quiet && done * PROGRESS_LINES / all > (done - 1) * PROGRESS_LINES / all)
        fprintf(stderr, "weft-varbench: %3ld%%, %.4g %s a rank\n", 100 * done / all,
                output->work / output->time_s / 1e9, options->kernel->unit);
}

int output_add(struct output *output, double work, struct errmsg *err)
{
    for (int rank = 0; rank < output->ranks; rank++) {
        double seconds = output->seconds[rank];
        fprintf(output->out, "%d,%ld,%.9f,", rank, output->done, seconds);
        table_write_cell(output->out, output->locations[rank].host);
        fprintf(output->out, ",%d,%.6f,%s,%d\n", output->locations[rank].cpu, work / seconds / 1e9,
                output->options->kernel->name, FORMAT);
        output->work += work;
        output->time_s += seconds;
    }
    if (fflush(output->out) != 0 || ferror(output->out))
        return write_failed(output, err);
    output->done++;
    show_progress(output);
    return 0;
}

int output_close(struct output *output, struct errmsg *err)
{
    free(output->locations);
    free(output->seconds);
    return output->out && fclose(output->out) != 0 ? write_failed(output, err) : 0;
}
