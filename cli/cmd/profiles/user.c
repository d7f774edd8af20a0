#include "cli/cmd/profiles/user.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "common/util/parse.h"
#include "model/profile/profile.h"

struct user_name user_name(uint32_t uid)
{
    struct user_name name = {ANY_TEXT};
    if (uid == PROFILE_ANY_USER)
        return name;
    const struct passwd *entry = getpwuid(uid);
    if (entry && strlen(entry->pw_name) < sizeof name.text)
        snprintf(name.text, sizeof name.text, "%s", entry->pw_name);
    else
        snprintf(name.text, sizeof name.text, "%u", uid);
    return name;
}

int user_parse(const char *text, uint32_t *uid, struct errmsg *err)
{
    long number = PROFILE_ANY_USER;
    const struct passwd *entry = getpwnam(text);
    if (entry)
        number = entry->pw_uid;
    else if (strcmp(text, ANY_TEXT) != 0 && parse_long(text, 0, number - 1, &number, NULL) < 0)
        return error_set(err, "there is no user '%.64s'", text);
    *uid = (uint32_t)number;
    return 0;
}
