/* Sets up the sanitizers under contrib/sanitize. The options are in a library, because the agent
 * and jobs with --export=NONE start with an empty environment. */
#include <pthread.h>

#ifndef REPORT_PREFIX
#define REPORT_PREFIX "sanitizer"
#endif
#define LOG_OPTIONS "log_path='" REPORT_PREFIX "':log_exe_name=1"

const char *asan_options(void) __asm__("__asan_default_options");
const char *ubsan_options(void) __asm__("__ubsan_default_options");

/* Slurm and MPI leak memory themselves, so only the unit tests look for leaks. Signals and failed
 * allocations must behave as they do without the sanitizers, since tests depend on both. */
const char *asan_options(void)
{
    return LOG_OPTIONS ":verify_asan_link_order=0:detect_leaks=0:allocator_may_return_null=1"
                       ":handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0";
}

/* Beside ASan, GCC's UBSan writes its report to standard error, and only the summary to the log. */
const char *ubsan_options(void)
{
    return LOG_OPTIONS ":print_summary=1:report_error_type=1:print_stacktrace=1";
}

/* Older ASan runtimes do not hold their allocator's locks across fork(), so a task that slurmstepd
 * forks while another thread allocates can hang. The functions that lock and unlock them are not
 * exported; contrib/sanitize passes their distances from one that is. */
#ifdef LOCK_OFFSET
extern char asan_init[] __asm__("__asan_init") __attribute__((weak));

__attribute__((constructor)) static void lock_allocator_across_fork(void)
{
    void (*lock)(void) = (void (*)(void))(asan_init + LOCK_OFFSET);
    void (*unlock)(void) = (void (*)(void))(asan_init + UNLOCK_OFFSET);
    if (asan_init)
        pthread_atfork(lock, unlock, unlock);
}
#endif
