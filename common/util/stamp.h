/* Every plugin and library carries an ELF note that says what it is, such as
 * "weft-build 0.1.0 slurm 22.05.8". `weft doctor` reads it without loading the file. */
#ifndef WEFT_COMMON_UTIL_STAMP_H
#define WEFT_COMMON_UTIL_STAMP_H

#define STAMP_PREFIX "weft-build "

#endif
