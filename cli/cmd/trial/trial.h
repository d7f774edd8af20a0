/* A trial: its programs, their layouts, and what was measured. */
#ifndef WEFT_CLI_CMD_TRIAL_TRIAL_H
#define WEFT_CLI_CMD_TRIAL_TRIAL_H

#include "cli/cmd/trial/meter.h"
#include "cli/lib/page/page.h"
#include "common/util/vector.h"
#include "model/analysis/trial.h"

/* One program's runs in one layout. */
struct series {
    VECTOR(double) seconds; /* for a reference partner, those of a fixed amount of work */
    double joules, metered_s;
};

struct program {
    const char *name;
    const char *const *command; /* NULL for a reference partner, which is weft-varbench */
    const char *kernel, *size;  /* of a reference partner; `size` may be NULL */
    const char *mpi;            /* for srun --mpi; NULL for Slurm's default */
    enum job_class class;       /* of a reference partner */
    struct series compact, spread;
    struct series striped;    /* of a partner, beside the job */
    struct series job_beside; /* of the job, beside this partner */
};

struct trial {
    struct allocation alloc;
    const char *directory;
    long runs;
    bool tries_halved;
    struct program job, partners[TRIAL_MAX_PARTNERS];
    size_t partner_count;

    struct series halved;
    struct errmsg halved_failure; /* empty unless the run with half of the ranks failed */
    struct meter meter;
    enum job_class hint;
    double launch_s;    /* of a step that does nothing */
    double iteration_s; /* of the reference partners */
    int logs;           /* how many log files exist */
    bool complete;
};

/* Whatever was measured before a failure stays in the trial. */
int trial_run(struct trial *trial, struct errmsg *err);
void trial_clear(struct trial *trial);

int trial_make_directory(const struct trial *trial, struct errmsg *err);

struct trial_path {
    char text[PATH_MAX];
};
struct trial_path trial_path(const struct trial *trial, const char *name);

struct repeats series_repeats(const struct series *series);
double series_watts(const struct series *series); /* NAN if energy could not be read */
struct ratio program_speedup(const struct program *program, const struct series *series);

/* One line of the result. Values that do not apply are NAN. */
struct trial_row {
    const char *layout;
    const struct program *partner; /* NULL unless the layout is "striped" */
    const struct series *series;
    struct ratio speedup, partner_speedup, stp;
    double see;
};

struct trial_result {
    const struct trial *trial;
    struct trial_metrics metrics;
    struct trial_verdict verdict;
    struct trial_row rows[3 + TRIAL_MAX_PARTNERS]; /* only those with runs */
    size_t row_count;
    char advice[512], ranks_advice[768];
};
void trial_evaluate(const struct trial *trial, struct trial_result *result);

/* For page_write(). `data` is a struct trial_result. */
void trial_describe(const void *data, struct page *page);

/* Writes speedups.csv and trial.json, and prints the latter if asked. */
int trial_save(const struct trial_result *result, bool print_json, struct errmsg *err);

#endif
