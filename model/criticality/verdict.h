/* Whether the other ranks will wait for this one. */
#ifndef WEFT_MODEL_CRITICALITY_VERDICT_H
#define WEFT_MODEL_CRITICALITY_VERDICT_H

enum verdict {
    VERDICT_UNSURE, /* as a label: the phase was balanced, and has none */
    VERDICT_CRITICAL,
    VERDICT_NOT_CRITICAL
};

#endif
