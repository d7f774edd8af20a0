#include "pmpi/measure.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/actions.h"
#include "pmpi/ledger.h"
#include "pmpi/payload.h"

/* Counters are read before a call that follows a long phase, and after a long call. */
#define COUNTED_PHASE_S 200e-6
#define COUNTED_WAIT_S 100e-6
/* A thread that polls again within this part of `brief_ticks` is doing nothing else. */
#define POLL_GAP_DIVISOR 16

WEFT_THREAD_LOCAL struct thread self;

static atomic_bool measuring;
static atomic_int thread_count;
static uint64_t counted_phase_ticks, counted_wait_ticks;
/* The shortest phase and call that the counters or an action want to hear of. */
static uint64_t notable_phase_ticks, notable_wait_ticks;
static uint64_t unheard_beats, *beats = &unheard_beats;

/* NULL once the main thread has gone, and its storage with it. */
static struct thread *_Atomic main_thread;

static void main_thread_gone(void *thread)
{
    (void)thread;
    main_thread = NULL;
}

void measure_start(struct interest interest)
{
    counted_phase_ticks = clock_ticks_in(COUNTED_PHASE_S);
    counted_wait_ticks = clock_ticks_in(COUNTED_WAIT_S);
    notable_phase_ticks = MIN(counted_phase_ticks, interest.phase_ticks);
    notable_wait_ticks = MIN(counted_wait_ticks, interest.wait_ticks);

    pthread_key_t key;
    if (pthread_key_create(&key, main_thread_gone) == 0 && pthread_setspecific(key, &self) == 0)
        main_thread = &self;
    self.is_main = true;
    measuring = true;
}

void measure_stop(void)
{
    measuring = false;
    self.quick_until_ticks = 0;
}

int measure_thread_count(void)
{
    return thread_count;
}

const struct call *measure_call_in_progress(uint64_t *start_ticks)
{
    const struct thread *thread = main_thread;
    *start_ticks = thread ? __atomic_load_n(&thread->start_ticks, __ATOMIC_RELAXED) : 0;
    return *start_ticks ? __atomic_load_n(&thread->call, __ATOMIC_RELAXED) : NULL;
}

uint64_t main_wait_start_ticks(void)
{
    uint64_t start_ticks;
    measure_call_in_progress(&start_ticks);
    return start_ticks;
}

uint64_t wait_start_ticks(void)
{
    return self.start_ticks;
}

void thread_totals(uint64_t *calls, uint64_t *mpi_ticks)
{
    *calls = self.calls;
    *mpi_ticks = self.mpi_ticks;
}

void beats_redirect(uint64_t *counter)
{
    beats = counter ? counter : &unheard_beats;
}

static bool can_wait(const struct call *call)
{
    return call->kind != KIND_POST && call->kind != KIND_PERSIST;
}

static bool is_poll(const struct call *call)
{
    return call->kind == KIND_POLL || call->kind == KIND_PEEK;
}

static void phase_begin(uint64_t now_ticks)
{
    self.phase_start_ticks = now_ticks;
    self.quick_until_ticks = now_ticks + notable_phase_ticks;
}

static inline void count_call(struct site *site, uint64_t ticks)
{
    site_tally(site, ticks);
    self.start_ticks = 0;
    self.calls++;
    self.mpi_ticks += ticks;
}

static struct wait wait_describe(const struct site *site, uint64_t start_ticks)
{
    return (struct wait){
        .kind = wait_kind_of(site->call),
        .call = site->call->name,
        .site = (unsigned)(site - site_table),
        .main_thread = self.is_main,
        .start_ticks = start_ticks,
        .phase_ticks = start_ticks - MIN(start_ticks, self.phase_start_ticks),
        .calls = self.calls,
        .mpi_ticks = self.mpi_ticks,
    };
}

/* Whether a call took place. Any error but truncation means that its arguments were refused. */
static bool took_place(int result)
{
    int class = result;
    if (result != MPI_SUCCESS)
        mpi.Error_class(result, &class);
    return class == MPI_SUCCESS || class == mpi.error_truncate;
}

/* What has been learned of a call that has returned. */
struct outcome {
    uint64_t slack_ticks;
    bool will_settle;
    struct ledger *due; /* a ledger to settle now, or NULL */
};

static struct outcome book_collective(struct timing *timing, const word *args)
{
    const struct call *call = timing->site->call;
    struct ledger *ledger = ledger_find(args[call->comm]);
    struct outcome outcome = {.will_settle = !ledger->closed};
    if (call->kind == KIND_SETUP) {
        if (call->out != NO)
            ledger_beget(ledger, handle_at(args[call->out], 0));
    } else if (timing->ticks >= brief_ticks && ledger->circle.size != 1) {
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        outcome.slack_ticks = slack_of_collective(timing, outcome.will_settle);
    }
    /* An empty collective may return at once. */
    if (outcome.will_settle && ledger_add(ledger, timing, outcome.slack_ticks) &&
        call->kind == KIND_BARRIER &&
        (call->shape == SHAPE_NONE || payload_bytes(call, args, timing->start_ticks) > 0))
        outcome.due = ledger;
    return outcome;
}

static struct outcome book(struct timing *timing, const word *args, bool in_vain)
{
    const struct call *call = timing->site->call;
    switch (call->kind) {
    case KIND_BARRIER:
    case KIND_COLLECTIVE:
    case KIND_SETUP:
        return book_collective(timing, args);
    case KIND_NEIGHBOURS:
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        return (struct outcome){.slack_ticks = slack_of_collective(timing, false)};
    case KIND_PERSIST:
        payload_persist(call, args, timing->start_ticks);
        return (struct outcome){0};
    case KIND_OTHER:
        return (struct outcome){0};
    default:
        timing->bytes = payload_bytes(call, args, timing->start_ticks);
        return (struct outcome){.slack_ticks = slack_of_message(&self.traffic, timing, in_vain)};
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
    /* The turn of a polling loop is part of the wait. */
    if (is_poll(self.call) &&
        timing.start_ticks - self.vain_poll_end_ticks < brief_ticks / POLL_GAP_DIVISOR)
        timing.start_ticks = self.vain_poll_end_ticks;
    timing.ticks = end_ticks - timing.start_ticks;
    return timing;
}

/* Tells the counters and the actions. `begun` is what wait_begin was told, or NULL. */
static void announce_end(const struct timing *timing, const struct outcome *outcome,
                         const struct wait *begun)
{
    int saved_errno = errno;
    struct wait wait = wait_describe(timing->site, timing->start_ticks);
    if (begun)
        wait.phase_ticks = begun->phase_ticks;
    wait.begun = begun != NULL;
    wait.end_ticks = timing->start_ticks + timing->ticks;
    wait.slack_ticks = outcome->slack_ticks;
    wait.will_settle = outcome->will_settle;
    if (timing->ticks >= counted_wait_ticks)
        wait.counters = counters_mark(wait.end_ticks, self.mpi_ticks);
    actions_wait_end(&wait);
    errno = saved_errno;
}

__attribute__((noinline)) static int conclude(int result, const word *args, uint64_t end_ticks,
                                              const struct wait *begun)
{
    const struct call *call = self.call;
    struct timing timing = timing_take(end_ticks);
    self.in_weft = true;
    count_call(timing.site, timing.ticks);

    struct outcome outcome = {0};
    bool in_vain = false;
    if (took_place(result)) {
        in_vain = is_poll(call) && *(const int *)args[call->out] == 0;
        outcome = book(&timing, args, in_vain);
    }
    self.vain_poll_end_ticks = in_vain ? end_ticks : 0;

    if (can_wait(call)) {
        if (!is_poll(call))
            ++*beats;
        bool notable = begun || timing.ticks >= notable_wait_ticks;
        if (notable)
            announce_end(&timing, &outcome, begun);
        if (outcome.due)
            ledger_settle(outcome.due);
        phase_begin(outcome.due ? clock_ticks() : end_ticks);
    } else {
        phase_begin(self.phase_start_ticks);
    }
    self.in_weft = false;
    return result;
}

int measure_end(int result, const word *args)
{
    return conclude(result, args, clock_ticks(), NULL);
}

/* The site of a call that has succeeded without waiting, if it can be had quickly. */
static inline struct site *brief_call_site(int result, uint64_t ticks)
{
    if (__builtin_expect(result != MPI_SUCCESS || ticks >= brief_ticks, 0))
        return NULL;
    return site_find_quickly(self.call, self.caller, &self.frame);
}

int measure_collective_end(int result, const word *args, handle comm)
{
    uint64_t end_ticks = clock_ticks(), ticks = end_ticks - self.start_ticks;
    struct site *site = brief_call_site(result, ticks);
    if (!site || !ledger_add_quickly(comm, site, self.start_ticks, ticks))
        return conclude(result, args, end_ticks, NULL);
    count_call(site, ticks);
    ++*beats;
    phase_begin(end_ticks);
    return MPI_SUCCESS;
}

int measure_message_end(int result, const word *args, uint64_t most_bytes)
{
    uint64_t end_ticks = clock_ticks(), ticks = end_ticks - self.start_ticks;
    struct site *site = brief_call_site(result, ticks);
    if (!site || !traffic_join_quickly(&self.traffic, site->call, most_bytes, ticks))
        return conclude(result, args, end_ticks, NULL);
    count_call(site, ticks);
    self.vain_poll_end_ticks = 0;
    if (site->call->kind == KIND_POST) {
        phase_begin(self.phase_start_ticks);
    } else {
        ++*beats;
        phase_begin(end_ticks);
    }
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

static void thread_enrol(void)
{
    thread_count++;
    self.phase_start_ticks = self.is_main ? world.start_ticks : clock_ticks();
}

/* Tells the counters and the actions, if the phase that has ended was long enough. */
static bool announce_begin(struct wait *wait)
{
    uint64_t now_ticks = clock_ticks();
    if (!can_wait(self.call) || now_ticks - self.phase_start_ticks < notable_phase_ticks)
        return false;
    int saved_errno = errno;
    self.in_weft = true;
    *wait = wait_describe(site_find(self.call, self.caller, self.frame), now_ticks);
    if (wait->phase_ticks >= counted_phase_ticks)
        wait->counters = counters_mark(now_ticks, self.mpi_ticks);
    actions_wait_begin(wait);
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
    any_function *function = *next ? *next : resolve(call, next, profiling);
    word all[ARITY_LIMIT] = {0};
    memcpy(all, args, (size_t)call->arity * sizeof *args);
    /* MPI and its bindings call their own functions. */
    if (!measuring || self.in_weft || call_is_in_progress(frame))
        return function_apply(function, all);

    if (!self.phase_start_ticks)
        thread_enrol();
    any_status status;
    if (call->kind == KIND_RECEIVE)
        status_supply(&all[call->out], &status);
    self.quick_until_ticks = self.start_ticks = 0;
    self.call = call;
    self.caller = caller;
    self.frame = frame;

    struct wait wait;
    bool begun = announce_begin(&wait);
    self.start_ticks = clock_ticks();
    int result = function_apply(function, all);
    return conclude(result, all, clock_ticks(), begun ? &wait : NULL);
}
