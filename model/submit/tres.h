/* Slurm's lists of generic resources. Every list may be NULL. */
#ifndef WEFT_MODEL_SUBMIT_TRES_H
#define WEFT_MODEL_SUBMIT_TRES_H

#include <stdbool.h>

/* The GPUs in a list such as "gres:gpu:a100:4" or "gres/gpu=2,gres/nic". */
long tres_gpu_count(const char *list);

/* The same for the value of --gpus, such as "4" or "a100:2,v100:1". */
long tres_option_gpu_count(const char *list);

#define TRES_SHARE_BYTES 128

/* Writes the request for an even share of `total` on each of `nodes`. Returns false if `total` has
 * several types. */
bool tres_divide_gpus(const char *total, long nodes, char share[TRES_SHARE_BYTES]);

#endif
