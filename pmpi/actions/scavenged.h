/* The time for which steps with --scavenge have run on this rank's CPUs. They are niced, and the
 * kernel counts the user time of niced tasks for each CPU. */
#ifndef WEFT_PMPI_ACTIONS_SCAVENGED_H
#define WEFT_PMPI_ACTIONS_SCAVENGED_H

void scavenged_start(void);

/* Since the start, as a mean over the CPUs. NAN if the rank is niced itself. */
double scavenged_s(void);

#endif
