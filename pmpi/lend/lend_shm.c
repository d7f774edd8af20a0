#include "pmpi/lend/lend_shm.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "pmpi/core/shm.h"

/* Part of the name, so that libraries with different formats never share memory. */
#define FORMAT_VERSION 2

#define SLOT_LIMIT 4096
#define CACHE_LINE 64
#define NUMA_COUNTERS 64

/* Slots count from 1, so that zeroed memory is a valid empty segment. */
#define NO_SLOT 0

struct rank_slot {
    alignas(CACHE_LINE) atomic_int activity; /* lenders sleep on it */
    atomic_int verdict;
    atomic_int offered; /* spare threads */
    atomic_int away;    /* those of them that lenders have claimed */
    atomic_bool shared; /* some CPU of this rank is another's too */
    atomic_uint_least64_t borrowed_ns;
    /* Written once, before `activity` first changes. */
    pid_t process;
    int numa_node;
    int cpu_count;
    int first_cpu;
};

struct cpu {
    alignas(CACHE_LINE) atomic_int owner;
    atomic_int next;   /* the owner's next CPU */
    atomic_int spare;  /* the thread whose home this is */
    atomic_int lender; /* the lender that has claimed it, and alone may move it */
    /* The spare thread's working time, in one word so that it is read atomically. The lowest bit is
     * set while it works; the other bits then hold that total minus the time at which it started.
     */
    atomic_uint_least64_t work;
    atomic_uint regions; /* that it has begun */
};

struct segment {
    atomic_int taken;  /* slots */
    atomic_int joined; /* ranks that have also claimed their CPUs */
    struct {
        alignas(CACHE_LINE) atomic_int ranks;
    } waiting[NUMA_COUNTERS];
    struct rank_slot slots[SLOT_LIMIT + 1];
    struct cpu cpus[MAX_CPUS];
};

struct borrowed_thread {
    pid_t thread;
    int home;
    /* Its totals when the loan began. */
    uint64_t work_ns;
    unsigned regions;
};

struct lend_shm {
    struct segment *segment;
    char name[NAME_MAX];
    struct lend_rank rank;
    int cpus[MAX_CPUS];
    int number;
    struct rank_slot *slot;

    struct rank_slot *borrower;
    struct borrowed_thread threads[MAX_CPUS];
    int borrowed_count;
    uint64_t lent_at_ns;
};

/* Thread ids mean nothing in another PID namespace, so each namespace has its own segment. */
static void compose_name(struct lend_shm *shm, const char *name)
{
    struct stat space = {0};

    stat("/proc/self/ns/pid", &space);
    snprintf(shm->name, sizeof(shm->name), "/weft-board%d-%ju-%ju-%s", FORMAT_VERSION,
             (uintmax_t)geteuid(), (uintmax_t)space.st_ino, name);
}

static void claim_cpus(struct lend_shm *shm)
{
    for (int i = 0; i < shm->rank.cpu_count; i++) {
        struct cpu *cpu = &shm->segment->cpus[shm->cpus[i]];
        int owner = NO_SLOT;

        if (atomic_compare_exchange_strong(&cpu->owner, &owner, shm->number)) {
            cpu->next = shm->cpus[(i + 1) % shm->rank.cpu_count];
        } else {
            shm->slot->shared = true;
            shm->segment->slots[owner].shared = true;
        }
    }
}

static int take_slot(struct lend_shm *shm, struct errmsg *err)
{
    shm->number = ++shm->segment->taken;
    if (shm->number > SLOT_LIMIT)
        return error_set(err, "more than %d ranks are on this node", SLOT_LIMIT);

    shm->slot = &shm->segment->slots[shm->number];
    shm->slot->process = getpid();
    shm->slot->numa_node = shm->rank.numa_node;
    shm->slot->cpu_count = shm->rank.cpu_count;
    shm->slot->first_cpu = shm->cpus[0];
    shm->slot->verdict = VERDICT_UNSURE;
    claim_cpus(shm);
    shm->slot->activity = ACTIVITY_SERIAL;
    if (++shm->segment->joined == shm->rank.ranks)
        shm_unlink(shm->name);
    return 0;
}

struct lend_shm *lend_shm_join(const char *name, const struct lend_rank *rank, struct errmsg *err)
{
    struct lend_shm *shm = calloc(1, sizeof(*shm));

    if (!shm) {
        error_format(err, "out of memory");
        return NULL;
    }
    memcpy(shm->cpus, rank->cpus, rank->cpu_count * sizeof(*shm->cpus));
    shm->rank = *rank;
    shm->rank.cpus = shm->cpus;
    compose_name(shm, name);
    shm->segment = shm_map(shm->name, sizeof(*shm->segment), err);
    if (shm->segment && take_slot(shm, err) == 0)
        return shm;
    lend_shm_leave(shm);
    return NULL;
}

void lend_shm_leave(struct lend_shm *shm)
{
    if (!shm)
        return;
    if (shm->segment && shm->slot) {
        lend_shm_reclaim(shm, 0);
        lend_shm_set_activity(shm, ACTIVITY_GONE);
    }
    if (shm->segment) {
        shm_unlink(shm->name);
        munmap(shm->segment, sizeof(*shm->segment));
    }
    free(shm);
}

bool lend_shm_is_complete(const struct lend_shm *shm)
{
    return shm->segment->joined >= (shm->rank.ranks > 0 ? shm->rank.ranks : 2);
}

bool lend_shm_cpus_are_shared(const struct lend_shm *shm)
{
    return shm->slot->shared;
}

static int slots_taken(const struct lend_shm *shm)
{
    int taken = shm->segment->taken;

    return MIN(taken, SLOT_LIMIT);
}

static bool is_in_reach(const struct lend_shm *shm, const struct rank_slot *slot)
{
    return slot != shm->slot && !slot->shared &&
           (shm->rank.across_numa || slot->numa_node == shm->rank.numa_node);
}

static atomic_int *waiting_ranks(const struct lend_shm *shm)
{
    return &shm->segment->waiting[shm->rank.across_numa ? 0 : shm->rank.numa_node % NUMA_COUNTERS]
                .ranks;
}

bool lend_shm_another_waits(const struct lend_shm *shm)
{
    return *waiting_ranks(shm) > 0;
}

int lend_shm_other_cpus(const struct lend_shm *shm)
{
    int count = 0;

    for (int number = slots_taken(shm); number > NO_SLOT; number--) {
        const struct rank_slot *slot = &shm->segment->slots[number];
        if (slot->activity != ACTIVITY_GONE && is_in_reach(shm, slot))
            count += slot->cpu_count;
    }
    return count;
}

static bool is_computing(int activity)
{
    return activity == ACTIVITY_SERIAL || activity == ACTIVITY_PARALLEL;
}

void lend_shm_set_activity(struct lend_shm *shm, enum activity activity)
{
    struct rank_slot *slot = shm->slot;

    int before = atomic_exchange(&slot->activity, activity);

    if ((before == ACTIVITY_WAITING) != (activity == ACTIVITY_WAITING))
        *waiting_ranks(shm) += activity == ACTIVITY_WAITING ? 1 : -1;
    /* A lender raises `away` before it reads `activity`, so one of the two sees the other. */
    if (is_computing(before) && !is_computing(activity) && slot->away > 0)
        syscall(SYS_futex, &slot->activity, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void lend_shm_set_verdict(struct lend_shm *shm, enum verdict verdict)
{
    atomic_store_explicit(&shm->slot->verdict, verdict, memory_order_relaxed);
}

static struct cpu *own_cpu(const struct lend_shm *shm, int index)
{
    return &shm->segment->cpus[shm->cpus[index]];
}

void lend_shm_offer(struct lend_shm *shm, int index, pid_t thread)
{
    pid_t before = atomic_exchange(&own_cpu(shm, index)->spare, thread);

    shm->slot->offered += (thread != 0) - (before != 0);
}

pid_t lend_shm_offered(const struct lend_shm *shm, int index)
{
    return own_cpu(shm, index)->spare;
}

static uint64_t work_so_far_ns(const struct cpu *cpu, uint64_t now_ns)
{
    uint64_t work = atomic_load_explicit(&cpu->work, memory_order_relaxed);

    return (work & 1 ? work + (now_ns << 1) : work) >> 1;
}

void lend_shm_spare_starts(struct lend_shm *shm, int index, uint64_t now_ns)
{
    struct cpu *cpu = own_cpu(shm, index);

    atomic_store_explicit(&cpu->work, (work_so_far_ns(cpu, now_ns) - now_ns) << 1 | 1,
                          memory_order_relaxed);
    atomic_fetch_add_explicit(&cpu->regions, 1, memory_order_relaxed);
}

void lend_shm_spare_stops(struct lend_shm *shm, int index, uint64_t now_ns)
{
    struct cpu *cpu = own_cpu(shm, index);

    atomic_store_explicit(&cpu->work, work_so_far_ns(cpu, now_ns) << 1, memory_order_relaxed);
}

void lend_shm_spare_worked(struct lend_shm *shm, int index, uint64_t ns)
{
    own_cpu(shm, index)->work += ns << 1;
}

int lend_shm_spares_away(const struct lend_shm *shm)
{
    return shm->slot->away;
}

uint64_t lend_shm_borrowed_ns(const struct lend_shm *shm)
{
    return shm->slot->borrowed_ns;
}

void lend_shm_recall_orphans(struct lend_shm *shm)
{
    for (int i = 0; i < shm->rank.cpu_count && shm->slot->away > 0; i++) {
        struct cpu *cpu = own_cpu(shm, i);
        int lender = cpu->lender;

        if (lender == NO_SLOT || kill(shm->segment->slots[lender].process, 0) == 0 ||
            errno != ESRCH)
            continue;
        /* The lender may have released the thread just before it ended. */
        if (!atomic_compare_exchange_strong(&cpu->lender, &lender, shm->number))
            continue;

        pid_t thread = cpu->spare;
        if (thread != 0)
            shm->rank.move(shm->slot->process, thread, shm->cpus[i]);
        shm->slot->away--;
        cpu->lender = NO_SLOT;
    }
}

int lend_shm_best_borrower(const struct lend_shm *shm, enum borrower_filter filter)
{
    struct borrower_candidate best_candidate = {0};
    int best = -1;

    if (shm->slot->shared)
        return -1;
    for (int number = slots_taken(shm); number > NO_SLOT; number--) {
        const struct rank_slot *slot = &shm->segment->slots[number];
        int activity = slot->activity;

        if (!is_computing(activity) || !is_in_reach(shm, slot) ||
            (filter == BORROWERS_IN_REGION && activity != ACTIVITY_PARALLEL))
            continue;

        struct borrower_candidate candidate = {.verdict = slot->verdict,
                                               .near = slot->numa_node == shm->rank.numa_node,
                                               .in_region = activity == ACTIVITY_PARALLEL,
                                               .home_threads = slot->offered - slot->away};
        if (candidate.home_threads > 0 &&
            (best < 0 || candidate_is_better(&candidate, &best_candidate))) {
            best = number;
            best_candidate = candidate;
        }
    }
    return best;
}

/* Tries to move the spare thread of one CPU here. Returns -1 only if the kernel forbids it. */
static int take_thread(struct lend_shm *shm, int home, uint64_t now_ns)
{
    struct rank_slot *borrower = shm->borrower;
    struct cpu *cpu = &shm->segment->cpus[home];
    pid_t thread = cpu->spare;
    int lender = NO_SLOT;

    if (thread == 0 || !atomic_compare_exchange_strong(&cpu->lender, &lender, shm->number))
        return 0;
    borrower->away++;
    if (shm->rank.move(borrower->process, thread, shm->cpus[shm->borrowed_count]) == 0) {
        shm->threads[shm->borrowed_count++] =
            (struct borrowed_thread){thread, home, work_so_far_ns(cpu, now_ns), cpu->regions};
        return 0;
    }

    /* Withdraw a thread that has ended, or its rank would stay the best borrower. */
    bool gone = errno == ESRCH;
    if (gone && atomic_compare_exchange_strong(&cpu->spare, &thread, 0))
        borrower->offered--;
    borrower->away--;
    cpu->lender = NO_SLOT;
    return gone ? 0 : -1;
}

int lend_shm_lend(struct lend_shm *shm, int slot, uint64_t now_ns)
{
    shm->borrower = &shm->segment->slots[slot];
    shm->lent_at_ns = now_ns;

    int home = shm->borrower->first_cpu;
    for (int left = shm->borrower->cpu_count; left > 0 && shm->borrowed_count < shm->rank.cpu_count;
         left--) {
        if (take_thread(shm, home, now_ns) < 0)
            return shm->borrowed_count > 0 ? shm->borrowed_count : -1;
        home = shm->segment->cpus[home].next;
    }
    return shm->borrowed_count;
}

enum activity lend_shm_borrower_activity(const struct lend_shm *shm)
{
    return shm->borrower->activity;
}

bool lend_shm_sleep(struct lend_shm *shm, uint64_t ns)
{
    struct timespec limit = timespec_of((int64_t)ns);
    int activity = shm->borrower->activity;

    return is_computing(activity) &&
           syscall(SYS_futex, &shm->borrower->activity, FUTEX_WAIT, activity, &limit, NULL, 0) <
               0 &&
           errno == ETIMEDOUT;
}

struct loan_usage lend_shm_usage(const struct lend_shm *shm, uint64_t now_ns)
{
    struct loan_usage usage = {.threads = shm->borrowed_count};

    for (int i = 0; i < shm->borrowed_count; i++) {
        const struct borrowed_thread *borrowed = &shm->threads[i];
        const struct cpu *cpu = &shm->segment->cpus[borrowed->home];
        /* The thread's clock may have been read just after this rank's. */
        int64_t worked_ns = (int64_t)((work_so_far_ns(cpu, now_ns) - borrowed->work_ns) << 1) / 2;

        usage.used_ns += MIN((uint64_t)MAX(worked_ns, 0), now_ns - shm->lent_at_ns);
        usage.wakings += cpu->regions - borrowed->regions;
    }
    return usage;
}

uint64_t lend_shm_reclaim(struct lend_shm *shm, uint64_t now_ns)
{
    uint64_t used_ns = lend_shm_usage(shm, now_ns).used_ns;

    if (shm->borrowed_count > 0)
        shm->borrower->borrowed_ns += used_ns;
    while (shm->borrowed_count > 0) {
        const struct borrowed_thread *borrowed = &shm->threads[--shm->borrowed_count];

        shm->rank.move(shm->borrower->process, borrowed->thread, borrowed->home);
        shm->borrower->away--;
        shm->segment->cpus[borrowed->home].lender = NO_SLOT;
    }
    return used_ns;
}
