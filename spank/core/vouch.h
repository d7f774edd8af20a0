/* Tells the interposer that every task of the step has it, for launchers that give the ranks no way
 * to check. */
#ifndef WEFT_SPANK_CORE_VOUCH_H
#define WEFT_SPANK_CORE_VOUCH_H

#include "spank/core/step.h"

/* In a task that has been given the preload. Does nothing unless all tasks run the same program. */
void vouch_for_task(const struct step *step);

#endif
