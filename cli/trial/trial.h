/* A trial: who runs, in which arrangements, and what was measured. */
#ifndef WEFT_CLI_TRIAL_TRIAL_H
#define WEFT_CLI_TRIAL_TRIAL_H

#include "cli/trial/meter.h"
#include "common/util/vector.h"
#include "model/analysis/trial.h"

/* One program's runs in one arrangement. */
struct arm {
    VECTOR(double) seconds; /* for a reference partner, those of a fixed amount of work */
    double joules, metered_s;
};

struct entrant {
    const char *name;
    const char *const *command; /* NULL for a reference partner, which is weft-varbench */
    const char *kernel, *size;  /* of a reference partner; `size` may be NULL */
    enum job_class class;       /* likewise */
    struct arm compact, spread;
    struct arm striped;    /* of a partner, beside the job */
    struct arm job_beside; /* of the job, beside this partner */
};

struct trial {
    struct site site;
    const char *directory;
    long runs;
    bool tries_halved;
    struct entrant job, partners[TRIAL_MAX_PARTNERS];
    size_t partner_count;

    struct arm halved;
    struct errmsg halved_failure; /* empty unless that arrangement was given up */
    struct meter meter;
    enum job_class hint;
    double launch_s;    /* of a step that does nothing */
    double iteration_s; /* of the reference partners */
    int logs;           /* how many there are */
    bool complete;
};

/* Whatever was measured before a failure stays in the trial. */
int trial_conduct(struct trial *trial, struct errmsg *err);
void trial_clear(struct trial *trial);

struct trial_path {
    char text[PATH_MAX];
};
struct trial_path trial_path(const struct trial *trial, const char *name);

struct repeats arm_repeats(const struct arm *arm);
double arm_watts(const struct arm *arm); /* NAN if energy could not be read */
struct ratio entrant_speedup(const struct entrant *entrant, const struct arm *arm);

/* One line of the result. Figures that do not apply are NAN. */
struct trial_row {
    const char *layout;
    const struct entrant *partner; /* NULL unless the layout is "striped" */
    const struct arm *arm;
    struct ratio speedup, partner_speedup, stp;
    double see;
};

struct trial_result {
    const struct trial *trial;
    struct trial_metrics figures;
    struct trial_verdict verdict;
    struct trial_row rows[3 + TRIAL_MAX_PARTNERS]; /* only those with runs */
    size_t row_count;
    char advice[512], ranks_advice[768];
};
void trial_evaluate(const struct trial *trial, struct trial_result *result);

/* The terminal's page, or with a path the HTML. */
int trial_describe(const struct trial_result *result, const char *html_path, struct errmsg *err);

/* Writes speedups.csv and trial.json, and prints the latter if asked. */
int trial_save(const struct trial_result *result, bool print_json, struct errmsg *err);

#endif
