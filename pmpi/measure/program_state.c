#include "pmpi/measure/program_state.h"

#include <link.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/util/array.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/thread.h"

#define NEAR_WORDS 128
#define FAR_WORDS 8192   /* of the stack, and of each segment of static variables */
#define POINTER_WORDS 16 /* of the caller's frame, where unoptimised code keeps its pointers */
#define OBJECT_WORDS 16
#define CHUNK_WORDS 512
#define LOWEST_ADDRESS 65536

static const word *stack_bottom, *stack_top;

void program_state_start(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &bottom, &bytes) == 0) {
        stack_bottom = bottom;
        stack_top = stack_bottom + bytes / sizeof(word);
    }
    pthread_attr_destroy(&attributes);
}

bool program_state_is_readable(struct wrapper_frame frame)
{
    return frame.bottom >= stack_bottom && frame.top < stack_top;
}

__attribute__((no_sanitize_address)) static uint64_t hash_words(uint64_t hash, const word *from,
                                                                const word *to)
{
    for (; from < to; from++)
        hash = (hash << 7 | hash >> 57) + *from;
    return hash;
}

static const word *stack_limit(struct wrapper_frame frame, ptrdiff_t words)
{
    return frame.top + MIN(words, stack_top - frame.top);
}

uint64_t program_state_near(struct wrapper_frame frame)
{
    return hash_words(0, frame.bottom, stack_limit(frame, NEAR_WORDS));
}

/* The kernel does the reading, since the memory may be unmapped or protected. */
static uint64_t hash_memory(uint64_t hash, word address, size_t words)
{
    static word chunk[CHUNK_WORDS];
    for (size_t done = 0; done < words; done += CHUNK_WORDS) {
        size_t bytes = MIN(words - done, CHUNK_WORDS) * sizeof(word);
        struct iovec to = {chunk, bytes}, from = {(word *)address + done, bytes};
        ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
        if (copied <= 0)
            break;
        hash = hash_words(hash, chunk, chunk + (size_t)copied / sizeof(word));
    }
    return hash;
}

struct static_variables {
    uint64_t hash;
    int order, callers_order;
};

static int hash_static_variables(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct static_variables *variables = context;
    bool wanted = variables->order == 0 || variables->order == variables->callers_order;
    for (int i = 0; wanted && i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            variables->hash = hash_memory(variables->hash, info->dlpi_addr + segment->p_vaddr,
                                          MIN(segment->p_memsz / sizeof(word), FAR_WORDS));
    }
    return variables->order++ == variables->callers_order;
}

/* Weft and MPI change their own variables at every poll. */
static bool may_be_heap_object(word address)
{
    return address >= LOWEST_ADDRESS && address % sizeof(int) == 0 &&
           (address < (word)stack_bottom || address >= (word)stack_top) &&
           (address + OBJECT_WORDS * sizeof(word) <= (word)&self || address >= (word)(&self + 1)) &&
           !loaded_object_at(address).path;
}

__attribute__((no_sanitize_address)) uint64_t program_state_far(struct wrapper_frame frame,
                                                                word caller)
{
    struct static_variables variables = {
        .hash = hash_words(0, frame.bottom, stack_limit(frame, FAR_WORDS)),
        .callers_order = loaded_object_at(caller - 1).order,
    };
    dl_iterate_phdr(hash_static_variables, &variables);
    uint64_t hash = variables.hash;
    for (const word *each = frame.bottom; each < stack_limit(frame, POINTER_WORDS); each++)
        if (may_be_heap_object(*each))
            hash = hash_memory(hash, *each, OBJECT_WORDS);
    return hash;
}
