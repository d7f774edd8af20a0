/* The owner of a profile, as people write it: a name, a number, or "*" for anyone. */
#ifndef WEFT_CLI_CMD_PROFILES_USER_H
#define WEFT_CLI_CMD_PROFILES_USER_H

#include <stdint.h>

#include "common/util/error.h"

#define ANY_TEXT "*" /* for any user, or any size */

struct user_name {
    char text[64];
};
struct user_name user_name(uint32_t uid);

int user_parse(const char *text, uint32_t *uid, struct errmsg *err);

#endif
