/* The token by which the SPANK plugin tells the interposer that it has preloaded every task of a
 * step. It names one process and the file that it runs, so it means nothing to any other. */
#ifndef WEFT_COMMON_JOB_VOUCH_TOKEN_H
#define WEFT_COMMON_JOB_VOUCH_TOKEN_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define VOUCH_VARIABLE "WEFT_VOUCHED"
#define VOUCH_TOKEN_BYTES 80

/* For the calling process, as one of `tasks` that run `program`. Returns false unless that is a
 * regular file. */
static inline bool vouch_token_format(const char *program, int tasks, char token[VOUCH_TOKEN_BYTES])
{
    struct stat status;
    if (stat(program, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    snprintf(token, VOUCH_TOKEN_BYTES, "%d:%d:%jx:%jx", (int)getpid(), tasks,
             (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return true;
}

#endif
