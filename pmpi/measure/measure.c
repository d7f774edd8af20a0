#include "pmpi/measure/measure.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/core/hooks.h"
#include "pmpi/measure/callers.h"
#include "pmpi/measure/collective_log.h"
#include "pmpi/measure/payload.h"
#include "pmpi/measure/polling.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"
#include "pmpi/measure/traffic.h"
#include "pmpi/measure/volume.h"

/* Counters may be read before a call that follows a long phase, and after a long call. */
#define COUNTED_PHASE_S 500e-6
#define COUNTED_WAIT_S 100e-6

static atomic_bool measuring;
static atomic_int thread_count;
static uint64_t counted_phase_ticks, counted_wait_ticks;
uint64_t notable_phase_ticks;
/* The shortest call for which the counters are read or a hook runs. */
static uint64_t notable_wait_ticks;
/* A shorter collective may take the fast path, which has no lock. */
static uint64_t quick_wait_ticks;

void measure_start(struct interest interest)
{
    counted_phase_ticks = clock_ticks_in(COUNTED_PHASE_S);
    counted_wait_ticks = clock_ticks_in(COUNTED_WAIT_S);
    notable_phase_ticks = MIN(counted_phase_ticks, interest.phase_ticks);
    notable_wait_ticks = MIN(counted_wait_ticks, interest.wait_ticks);
    quick_wait_ticks = world.thread_multiple ? 0 : notable_wait_ticks;

    thread_set_main();
    polling_start();
    measuring = true;
}

void measure_stop(void)
{
    polling_stop();
    measuring = false;
    self.quick_until_ticks = 0;
}

int measure_thread_count(void)
{
    return thread_count;
}

static bool can_wait(const struct call *call)
{
    return call->kind != KIND_POST && call->kind != KIND_PERSIST;
}

static enum wait_kind wait_kind_of(const struct call *call)
{
    switch (call->kind) {
    case KIND_BARRIER:
        return WAIT_SYNCHRONISING;
    case KIND_COLLECTIVE:
    case KIND_SETUP:
    case KIND_NEIGHBOURS:
        return WAIT_COLLECTIVE;
    case KIND_SEND:
    case KIND_RECEIVE:
    case KIND_PROBE:
        return WAIT_MESSAGE;
    case KIND_COMPLETE:
        return WAIT_COMPLETION;
    case KIND_POLL:
    case KIND_PEEK:
        return WAIT_POLL;
    default:
        return WAIT_OTHER;
    }
}

static struct wait wait_describe(const struct site *site, uint64_t start_ticks)
{
    return (struct wait){
        .kind = wait_kind_of(site->call),
        .site = (unsigned)(site - site_table),
        .main_thread = self.is_main,
        .start_ticks = start_ticks,
        .phase_ticks = start_ticks - MIN(start_ticks, self.phase_start_ticks),
    };
}

/* Whether a call took place. Any error but truncation means that its arguments were rejected. */
static bool took_place(int result)
{
    int class = result;
    if (result != MPI_SUCCESS)
        mpi.Error_class(result, &class);
    return class == MPI_SUCCESS || class == mpi.error_truncate;
}

/* The result of recording a call that has returned. */
struct call_record {
    uint64_t slack_ticks;
    struct collective_log *due; /* a log to reconcile now, or NULL */
};

static struct call_record record_collective(struct timing *timing, const word *args)
{
    const struct call *call = timing->site->call;
    struct collective_log *log = collective_log_find(args[call->comm]);
    struct call_record record = {0};
    if (call->kind == KIND_SETUP) {
        if (call->out != NO)
            collective_log_inherit_id(log, handle_at(args[call->out], 0));
    } else if (timing->ticks >= brief_ticks && log->size != 1) {
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        record.slack_ticks = slack_of_collective(timing, !log->closed);
    }
    /* An empty collective may return at once, without synchronising the ranks. */
    if (!log->closed && collective_log_add(log, timing, record.slack_ticks) &&
        call->kind == KIND_BARRIER &&
        (call->shape == SHAPE_NONE || payload_bytes(call, args, timing->start_ticks) > 0))
        record.due = log;
    return record;
}

static struct call_record record_call(struct timing *timing, const word *args, bool empty_poll)
{
    const struct call *call = timing->site->call;
    switch (call->kind) {
    case KIND_BARRIER:
    case KIND_COLLECTIVE:
    case KIND_SETUP:
        return record_collective(timing, args);
    case KIND_NEIGHBOURS:
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        return (struct call_record){.slack_ticks = slack_of_collective(timing, false)};
    case KIND_PERSIST:
        payload_persist(call, args, timing->start_ticks);
        return (struct call_record){0};
    case KIND_OTHER:
        return (struct call_record){0};
    default:
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        return (struct call_record){.slack_ticks =
                                        slack_of_message(&self.traffic, timing, empty_poll)};
    }
}

static struct timing timing_take(uint64_t end_ticks)
{
    struct timing timing = {
        .site = site_find_quickly(self.call, self.caller, &self.frame),
        /* A thread can move to a processor whose counter is a little behind. */
        .start_ticks = MIN(self.start_ticks, end_ticks),
    };
    if (!timing.site)
        timing.site = site_find(self.call, self.caller, self.frame);
    /* The time between the polls of a tight loop is part of the wait. */
    if (call_is_poll(self.call) &&
        timing.start_ticks - self.empty_poll_end_ticks < brief_ticks / POLL_GAP_DIVISOR)
        timing.start_ticks = self.empty_poll_end_ticks;
    timing.ticks = end_ticks - timing.start_ticks;
    return timing;
}

/* Reads the counters and runs the wait_end hooks. `begun` is what wait_begin was given, or NULL. */
static void notify_end(const struct timing *timing, const struct call_record *record,
                       const struct wait *begun)
{
    int saved_errno = errno;
    struct wait wait = wait_describe(timing->site, timing->start_ticks);
    if (begun)
        wait.phase_ticks = begun->phase_ticks;
    wait.begun = begun != NULL;
    wait.end_ticks = timing->start_ticks + timing->ticks;
    wait.slack_ticks = record->slack_ticks;
    if (timing->ticks >= counted_wait_ticks)
        counters_after_wait(wait.end_ticks, self.mpi_ticks, timing->ticks);
    hooks_wait_end(&wait);
    errno = saved_errno;
}

__attribute__((noinline)) static int finish_call(int result, const word *args, uint64_t end_ticks,
                                                 const struct wait *begun)
{
    const struct call *call = self.call;
    struct timing timing = timing_take(end_ticks);
    self.in_weft = true;
    count_call(timing.site, timing.ticks);

    struct call_record record = {0};
    bool empty_poll = false;
    if (took_place(result)) {
        empty_poll = call_is_poll(call) && *(const int *)args[call->out] == 0;
        record = record_call(&timing, args, empty_poll);
        volume_record(&timing, args);
    }
    if (empty_poll && self.watches_polls && !self.inspects_polls)
        polling_note_empty(!self.empty_poll_end_ticks, end_ticks);
    self.empty_poll_end_ticks = empty_poll ? end_ticks : 0;

    if (can_wait(call)) {
        if (!call_is_poll(call))
            rank_state.heartbeat->beats++;
        bool notable = begun || timing.ticks >= notable_wait_ticks;
        if (notable)
            notify_end(&timing, &record, begun);
        if (timing.site->ticks > timing.site->next_sample_ticks)
            callers_sample(timing.site);
        if (record.due)
            collective_log_reconcile(record.due);
        phase_begin(record.due ? clock_ticks() : end_ticks);
    } else {
        phase_begin(self.phase_start_ticks);
    }
    self.in_weft = false;
    if (self.inspects_polls)
        polling_leave();
    return result;
}

int measure_end(int result, const word *args, uint64_t end_ticks)
{
    return finish_call(result, args, end_ticks, NULL);
}

/* If the call moved little data, its estimate needs no model. */
__attribute__((always_inline)) static inline int
long_collective_end(const word *args, uint64_t end_ticks, handle comm, uint32_t count, handle type,
                    bool for_each_rank)
{
    uint64_t start_ticks = self.start_ticks, ticks = end_ticks - start_ticks;
    struct collective_log *log = collective_log_find_quickly(comm);
    if (ticks >= quick_wait_ticks || !log || !collective_log_has_room(log) ||
        !slack_cell_covers(start_ticks, end_ticks))
        return finish_call(MPI_SUCCESS, args, end_ticks, NULL);
    struct site *site = site_find_quickly(self.call, self.caller, &self.frame);
    if (!site)
        return finish_call(MPI_SUCCESS, args, end_ticks, NULL);
    uint64_t bytes = payload_bytes_at(&site->last_type, count, type);
    if (bytes >= TRANSFER_MIN_BYTES ||
        (for_each_rank && bytes * (uint64_t)log->size >= TRANSFER_MIN_BYTES))
        return finish_call(MPI_SUCCESS, args, end_ticks, NULL);

    uint64_t estimate_ticks = ticks - brief_ticks / 2;
    collective_log_put_long(log, site, start_ticks, ticks, estimate_ticks);
    slack_add_in_cell(site, estimate_ticks);
    count_call(site, ticks);
    rank_state.heartbeat->beats++;
    phase_begin(end_ticks);
    return MPI_SUCCESS;
}

int measure_long_block_end(const word *args, uint64_t end_ticks, handle comm, uint32_t count,
                           handle type)
{
    return long_collective_end(args, end_ticks, comm, count, type, false);
}

int measure_long_blocks_end(const word *args, uint64_t end_ticks, handle comm, uint32_t count,
                            handle type)
{
    return long_collective_end(args, end_ticks, comm, count, type, true);
}

int measure_brief_collective_end(const word *args, uint64_t end_ticks, handle comm)
{
    uint64_t ticks = end_ticks - self.start_ticks;
    struct site *site = site_find_quickly(self.call, self.caller, &self.frame);
    struct collective_log *log = collective_log_find_quickly(comm);
    if (!site || !log)
        return finish_call(MPI_SUCCESS, args, end_ticks, NULL);
    if (collective_log_has_room(log))
        collective_log_put_brief(log, site, self.start_ticks, ticks);
    else if (!log->closed)
        return finish_call(MPI_SUCCESS, args, end_ticks, NULL);
    count_call(site, ticks);
    rank_state.heartbeat->beats++;
    phase_begin(end_ticks);
    return MPI_SUCCESS;
}

/* An exception or a longjmp may have left the last call. If so, its frame is below the stack's top,
 * or a later call has put another return address there. */
static bool call_is_in_progress(const word *top_frame)
{
    if (!self.start_ticks || top_frame >= self.frame)
        return false;
#ifdef __x86_64__
    return self.frame[-1] == self.caller;
#else
    return true;
#endif
}

static void thread_register(void)
{
    thread_count++;
    self.phase_start_ticks = self.is_main ? world.start_ticks : clock_ticks();
}

/* Reads the counters and runs the wait_begin hooks, if the phase that has ended was long enough. */
static bool notify_begin(struct wait *wait)
{
    uint64_t now_ticks = clock_ticks();
    if (!can_wait(self.call) || now_ticks - self.phase_start_ticks < notable_phase_ticks)
        return false;
    int saved_errno = errno;
    self.in_weft = true;
    *wait = wait_describe(site_find(self.call, self.caller, self.frame), now_ticks);
    if (wait->phase_ticks >= counted_phase_ticks)
        counters_after_phase(now_ticks, self.mpi_ticks);
    hooks_wait_begin(wait);
    self.in_weft = false;
    errno = saved_errno;
    return true;
}

static any_function *resolve(const struct call *call, any_function **next, bool profiling)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", profiling ? "P" : "", call->name);
    return symbol_function(name, next);
}

int measure_slowly(const struct call *call, const word *args, any_function **next, bool profiling,
                   word caller, const word *frame)
{
    uint64_t entered_ticks = self.inspects_polls ? clock_ticks() : 0;
    any_function *function = *next ? *next : resolve(call, next, profiling);
    word all[ARITY_LIMIT] = {0};
    memcpy(all, args, (size_t)call->arity * sizeof *args);
    /* Nested calls are not timed: MPI and its bindings call their own functions. */
    if (!measuring || self.in_weft || call_is_in_progress(frame))
        return function_apply(function, all);

    if (!self.phase_start_ticks)
        thread_register();
    bool follows_closely = self.inspects_polls && polling_enter(call, entered_ticks);
    any_status status;
    if (call->kind == KIND_RECEIVE)
        status_supply(&all[call->out], &status);
    self.quick_until_ticks = self.start_ticks = 0;
    self.call = call;
    self.caller = caller;
    self.frame = frame;

    struct wait wait;
    bool begun = notify_begin(&wait);
    self.start_ticks = follows_closely ? self.empty_poll_end_ticks : clock_ticks();
    int result = function_apply(function, all);
    if (self.inspects_polls)
        result = polling_continue(result, function, all,
                                  (struct wrapper_frame){__builtin_dwarf_cfa(), frame});
    return finish_call(result, all, clock_ticks(), begun ? &wait : NULL);
}
