/* The parsers that are fuzzed. tests/data/fuzz/NAME holds a target's seeds, which it must accept,
 * and the inputs that once broke it. */
#ifndef WEFT_TESTS_FUZZ_TARGET_H
#define WEFT_TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>

/* `bytes` is the target's own copy, NUL-terminated. */
struct input {
    char *bytes;
    size_t size;
};

/* Returns whether the input was accepted. Aborts if the result breaks an invariant. */
struct target {
    const char *name;
    bool (*run)(struct input input);
};

/* Each ends with a NULL name. */
extern const struct target word_targets[], file_targets[], node_targets[];

/* The targets of all those lists in turn, and then NULL. */
const struct target *target_at(size_t index);

bool target_run(const struct target *target, const void *bytes, size_t size);

#define require(condition) ((condition) ? (void)0 : target_abort(__FILE__, __LINE__, #condition))
_Noreturn void target_abort(const char *file, int line, const char *condition);

#endif
