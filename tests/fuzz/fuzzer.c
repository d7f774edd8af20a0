/* The entry point for libFuzzer. FUZZ_TARGET names the target. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/target.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct target *target;
    for (size_t i = 0; !target; i++) {
        const char *name = getenv("FUZZ_TARGET");
        require(name && target_at(i));
        if (strcmp(target_at(i)->name, name) == 0)
            target = target_at(i);
    }
    target_run(target, bytes, size);
    return 0;
}
