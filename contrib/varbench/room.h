/* How much memory can be had without swapping or being killed. */
#ifndef WEFT_VARBENCH_ROOM_H
#define WEFT_VARBENCH_ROOM_H

struct room {
    double bytes;      /* infinite if nothing is known */
    const char *limit; /* what sets it, for a message */
};

/* For `processes` like the caller, together. `root` is "", except in tests. */
struct room room_find(const char *root, int processes);

#endif
