/* A program that installs a handler often chains to the one that it found, or ends the process if
 * it found none. It must find SIG_DFL, as it would without Weft. So the functions that return the
 * old handler are interposed. */
#include "pmpi/report/signals.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>

#include "common/util/array.h"
#include "pmpi/core/attributes.h"

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGABRT};

static void (*on_death)(void);

static struct {
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t);
    sighandler_t (*sysv_signal)(int, sighandler_t);
} next;

/* At the start, since a signal handler may be the first to call one. Another library's constructor
 * may come earlier still. */
__attribute__((constructor)) static void find_next(void)
{
    if (next.sigaction)
        return;
    next.signal = dlsym(RTLD_NEXT, "signal");
    next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
    next.sigaction = dlsym(RTLD_NEXT, "sigaction");
}

static bool is_handled_by(int number, sighandler_t handler)
{
    struct sigaction current;
    return next.sigaction(number, NULL, &current) == 0 && current.sa_handler == handler;
}

static void on_fatal_signal(int number)
{
    /* The program has found this handler in some other way, and chains to it. */
    if (!is_handled_by(number, on_fatal_signal))
        return;
    on_death();
    next.signal(number, SIG_DFL);
    raise(number);
}

static sighandler_t hidden(sighandler_t old)
{
    return old == on_fatal_signal ? SIG_DFL : old;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
WEFT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    find_next();
    int result = next.sigaction(number, action, old);
    if (result == 0 && old && old->sa_handler == on_fatal_signal)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

WEFT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    find_next();
    return hidden(next.signal(number, handler));
}

/* What signal() is under a strict C standard. */
WEFT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    find_next();
    return hidden(next.sysv_signal(number, handler));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void signals_catch(void (*before_death)(void))
{
    find_next();
    on_death = before_death;
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        if (is_handled_by(fatal_signals[i], SIG_DFL))
            next.sigaction(fatal_signals[i], &action, NULL);
}

void signals_release(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        if (is_handled_by(fatal_signals[i], on_fatal_signal))
            next.signal(fatal_signals[i], SIG_DFL);
}
