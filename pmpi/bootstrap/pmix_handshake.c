/* Only PMIx's types may be used here: its macros call into libpmix, which is not linked. */
#include "pmpi/bootstrap/pmix_handshake.h"

#include "config.h"

#ifdef HAVE_PMIX

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmpi/core/attributes.h"
#include "pmpi/core/symbols.h"

#define SETTINGS_KEY "weft.settings"
#define NEXT(function) ((__typeof__(function) *)symbol_next(#function))

static enum {
    IDLE,
    TO_PUBLISH,
    PUBLISHED,
    COLLECTED
} stage;
static uint64_t own_fingerprint;
static pmix_proc_t process;
static __typeof__(PMIx_Get) *get;

void pmix_handshake_publish(uint64_t fingerprint)
{
    own_fingerprint = fingerprint;
    stage = TO_PUBLISH;
}

static pmix_status_t commit_with_key(void)
{
    __typeof__(PMIx_Commit) *commit = NEXT(PMIx_Commit);
    if (stage == TO_PUBLISH) {
        __typeof__(PMIx_Put) *put = NEXT(PMIx_Put);
        static const pmix_key_t key = SETTINGS_KEY;
        pmix_value_t value = {.type = PMIX_UINT64, .data.uint64 = own_fingerprint};
        if (put && put(PMIX_GLOBAL, key, &value) == PMIX_SUCCESS)
            stage = PUBLISHED;
    }
    return commit ? commit() : PMIX_ERR_NOT_SUPPORTED;
}

WEFT_EXPORT pmix_status_t PMIx_Commit(void)
{
    return commit_with_key();
}

static bool collects_all(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                         size_t ninfo)
{
    if (procs && nprocs > 0 && procs[0].rank != PMIX_RANK_WILDCARD)
        return false;
    for (size_t i = 0; info && i < ninfo; i++)
        if (strcmp(info[i].key, PMIX_COLLECT_DATA) == 0)
            return info[i].value.type == PMIX_UNDEF || info[i].value.data.flag;
    return false;
}

static void observe_fence(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                          size_t ninfo)
{
    if (stage == IDLE || !collects_all(procs, nprocs, info, ninfo))
        return;
    /* In MPICH 4.3, only one rank on each node commits. */
    if (stage == TO_PUBLISH)
        commit_with_key();
    if (stage == PUBLISHED)
        stage = COLLECTED;
}

WEFT_EXPORT pmix_status_t PMIx_Fence(const pmix_proc_t procs[], size_t nprocs,
                                     const pmix_info_t info[], size_t ninfo)
{
    __typeof__(PMIx_Fence) *fence = NEXT(PMIx_Fence);
    observe_fence(procs, nprocs, info, ninfo);
    return fence ? fence(procs, nprocs, info, ninfo) : PMIX_ERR_NOT_SUPPORTED;
}

WEFT_EXPORT pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs,
                                        const pmix_info_t info[], size_t ninfo,
                                        pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    __typeof__(PMIx_Fence_nb) *fence = NEXT(PMIx_Fence_nb);
    observe_fence(procs, nprocs, info, ninfo);
    return fence ? fence(procs, nprocs, info, ninfo, cbfunc, cbdata) : PMIX_ERR_NOT_SUPPORTED;
}

bool pmix_handshake_open(void)
{
    bool collected = stage == COLLECTED;
    stage = IDLE;
    const char *job = getenv("PMIX_NAMESPACE");
    if (!collected || !job || !(get = NEXT(PMIx_Get)))
        return false;
    snprintf(process.nspace, sizeof process.nspace, "%s", job);
    return true;
}

/* Looks only on this node, and never waits for a key. */
bool pmix_handshake_has(int rank)
{
    static const pmix_key_t key = SETTINGS_KEY;
    static const pmix_info_t at_once = {.key = PMIX_IMMEDIATE,
                                        .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_value_t *found = NULL;
    process.rank = (pmix_rank_t)rank;
    if (get(&process, key, &at_once, 1, &found) != PMIX_SUCCESS || !found)
        return false;
    bool same = found->type == PMIX_UINT64 && found->data.uint64 == own_fingerprint;
    free(found);
    return same;
}

#else

void pmix_handshake_publish(uint64_t fingerprint)
{
    (void)fingerprint;
}

bool pmix_handshake_open(void)
{
    return false;
}

bool pmix_handshake_has(int rank)
{
    (void)rank;
    return false;
}

#endif
