/* Only PMIx's types may be used here: its macros call into libpmix, which is not linked. */
#include "pmpi/bootstrap/pmix_handshake.h"

#include "config.h"

#ifdef HAVE_PMIX

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/parse.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/world.h"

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

WEFT_EXPORT pmix_status_t PMIx_Commit(void)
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

static void observe_fence(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                          size_t ninfo)
{
    if (stage != PUBLISHED || (procs && nprocs > 0 && procs[0].rank != PMIX_RANK_WILDCARD))
        return;
    for (size_t i = 0; info && i < ninfo; i++)
        if (strcmp(info[i].key, PMIX_COLLECT_DATA) == 0 &&
            (info[i].value.type == PMIX_UNDEF || info[i].value.data.flag))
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

/* Looks only on this node, and never waits for a key. */
static bool look_up(pmix_rank_t rank, const char *name, pmix_data_type_t type, pmix_value_t *value)
{
    static const pmix_info_t at_once = {.key = PMIX_IMMEDIATE,
                                        .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_key_t key;
    snprintf(key, sizeof key, "%s", name);
    pmix_value_t *found = NULL;
    process.rank = rank;
    if (get(&process, key, &at_once, 1, &found) != PMIX_SUCCESS || !found)
        return false;
    *value = *found;
    free(found);
    return value->type == type;
}

bool pmix_handshake_open(void)
{
    bool collected = stage == COLLECTED;
    stage = IDLE;
    const char *job = getenv("PMIX_NAMESPACE");
    if (!collected || !job || !(get = NEXT(PMIx_Get)))
        return false;
    snprintf(process.nspace, sizeof process.nspace, "%s", job);

    pmix_value_t size, local_size, local_rank;
    if (!look_up(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &size) ||
        size.data.uint32 != (uint32_t)world.size ||
        !look_up(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32, &local_size) ||
        !look_up((pmix_rank_t)world.rank, PMIX_LOCAL_RANK, PMIX_UINT16, &local_rank))
        return false;
    world.local_size = (int)local_size.data.uint32;
    world.local_rank = local_rank.data.uint16;
    return true;
}

bool pmix_handshake_has(int rank)
{
    pmix_value_t fingerprint;
    return look_up((pmix_rank_t)rank, SETTINGS_KEY, PMIX_UINT64, &fingerprint) &&
           fingerprint.data.uint64 == own_fingerprint;
}

int pmix_handshake_neighbours(int *ranks, int capacity)
{
    pmix_value_t peers;
    if (world.local_size > capacity ||
        !look_up(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING, &peers))
        return 0;
    int count = 0;
    long rank;
    char *rest = peers.data.string;
    while (rest && count < capacity &&
           parse_long(strsep(&rest, ","), 0, world.size - 1, &rank, NULL) == 0)
        ranks[count++] = (int)rank;
    free(peers.data.string);
    return count == world.local_size ? count : 0;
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

int pmix_handshake_neighbours(int *ranks, int capacity)
{
    (void)ranks, (void)capacity;
    return 0;
}

#endif
