/* Estimates the time that lending saved a run, or could save. Only a second run without lending
 * would measure it. */
#ifndef WEFT_MODEL_ANALYSIS_GAIN_H
#define WEFT_MODEL_ANALYSIS_GAIN_H

/* One rank's part in lending. Times on CPUs are per CPU of the rank. */
struct loan_times {
    double useful_s;   /* outside MPI */
    double borrowed_s; /* its threads worked on others' CPUs */
    double hosted_s;   /* others' threads worked on its CPUs */
    double cost_s;     /* of switching between its spare threads */
};

/* All zero holds no rank yet. Each member is the largest over the ranks. */
struct lending_gain {
    double useful_s;
    double unaided_s;  /* the useful time, had the rank borrowed nothing */
    double involved_s; /* at either end of a loan */
    double cost_s;
};
void lending_gain_add(struct lending_gain *gain, const struct loan_times *rank);

/* How much longer the run would have been, which is negative if lending was a loss. The first
 * holds if the same rank is always late, and the second if every loan helped a late rank. */
double lending_gain_low_s(const struct lending_gain *gain);
double lending_gain_high_s(const struct lending_gain *gain);

/* The most that lending could save, given the mean slack of the node that has the least. */
double lending_bound_s(double run_s, double slack_s);

#endif
