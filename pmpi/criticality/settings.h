/* The variables that tune prediction, sleeping and frequency control. One that cannot be read
 * earns a warning, and its default is used. */
#ifndef WEFT_PMPI_CRITICALITY_SETTINGS_H
#define WEFT_PMPI_CRITICALITY_SETTINGS_H

#include "model/power/dvfs_policy.h"

/* NULL if the variable is unset or empty. */
const char *setting_text(const char *name);

struct thresholds setting_thresholds(void);
double setting_budget_pct(void);
enum dvfs_mode setting_policy(void);

/* Rank 0 reads the file that WEFT_MODEL names, for all ranks; so all must call this. Returns
 * whether there is a model. */
bool setting_model(struct weights *weights);

#endif
