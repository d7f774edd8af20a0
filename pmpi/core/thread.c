#include "pmpi/core/thread.h"

#include <pthread.h>
#include <stddef.h>

WEFT_THREAD_LOCAL struct thread self;

/* NULL once the main thread has exited, which frees its thread-local storage. */
static struct thread *_Atomic main_thread;

static void main_thread_gone(void *thread)
{
    (void)thread;
    main_thread = NULL;
}

void thread_set_main(void)
{
    pthread_key_t key;
    if (pthread_key_create(&key, main_thread_gone) == 0 && pthread_setspecific(key, &self) == 0)
        main_thread = &self;
    self.is_main = true;
}

const struct call *main_thread_call(uint64_t *start_ticks)
{
    const struct thread *thread = main_thread;
    *start_ticks = thread ? __atomic_load_n(&thread->start_ticks, __ATOMIC_RELAXED) : 0;
    return *start_ticks ? __atomic_load_n(&thread->call, __ATOMIC_RELAXED) : NULL;
}
