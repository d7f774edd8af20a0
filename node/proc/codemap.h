/* Tells from an address whether a process is inside MPI, by the libraries that it has mapped. */
#ifndef WEFT_NODE_PROC_CODEMAP_H
#define WEFT_NODE_PROC_CODEMAP_H

#include <stdint.h>
#include <stdio.h>

#define CODEMAP_MAX_RANGES 192

enum code_kind {
    CODE_APPLICATION,
    CODE_MPI,   /* the MPI library, its network libraries, and libweft */
    CODE_EITHER /* libc and the like, which both call */
};

/* All zero treats every address as the application's. */
struct codemap {
    size_t count;
    struct code_range {
        uint64_t start, end;
        enum code_kind kind;
    } ranges[CODEMAP_MAX_RANGES];
};

/* From text in the form of /proc/PID/maps. */
void codemap_read(struct codemap *map, FILE *maps);

enum code_kind codemap_find(const struct codemap *map, uint64_t address);

#endif
