/* Every plugin and libweft.so carry an ELF note with their version, such as "weft-build 0.1.0
 * slurm 22.05.8". `weft doctor` reads it without loading the file. */
#ifndef WEFT_COMMON_UTIL_STAMP_H
#define WEFT_COMMON_UTIL_STAMP_H

#define STAMP_PREFIX "weft-build "

/* Weft's version, for code that includes Slurm's config.h. */
const char *stamp_release(void);

#endif
