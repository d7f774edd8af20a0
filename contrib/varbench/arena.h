/* A kernel's memory: how large, whether it fits, and who shares it. */
#ifndef WEFT_VARBENCH_ARENA_H
#define WEFT_VARBENCH_ARENA_H

#include "contrib/varbench/location.h"
#include "contrib/varbench/options.h"

struct arena {
    struct workspace space;
    MPI_Win window; /* MPI_WIN_NULL if the memory is private */
};

/* Agrees on one size for all ranks, and fails if the node lacks the memory. */
int arena_plan(struct arena *arena, const struct options *options, const struct location *location,
               MPI_Comm node, struct errmsg *err);
int arena_allocate(struct arena *arena, const struct kernel *kernel, MPI_Comm node,
                   struct errmsg *err);
/* All three are collective. This one accepts an arena that was only planned. */
void arena_free(struct arena *arena);

struct size_text {
    char text[32];
};
struct size_text size_text(double bytes);

#endif
