#include "contrib/varbench/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/io/table.h"

enum {
    FORMAT = 1,
    PROGRESS_LINES = 10
};

static int refuse_output(const struct journal *journal, struct errmsg *err)
{
    const char *path = journal->options->output;
    return error_set(err, "cannot write %s: %s", path ? path : "the timings", strerror(errno));
}

int journal_open(struct journal *journal, const struct options *options, int ranks,
                 struct errmsg *err)
{
    *journal = (struct journal){.options = options,
                                .ranks = ranks,
                                .seats = calloc((size_t)ranks, sizeof *journal->seats),
                                .seconds = calloc((size_t)ranks, sizeof *journal->seconds)};
    if (!journal->seats || !journal->seconds)
        return error_set(err, "out of memory");
    if (!(journal->out = options->output ? fopen(options->output, "we") : stdout))
        return refuse_output(journal, err);
    fputs("rank,iteration,seconds,host,cpu,rate,kernel,format\n", journal->out);
    return 0;
}

/* A launcher passes on whole lines, and hides whether they reach a terminal. */
static void show_progress(const struct journal *journal)
{
    const struct options *options = journal->options;
    long done = journal->done, all = options->iterations;
    if (!options->quiet && done * PROGRESS_LINES / all > (done - 1) * PROGRESS_LINES / all)
        fprintf(stderr, "weft-varbench: %3ld%%, %.4g %s a rank\n", 100 * done / all,
                journal->work / journal->time_s / 1e9, options->kernel->unit);
}

int journal_add(struct journal *journal, double work, struct errmsg *err)
{
    for (int rank = 0; rank < journal->ranks; rank++) {
        double seconds = journal->seconds[rank];
        fprintf(journal->out, "%d,%ld,%.9f,", rank, journal->done, seconds);
        table_write_cell(journal->out, journal->seats[rank].host);
        fprintf(journal->out, ",%d,%.6f,%s,%d\n", journal->seats[rank].cpu, work / seconds / 1e9,
                journal->options->kernel->name, FORMAT);
        journal->work += work;
        journal->time_s += seconds;
    }
    if (fflush(journal->out) != 0 || ferror(journal->out))
        return refuse_output(journal, err);
    journal->done++;
    show_progress(journal);
    return 0;
}

int journal_close(struct journal *journal, struct errmsg *err)
{
    free(journal->seats);
    free(journal->seconds);
    return journal->out && fclose(journal->out) != 0 ? refuse_output(journal, err) : 0;
}
