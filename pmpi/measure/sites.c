#include "pmpi/measure/sites.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/core/mapped_file.h"
#include "pmpi/measure/lock.h"

/* The rest of the table is kept for one catch-all site for each function. */
#define PLACED_SITE_LIMIT (SITE_LIMIT - CALL_COUNT)
#define SYMBOL_BYTES_LIMIT 512
#define LARGEST_BINDING_FRAME_WORDS 1024

struct site site_table[SITE_LIMIT];
struct site *site_slots[1 << SITE_SLOT_BITS];

pthread_mutex_t measure_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Empty slots point here, which saves the hot path a test for NULL. */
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

/* A call can be the last instruction of its function, so look at the byte before the return
 * address. */
static struct loaded_object module_of(word caller)
{
    return loaded_object_at(caller - 1);
}

static bool is_in_binding(word caller)
{
    static const char *const bindings[] = {
        "libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpichfort",
        "libmpichcxx",  "libmpifort",    "libmpicxx",
    };
    const char *path = module_of(caller).path;
    for (size_t i = 0; path && i < ARRAY_LENGTH(bindings); i++)
        if (strncmp(basename(path), bindings[i], strlen(bindings[i])) == 0)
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
            if (saved_address(frame[words - 1]) == (word)trace[i + 1])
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

    measure_lock();
    struct site **slot = slot_for(call, caller);
    if (*slot == &vacant && used >= PLACED_SITE_LIMIT) {
        slot = &catch_all[call - call_table];
        caller = outward = 0;
    }
    if (*slot == &vacant) {
        site_table[used] = (struct site){.caller = caller, .call = call, .outward = outward};
        if (!outward && call->shape == SHAPE_NONE) /* it has no bytes to sample */
            site_table[used].quick_caller = caller;
        __atomic_store_n(slot, &site_table[used], __ATOMIC_RELEASE);
        __atomic_store_n(&used, used + 1, __ATOMIC_RELEASE);
    }
    struct site *site = *slot;
    measure_unlock();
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
        caller = saved_address(frame[-1]);
    }
}

/* Looked up once, and copied in case its library is unloaded. */
static const char *symbol_of(const struct site *site, word address)
{
    static struct {
        bool looked_up;
        char *name;
    } symbols[SITE_LIMIT];
    size_t index = (size_t)(site - site_table);
    Dl_info info;
    if (!symbols[index].looked_up && dladdr((void *)address, &info) && info.dli_sname)
        symbols[index].name = strndup(info.dli_sname, SYMBOL_BYTES_LIMIT);
    symbols[index].looked_up = true;
    return symbols[index].name;
}

bool address_locate(word address, struct site_place *place)
{
    struct loaded_object module = module_of(address);
    place->offset = address - module.bias;
    place->symbol = NULL;
    return module.path && mapped_file_path(&module, place->module);
}

bool site_locate(const struct site *site, struct site_place *place)
{
    if (!address_locate(site->caller, place))
        return false;
    place->symbol = symbol_of(site, site->caller - 1);
    return true;
}
