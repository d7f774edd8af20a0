#include "tests/fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/array.h"

const struct target *target_at(size_t index)
{
    const struct target *const lists[] = {word_targets, file_targets, node_targets};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        for (const struct target *target = lists[i]; target->name; target++)
            if (index-- == 0)
                return target;
    return NULL;
}

bool target_run(const struct target *target, const void *bytes, size_t size)
{
    struct input input = {calloc(size + 1, 1), size};
    require(input.bytes);
    memcpy(input.bytes, bytes, size);
    bool accepted = target->run(input);
    free(input.bytes);
    return accepted;
}

void target_abort(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}
