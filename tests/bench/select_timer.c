/* Preloaded into slurmctld, this appends a line to $SELECT_TIMES for each call of the select
 * plugin: what it was, and the CPU time that it took in nanoseconds. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Every argument takes one word, whichever Slurm this is. */
#define PARAMETERS long a, long b, long c, long d, long e, long mode, long g, long h, long i, long j
#define ARGUMENTS a, b, c, d, e, mode, g, h, i, j

typedef int function(PARAMETERS);
function select_g_job_test, select_g_select_nodeinfo_set, select_g_job_fini;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static int timed(const char *name, const char *if_done, const char *if_not, PARAMETERS)
{
    function *real = (function *)dlsym(RTLD_NEXT, name);
    long start_ns = cpu_ns();
    int status = real(ARGUMENTS);
    long spent_ns = cpu_ns() - start_ns;
    const char *path = getenv("SELECT_TIMES");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "%s %ld\n", status == 0 ? if_done : if_not, spent_ns);
        fclose(file);
    }
    return status;
}

int select_g_job_test(PARAMETERS)
{
    static const char *const done[] = {"start", "possible", "estimate"};
    static const char *const not_done[] = {"refusal", "possible", "estimate"};
    int kind = (uint16_t)mode % 3;
    return timed(__func__, done[kind], not_done[kind], ARGUMENTS);
}

int select_g_select_nodeinfo_set(PARAMETERS)
{
    return timed(__func__, "enter", "enter", ARGUMENTS);
}

int select_g_job_fini(PARAMETERS)
{
    return timed(__func__, "leave", "leave", ARGUMENTS);
}
