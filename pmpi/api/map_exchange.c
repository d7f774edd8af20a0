#include "pmpi/api/map_exchange.h"

#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"

#define BATCH_BYTES ((size_t)8 << 20) /* unless one item is larger */
#define MAX_BATCHES 256               /* that a rank has given, and not got back */
/* An item keeps its address modulo this, since vectorised code may round by its alignment. */
#define ALIGNMENT 64
#define POLL_INTERVAL_NS 100000
/* Items that are shorter than this run several at a time between readings of the clock. */
#define SHORT_ITEM_NS 4000
#define SHORT_ITEMS_AT_ONCE 8
/* A wait this long suggests that the rank it waits for has no CPU. */
#define YIELD_AFTER_NS 500000

/* A rank may begin the next call while another is still ending this one, so requests have two tags.
 */
enum {
    TAG_GRANT = 2,
    TAG_INPUT,
    TAG_OUTPUT,
    TAG_TIME
};

struct request {
    int64_t rank, capacity;
    uint64_t in_size, out_size;
};

struct grant {
    int64_t count;
    int32_t named; /* see offload_refused() */
    uint16_t in_offset, out_offset;
};

struct batch {
    int helper;
    handle output, time;
    int64_t took_ns, moving_ns;
    double bytes;
    bool is_out;
};

struct exchange {
    struct map_group *group;
    const struct map_items *items;
    int64_t next, end; /* the items that nobody has started */
    double item_ns;
    int64_t capacity;
    int request_tag;
    struct request request;
    handle listening;
    struct batch batches[MAX_BATCHES];
    int batch_limit, batches_out, most_helpers;
    int giver; /* in this call */
    int64_t own_items_ns, busy_ns;
    struct map_moves moves;
};

/* A request that has completed becomes null, and stays complete. */
static bool is_complete(handle *request)
{
    int flag = 0;
    any_status status;
    return mpi.Test(request, &flag, &status) != MPI_SUCCESS || flag;
}

static void yield_if_long(int64_t since_ns)
{
    if (clock_monotonic_ns() - since_ns > YIELD_AFTER_NS)
        syscall(SYS_sched_yield);
}

/* Only for a transfer whose other side is waiting for it too. */
static void complete(handle request)
{
    for (int64_t start_ns = clock_monotonic_ns(); !is_complete(&request);)
        yield_if_long(start_ns);
}

static handle send_to(const struct exchange *exchange, int rank, int tag, const void *data,
                      size_t bytes)
{
    handle request = 0;
    mpi.Isend(data, (int)bytes, mpi.type_byte, rank, tag, exchange->group->comm, &request);
    return request;
}

static handle receive_from(const struct exchange *exchange, int rank, int tag, void *data,
                           size_t bytes)
{
    handle request = 0;
    mpi.Irecv(data, (int)bytes, mpi.type_byte, rank, tag, exchange->group->comm, &request);
    return request;
}

static void listen_for_request(struct exchange *exchange)
{
    exchange->listening = receive_from(exchange, mpi.any_source, exchange->request_tag,
                                       &exchange->request, sizeof exchange->request);
}

static struct offload_cost *cost_for(const struct exchange *exchange, int helper)
{
    struct map_group *group = exchange->group;
    return map_group_is_near(group, helper) ? &group->near_cost : &group->far_cost;
}

/* A helper announces its results with their time, and then waits until they have been sent. */
static void collect_results(struct exchange *exchange)
{
    for (struct batch *batch = exchange->batches; batch < exchange->batches + exchange->batch_limit;
         batch++) {
        if (!batch->is_out || !is_complete(&batch->time))
            continue;
        int64_t start_ns = clock_monotonic_ns();
        complete(batch->output);
        batch->moving_ns += clock_monotonic_ns() - start_ns;
        offload_cost_add(cost_for(exchange, batch->helper), batch->bytes, (double)batch->moving_ns);
        exchange->own_items_ns += batch->took_ns;
        exchange->busy_ns += batch->moving_ns;
        batch->is_out = false;
        exchange->batches_out--;
    }
}

static int64_t batch_size(const struct exchange *exchange, struct request request)
{
    const struct map_items *items = exchange->items;
    if (request.in_size != items->in_size || request.out_size != items->out_size ||
        exchange->batches_out == MAX_BATCHES)
        return 0;
    struct offload_offer offer = {.remaining = exchange->end - exchange->next,
                                  .capacity = request.capacity,
                                  .helpers =
                                      MAX(exchange->batches_out + 1, exchange->group->last_helpers),
                                  .item_ns = exchange->item_ns,
                                  .item_bytes = (double)(items->in_size + items->out_size)};
    return offload_batch(&offer, cost_for(exchange, (int)request.rank));
}

static void answer(struct exchange *exchange, struct request request)
{
    const struct map_items *items = exchange->items;
    int64_t start_ns = clock_monotonic_ns(), count = batch_size(exchange, request);
    int helper = (int)request.rank;
    struct grant grant = {count, exchange->giver, 0, 0};
    if (count == 0) {
        complete(send_to(exchange, helper, TAG_GRANT, &grant, sizeof grant));
        return;
    }
    exchange->end -= count;
    const char *in = items->in + (size_t)exchange->end * items->in_size;
    char *out = items->out + (size_t)exchange->end * items->out_size;
    grant.in_offset = (uintptr_t)in % ALIGNMENT;
    grant.out_offset = (uintptr_t)out % ALIGNMENT;
    complete(send_to(exchange, helper, TAG_GRANT, &grant, sizeof grant));
    complete(send_to(exchange, helper, TAG_INPUT, in, (size_t)count * items->in_size));

    int slot = 0;
    while (slot < exchange->batch_limit && exchange->batches[slot].is_out)
        slot++;
    exchange->batch_limit = MAX(exchange->batch_limit, slot + 1);
    struct batch *batch = &exchange->batches[slot];
    *batch = (struct batch){.helper = helper,
                            .bytes = (double)count * (double)(items->in_size + items->out_size),
                            .is_out = true};
    batch->output =
        receive_from(exchange, helper, TAG_OUTPUT, out, (size_t)count * items->out_size);
    batch->time = receive_from(exchange, helper, TAG_TIME, &batch->took_ns, sizeof batch->took_ns);
    batch->moving_ns = clock_monotonic_ns() - start_ns;
    exchange->batches_out++;
    exchange->most_helpers = MAX(exchange->most_helpers, exchange->batches_out);
    exchange->moves.given += count;
}

/* Ranks that were refused ask again, so it answers only so many before it goes on. */
static void serve(struct exchange *exchange)
{
    collect_results(exchange);
    for (int i = 0;
         i < MIN(exchange->group->ranks - 1, MAX_BATCHES) && is_complete(&exchange->listening);
         i++) {
        struct request request = exchange->request;
        listen_for_request(exchange);
        collect_results(exchange);
        answer(exchange, request);
    }
}

static void serve_until_complete(struct exchange *exchange, handle request)
{
    for (int64_t start_ns = clock_monotonic_ns(); !is_complete(&request);) {
        serve(exchange);
        yield_if_long(start_ns);
    }
}

static void compute(const struct map_items *items, const char *in, char *out, int64_t count)
{
    for (int64_t i = 0; i < count; i++, in += items->in_size, out += items->out_size)
        items->fn(in, out, items->shared);
}

static void compute_own_items(struct exchange *exchange)
{
    const struct map_items *items = exchange->items;
    int64_t now_ns = clock_monotonic_ns(), at_once = 1;
    while (exchange->next < exchange->end) {
        int64_t start_ns = now_ns, first = exchange->next;
        while (exchange->next < exchange->end && now_ns - start_ns < POLL_INTERVAL_NS) {
            int64_t count = MIN(at_once, exchange->end - exchange->next), before_ns = now_ns;
            compute(items, items->in + (size_t)exchange->next * items->in_size,
                    items->out + (size_t)exchange->next * items->out_size, count);
            exchange->next += count;
            now_ns = clock_monotonic_ns();
            at_once = now_ns - before_ns < count * SHORT_ITEM_NS ? SHORT_ITEMS_AT_ONCE : 1;
        }
        exchange->item_ns = (double)(now_ns - start_ns) / (double)(exchange->next - first);
        exchange->own_items_ns += now_ns - start_ns;
        exchange->busy_ns += now_ns - start_ns;
        serve(exchange);
        now_ns = clock_monotonic_ns();
    }
}

static char *align_like(char *at, unsigned offset)
{
    return at + (offset - (uintptr_t)at) % ALIGNMENT;
}

static void compute_batch(struct exchange *exchange, int giver, struct grant grant)
{
    const struct map_items *items = exchange->items;
    size_t in_bytes = (size_t)grant.count * items->in_size;
    size_t out_bytes = (size_t)grant.count * items->out_size;
    char *in = align_like(exchange->group->buffer, grant.in_offset);
    char *out = align_like(in + in_bytes, grant.out_offset);
    complete(receive_from(exchange, giver, TAG_INPUT, in, in_bytes));
    memset(out, 0, out_bytes);
    int64_t start_ns = clock_monotonic_ns();
    compute(items, in, out, grant.count);
    int64_t took_ns = clock_monotonic_ns() - start_ns;

    handle output = send_to(exchange, giver, TAG_OUTPUT, out, out_bytes);
    handle time = send_to(exchange, giver, TAG_TIME, &took_ns, sizeof took_ns);
    serve_until_complete(exchange, output);
    serve_until_complete(exchange, time);
    exchange->busy_ns += took_ns;
    exchange->moves.taken += grant.count;
    exchange->giver = exchange->group->last_giver = giver;
}

static void ask_for_batch(struct exchange *exchange, struct offload_search *search)
{
    int giver = offload_next_rank(search);
    struct request request = {exchange->group->rank, exchange->capacity, exchange->items->in_size,
                              exchange->items->out_size};
    struct grant grant = {0};
    handle granted = receive_from(exchange, giver, TAG_GRANT, &grant, sizeof grant);
    serve_until_complete(exchange,
                         send_to(exchange, giver, exchange->request_tag, &request, sizeof request));
    serve_until_complete(exchange, granted);
    if (grant.count == 0) {
        offload_refused(search, grant.named);
        return;
    }
    offload_granted(search, giver);
    compute_batch(exchange, giver, grant);
}

static handle begin_maximum(const struct exchange *exchange, double *values, int count)
{
    handle request = 0;
    mpi.Iallreduce((void *)mpi.in_place, values, count, mpi.type_double, mpi.ops[WORLD_MAX],
                   exchange->group->comm, &request);
    return request;
}

static void help_others(struct exchange *exchange)
{
    const struct map_group *group = exchange->group;
    struct offload_search search = {group->rank,
                                    group->ranks,
                                    group->near,
                                    group->near_count,
                                    .lead = group->last_giver,
                                    .draws = group->calls << 20};
    double nothing = 0;
    handle all_started = begin_maximum(exchange, &nothing, 1);
    for (int64_t ask_ns = 0, idle_since_ns = clock_monotonic_ns(); !is_complete(&all_started);) {
        serve(exchange);
        if (search.refusals > 0 || exchange->capacity == 0)
            yield_if_long(idle_since_ns);
        if (exchange->capacity == 0 || clock_monotonic_ns() < ask_ns)
            continue;
        ask_for_batch(exchange, &search);
        ask_ns = clock_monotonic_ns() + offload_pause_ns(&search);
        if (search.refusals == 0)
            idle_since_ns = ask_ns;
    }
}

/* Items that MPI cannot count in an int stay at home. */
static bool reserve_buffer(struct exchange *exchange)
{
    const struct map_items *items = exchange->items;
    if (items->in_size > INT_MAX || items->out_size > INT_MAX)
        return true;
    size_t item_bytes = MAX(items->in_size + items->out_size, 1);
    size_t capacity = MAX(BATCH_BYTES / item_bytes, 1);
    if (!map_group_reserve(exchange->group, capacity * item_bytes + 2 * (size_t)ALIGNMENT))
        return false;
    exchange->capacity = (int64_t)capacity;
    return true;
}

struct map_moves map_exchange(struct map_group *group, const struct map_items *items,
                              double terms[MAP_TERMS])
{
    struct exchange exchange = {
        .group = group, .items = items, .request_tag = (int)(group->calls++ % 2), .giver = -1};
    if (terms[MAP_FAILED_HERE] == 0 && reserve_buffer(&exchange))
        exchange.end = items->count;
    else
        terms[MAP_FAILED_HERE] = 1;
    offload_cost_age(&group->near_cost);
    offload_cost_age(&group->far_cost);

    listen_for_request(&exchange);
    compute_own_items(&exchange);
    help_others(&exchange);
    for (int64_t start_ns = clock_monotonic_ns(); exchange.batches_out > 0; yield_if_long(start_ns))
        serve(&exchange);
    terms[MAP_OWN_ITEMS_S] = seconds_of(exchange.own_items_ns);
    terms[MAP_BUSY_S] = seconds_of(exchange.busy_ns);
    serve_until_complete(&exchange, begin_maximum(&exchange, terms, MAP_TERMS));
    mpi.Cancel(&exchange.listening);
    complete(exchange.listening);
    if (exchange.most_helpers > 0)
        group->last_helpers = exchange.most_helpers;
    return exchange.moves;
}
