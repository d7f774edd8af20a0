#include "pmpi/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "pmpi/lock.h"

/* The rest of the table is kept for one catch-all site for each function. */
#define PLACED_SITE_LIMIT (SITE_LIMIT - CALL_COUNT)
#define LARGEST_BINDING_FRAME_WORDS 1024

struct site site_table[SITE_LIMIT];
struct site *site_slots[1 << SITE_SLOT_BITS];
pthread_mutex_t books_mutex = PTHREAD_MUTEX_INITIALIZER;

/* What an empty slot points to, which spares the hot path a test for NULL. */
static struct site vacant;
static unsigned used;
static struct site *catch_all[CALL_COUNT];

void sites_start(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(site_slots); i++)
        site_slots[i] = &vacant;
    for (size_t i = 0; i < ARRAY_LENGTH(catch_all); i++)
        catch_all[i] = &vacant;
}

unsigned site_count(void)
{
    return __atomic_load_n(&used, __ATOMIC_ACQUIRE);
}

static bool is_in_binding(word address)
{
    static const char *const bindings[] = {
        "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpichfort",
        "libmpichcxx",  "libmpifort",    "libmpicxx",
    };
    struct link_map *map = NULL;
    Dl_info info;
    if (!dladdr1((void *)address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map)
        return false;
    const char *name = basename(map->l_name);
    for (size_t i = 0; i < ARRAY_LENGTH(bindings); i++)
        if (strncmp(name, bindings[i], strlen(bindings[i])) == 0)
            return true;
    return false;
}

/* Unwinding takes microseconds, so it is done once: a binding's frame has a fixed size, and from
 * then on its caller can be read straight off the stack. Returns 0 if it cannot be found. */
static size_t distance_outward(word caller, const word *frame)
{
    void *trace[16];
    int depth = backtrace(trace, ARRAY_LENGTH(trace));
    for (int i = 0; i + 1 < depth; i++) {
        if ((word)trace[i] != caller)
            continue;
        for (size_t words = 1; words <= LARGEST_BINDING_FRAME_WORDS; words++)
            if (frame[words - 1] == (word)trace[i + 1])
                return words;
    }
    return 0;
}

/* The slot that holds the site, or the empty one where it belongs. */
static struct site **slot_for(const struct call *call, word caller)
{
    for (size_t i = hash_slot(caller, SITE_SLOT_BITS);; i = (i + 1) % ARRAY_LENGTH(site_slots)) {
        const struct site *site = __atomic_load_n(&site_slots[i], __ATOMIC_ACQUIRE);
        if (site == &vacant || (site->caller == caller && site->call == call))
            return &site_slots[i];
    }
}

static struct site *site_create(const struct call *call, word caller, const word *frame)
{
    bool has_room = site_count() < PLACED_SITE_LIMIT;
    size_t outward = has_room && is_in_binding(caller) ? distance_outward(caller, frame) : 0;

    books_lock();
    struct site **slot = slot_for(call, caller);
    if (*slot == &vacant && used >= PLACED_SITE_LIMIT) {
        slot = &catch_all[call - call_table];
        caller = outward = 0;
    }
    if (*slot == &vacant) {
        site_table[used] = (struct site){.caller = caller, .call = call, .outward = outward};
        __atomic_store_n(slot, &site_table[used], __ATOMIC_RELEASE);
        __atomic_store_n(&used, used + 1, __ATOMIC_RELEASE);
    }
    struct site *site = *slot;
    books_unlock();
    return site;
}

struct site *site_find(const struct call *call, word caller, const word *frame)
{
    for (;;) {
        struct site *site = __atomic_load_n(slot_for(call, caller), __ATOMIC_ACQUIRE);
        if (site->caller != caller || site->call != call)
            site = site_create(call, caller, frame);
        if (!site->outward)
            return site;
        frame += site->outward;
        caller = frame[-1];
    }
}

bool site_locate(const struct site *site, struct site_place *place)
{
    struct link_map *map = NULL;
    Dl_info info;
    /* A call can be the last instruction of its function. */
    if (!site->caller ||
        !dladdr1((void *)(site->caller - 1), &info, (void **)&map, RTLD_DL_LINKMAP) || !map)
        return false;
    place->offset = site->caller - map->l_addr;
    place->symbol = info.dli_sname;
    return realpath(*map->l_name ? map->l_name : "/proc/self/exe", place->module) != NULL;
}

uint64_t site_fingerprint(unsigned site)
{
    struct site_place place;
    uint64_t hash = hash_text(0, site_table[site].call->name);
    if (site_locate(&site_table[site], &place))
        hash = hash_number(hash_text(hash, basename(place.module)), place.offset);
    return hash;
}
