#include "pmpi/core/private_papi.h"

#include "config.h"

#ifdef HAVE_PAPI

#include <dlfcn.h>
#include <papi.h>

#define EACH_FUNCTION(X)                                                                           \
    X(add_named_event)                                                                             \
    X(cleanup_eventset)                                                                            \
    X(create_eventset)                                                                             \
    X(library_init)                                                                                \
    X(read)                                                                                        \
    X(shutdown)                                                                                    \
    X(start)                                                                                       \
    X(stop)                                                                                        \
    X(strerror)

static struct {
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define DECLARE(name) __typeof__(PAPI_##name) *name;
    EACH_FUNCTION(DECLARE)
} papi;

static int events = PAPI_NULL;

int papi_open(struct errmsg *err)
{
    void *library = dlmopen(LM_ID_NEWLM, PAPI_SONAME, RTLD_LAZY);
    if (!library)
        library = dlmopen(LM_ID_NEWLM, PAPI_LIBDIR "/" PAPI_SONAME, RTLD_LAZY);
    if (!library)
        return error_set(err, "%s", dlerror());
#define FIND(name)                                                                                 \
    papi.name = dlsym(library, "PAPI_" #name);                                                     \
    if (!papi.name)                                                                                \
        return error_set(err, "%s", dlerror());
    EACH_FUNCTION(FIND)

    int result = papi.library_init(PAPI_VER_CURRENT);
    if (result != PAPI_VER_CURRENT || (result = papi.create_eventset(&events)) != PAPI_OK)
        return error_set(err, "failed to initialise PAPI: %s",
                         result < 0 ? papi.strerror(result) : "version mismatch");
    return 0;
}

int papi_add(const char *event, struct errmsg *err)
{
    int result = papi.add_named_event(events, event);
    return result == PAPI_OK ? 0 : error_set(err, "%s", papi.strerror(result));
}

bool papi_counts(const char *event)
{
    long long count = 0;
    if (papi_add(event, NULL) == 0 && papi_start(NULL) == 0) {
        for (volatile int turn = 0; turn < 1000; turn++)
            continue;
        papi.stop(events, &count);
    }
    papi.cleanup_eventset(events);
    return count > 0;
}

int papi_start(struct errmsg *err)
{
    int result = papi.start(events);
    return result == PAPI_OK ? 0 : error_set(err, "%s", papi.strerror(result));
}

bool papi_read(long long *values)
{
    return papi.read(events, values) == PAPI_OK;
}

void papi_close(void)
{
    if (events == PAPI_NULL)
        return;
    papi.stop(events, NULL);
    papi.cleanup_eventset(events);
    papi.shutdown();
    events = PAPI_NULL;
}

#else

int papi_open(struct errmsg *err)
{
    return error_set(err, "Weft was built without PAPI");
}

int papi_add(const char *event, struct errmsg *err)
{
    (void)event;
    return papi_open(err);
}

bool papi_counts(const char *event)
{
    (void)event;
    return false;
}

int papi_start(struct errmsg *err)
{
    return papi_open(err);
}

bool papi_read(long long *values)
{
    (void)values;
    return false;
}

void papi_close(void)
{
}

#endif
