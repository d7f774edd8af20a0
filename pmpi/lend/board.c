#include "pmpi/lend/board.h"

#include <errno.h>
#include <fcntl.h>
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
#include <time.h>
#include <unistd.h>

#include "common/util/array.h"
#include "node/proc/scheduling.h"

/* Part of the name, so that libraries with different layouts never meet. */
#define LAYOUT_VERSION 1

#define SEATS 4096
#define CACHE_LINE 64

/* Seats count from 1, so that new memory, which is all zero, is an empty board. */
#define NOBODY 0

struct seat {
    alignas(CACHE_LINE) atomic_int activity; /* lenders sleep on it */
    atomic_int verdict;
    atomic_int posted;  /* spare threads */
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
    atomic_int next;  /* the owner's next CPU */
    atomic_int spare; /* the thread whose home this is */
    atomic_int host;  /* the lender that has claimed it, and alone may move it */
    /* The spare thread's time at work, in one word so that it is read whole. The lowest bit says
     * that it is working; the rest is then the time less the present. */
    atomic_uint_least64_t work;
    atomic_uint regions; /* that it has begun */
};

struct cpu_map {
    atomic_int taken;  /* seats */
    atomic_int seated; /* ranks that have also claimed their CPUs */
    struct seat seats[SEATS + 1];
    struct cpu cpus[MAX_CPUS];
};

struct guest {
    pid_t thread;
    int home;
    /* When it came. */
    uint64_t work_ns;
    unsigned regions;
};

struct board {
    struct cpu_map *layout;
    char name[NAME_MAX];
    struct board_member member;
    int *cpus;
    int number;
    struct seat *seat;

    struct seat *borrower;
    struct guest *guests;
    int guest_count;
    uint64_t lent_at_ns;
};

/* Thread numbers mean nothing in another PID namespace, so each namespace has its own board. */
static void compose_name(struct board *board, const char *name)
{
    struct stat space = {0};

    stat("/proc/self/ns/pid", &space);
    snprintf(board->name, sizeof(board->name), "/weft-board%d-%ju-%ju-%s", LAYOUT_VERSION,
             (uintmax_t)geteuid(), (uintmax_t)space.st_ino, name);
}

static int map_layout(struct board *board, struct errmsg *err)
{
    struct stat status;
    void *memory = MAP_FAILED;
    int fd = shm_open(board->name, O_RDWR | O_CREAT, 0600);
    int failure = fd < 0 || fstat(fd, &status) < 0 ? errno : 0;

    /* Whoever can write to the board can have this user's threads moved. */
    if (fd >= 0 && !failure && (status.st_uid != geteuid() || status.st_mode & 077))
        failure = EACCES;
    else if (!failure) {
        /* Reserved now, because a page that a full file system refuses later is a SIGBUS. */
        failure = posix_fallocate(fd, 0, sizeof(struct cpu_map));
        if (!failure)
            memory = mmap(NULL, sizeof(struct cpu_map), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED) {
            failure = failure ? failure : errno;
            shm_unlink(board->name);
        }
    }
    if (fd >= 0)
        close(fd);
    if (memory == MAP_FAILED)
        return error_set(err, "cannot use /dev/shm%s: %s", board->name, strerror(failure));
    board->layout = memory;
    return 0;
}

static void claim_cpus(struct board *board)
{
    for (int i = 0; i < board->member.cpu_count; i++) {
        struct cpu *cpu = &board->layout->cpus[board->cpus[i]];
        int owner = NOBODY;

        if (atomic_compare_exchange_strong(&cpu->owner, &owner, board->number)) {
            cpu->next = board->cpus[(i + 1) % board->member.cpu_count];
        } else {
            board->seat->shared = true;
            board->layout->seats[owner].shared = true;
        }
    }
}

static int take_seat(struct board *board, struct errmsg *err)
{
    board->number = ++board->layout->taken;
    if (board->number > SEATS)
        return error_set(err, "more than %d ranks are on this node", SEATS);

    board->seat = &board->layout->seats[board->number];
    board->seat->process = getpid();
    board->seat->numa_node = board->member.numa_node;
    board->seat->cpu_count = board->member.cpu_count;
    board->seat->first_cpu = board->cpus[0];
    board->seat->verdict = VERDICT_UNSURE;
    claim_cpus(board);
    board->seat->activity = ACTIVITY_SERIAL;
    if (++board->layout->seated == board->member.ranks)
        shm_unlink(board->name);
    return 0;
}

struct board *board_join(const char *name, const struct board_member *member, struct errmsg *err)
{
    struct board *board = calloc(1, sizeof(*board));

    if (board) {
        board->cpus = calloc(member->cpu_count, sizeof(*board->cpus));
        board->guests = calloc(member->cpu_count, sizeof(*board->guests));
    }
    if (!board || !board->cpus || !board->guests) {
        error_format(err, "out of memory");
        goto fail;
    }
    memcpy(board->cpus, member->cpus, member->cpu_count * sizeof(*board->cpus));
    board->member = *member;
    board->member.cpus = board->cpus;
    compose_name(board, name);
    if (map_layout(board, err) < 0 || take_seat(board, err) < 0)
        goto fail;
    return board;

fail:
    board_leave(board);
    return NULL;
}

void board_leave(struct board *board)
{
    if (!board)
        return;
    if (board->seat) {
        board_reclaim(board, 0);
        board_set_activity(board, ACTIVITY_GONE);
    }
    if (board->layout) {
        shm_unlink(board->name);
        munmap(board->layout, sizeof(*board->layout));
    }
    free(board->guests);
    free(board->cpus);
    free(board);
}

bool board_is_full(const struct board *board)
{
    return board->layout->seated >= (board->member.ranks > 0 ? board->member.ranks : 2);
}

bool board_cpus_are_shared(const struct board *board)
{
    return board->seat->shared;
}

static int seats_taken(const struct board *board)
{
    int taken = board->layout->taken;

    return MIN(taken, SEATS);
}

int board_other_cpus(const struct board *board)
{
    int count = 0;

    for (int number = seats_taken(board); number > NOBODY; number--) {
        const struct seat *seat = &board->layout->seats[number];
        if (seat != board->seat && seat->activity != ACTIVITY_GONE && !seat->shared)
            count += seat->cpu_count;
    }
    return count;
}

static bool is_computing(int activity)
{
    return activity == ACTIVITY_SERIAL || activity == ACTIVITY_PARALLEL;
}

void board_set_activity(struct board *board, enum activity activity)
{
    struct seat *seat = board->seat;

    /* A lender raises `away` before it reads `activity`, so one of the two sees the other. */
    if (is_computing(atomic_exchange(&seat->activity, activity)) && !is_computing(activity) &&
        seat->away > 0)
        syscall(SYS_futex, &seat->activity, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void board_set_verdict(struct board *board, enum verdict verdict)
{
    atomic_store_explicit(&board->seat->verdict, verdict, memory_order_relaxed);
}

static struct cpu *own_cpu(const struct board *board, int index)
{
    return &board->layout->cpus[board->cpus[index]];
}

void board_post(struct board *board, int index, pid_t thread)
{
    pid_t before = atomic_exchange(&own_cpu(board, index)->spare, thread);

    board->seat->posted += (thread != 0) - (before != 0);
}

pid_t board_posted(const struct board *board, int index)
{
    return own_cpu(board, index)->spare;
}

static uint64_t work_so_far_ns(const struct cpu *cpu, uint64_t now_ns)
{
    uint64_t work = atomic_load_explicit(&cpu->work, memory_order_relaxed);

    return (work & 1 ? work + (now_ns << 1) : work) >> 1;
}

void board_spare_starts(struct board *board, int index, uint64_t now_ns)
{
    struct cpu *cpu = own_cpu(board, index);

    atomic_store_explicit(&cpu->work, (work_so_far_ns(cpu, now_ns) - now_ns) << 1 | 1,
                          memory_order_relaxed);
    atomic_fetch_add_explicit(&cpu->regions, 1, memory_order_relaxed);
}

void board_spare_stops(struct board *board, int index, uint64_t now_ns)
{
    struct cpu *cpu = own_cpu(board, index);

    atomic_store_explicit(&cpu->work, work_so_far_ns(cpu, now_ns) << 1, memory_order_relaxed);
}

void board_spare_worked(struct board *board, int index, uint64_t ns)
{
    own_cpu(board, index)->work += ns << 1;
}

int board_spares_away(const struct board *board)
{
    return board->seat->away;
}

uint64_t board_borrowed_ns(const struct board *board)
{
    return board->seat->borrowed_ns;
}

void board_recall_orphans(struct board *board)
{
    for (int i = 0; i < board->member.cpu_count && board->seat->away > 0; i++) {
        struct cpu *cpu = own_cpu(board, i);
        int host = cpu->host;

        if (host == NOBODY || kill(board->layout->seats[host].process, 0) == 0 || errno != ESRCH)
            continue;
        /* It may have given the thread up just before it ended. */
        if (!atomic_compare_exchange_strong(&cpu->host, &host, board->number))
            continue;

        pid_t thread = cpu->spare;
        if (thread != 0)
            board->member.move(board->seat->process, thread, board->cpus[i]);
        board->seat->away--;
        cpu->host = NOBODY;
    }
}

int board_best_borrower(const struct board *board, enum bidders bidders)
{
    struct bid best_bid = {0};
    int best = -1;

    if (board->seat->shared)
        return -1;
    for (int number = seats_taken(board); number > NOBODY; number--) {
        const struct seat *seat = &board->layout->seats[number];
        int activity = seat->activity;

        if (seat == board->seat || !is_computing(activity) || seat->shared ||
            (bidders == BIDDERS_IN_REGION && activity != ACTIVITY_PARALLEL))
            continue;

        struct bid bid = {.verdict = seat->verdict,
                          .near = seat->numa_node == board->member.numa_node,
                          .in_region = activity == ACTIVITY_PARALLEL,
                          .home_threads = seat->posted - seat->away};
        if (bid.home_threads > 0 && (best < 0 || bid_beats(&bid, &best_bid))) {
            best = number;
            best_bid = bid;
        }
    }
    return best;
}

/* Tries to take in the spare thread of one CPU. Returns -1 only if the kernel forbids it. */
static int invite(struct board *board, int home, uint64_t now_ns)
{
    struct seat *borrower = board->borrower;
    struct cpu *cpu = &board->layout->cpus[home];
    pid_t thread = cpu->spare;
    int host = NOBODY;

    if (thread == 0 || !atomic_compare_exchange_strong(&cpu->host, &host, board->number))
        return 0;
    borrower->away++;
    if (board->member.move(borrower->process, thread, board->cpus[board->guest_count]) == 0) {
        board->guests[board->guest_count++] =
            (struct guest){thread, home, work_so_far_ns(cpu, now_ns), cpu->regions};
        return 0;
    }

    /* A thread that has ended must not keep its rank at the head of the queue. */
    bool gone = errno == ESRCH;
    if (gone && atomic_compare_exchange_strong(&cpu->spare, &thread, 0))
        borrower->posted--;
    borrower->away--;
    cpu->host = NOBODY;
    return gone ? 0 : -1;
}

int board_lend(struct board *board, int seat, uint64_t now_ns)
{
    board->borrower = &board->layout->seats[seat];
    board->lent_at_ns = now_ns;

    int home = board->borrower->first_cpu;
    for (int left = board->borrower->cpu_count;
         left > 0 && board->guest_count < board->member.cpu_count; left--) {
        if (invite(board, home, now_ns) < 0)
            return board->guest_count > 0 ? board->guest_count : -1;
        home = board->layout->cpus[home].next;
    }
    return board->guest_count;
}

enum activity board_borrower_activity(const struct board *board)
{
    return board->borrower->activity;
}

bool board_nap(struct board *board, uint64_t ns)
{
    struct timespec limit = timespec_of((int64_t)ns);
    int activity = board->borrower->activity;

    return is_computing(activity) &&
           syscall(SYS_futex, &board->borrower->activity, FUTEX_WAIT, activity, &limit, NULL, 0) <
               0 &&
           errno == ETIMEDOUT;
}

struct loan_yield board_yield(const struct board *board, uint64_t now_ns)
{
    struct loan_yield yield = {.guests = board->guest_count};

    for (int i = 0; i < board->guest_count; i++) {
        const struct guest *guest = &board->guests[i];
        const struct cpu *cpu = &board->layout->cpus[guest->home];
        /* The thread's clock may have been read just after this rank's. */
        int64_t worked_ns = (int64_t)((work_so_far_ns(cpu, now_ns) - guest->work_ns) << 1) / 2;

        yield.used_ns += MIN((uint64_t)MAX(worked_ns, 0), now_ns - board->lent_at_ns);
        yield.wakings += cpu->regions - guest->regions;
    }
    return yield;
}

uint64_t board_reclaim(struct board *board, uint64_t now_ns)
{
    uint64_t used_ns = board_yield(board, now_ns).used_ns;

    if (board->guest_count > 0)
        board->borrower->borrowed_ns += used_ns;
    while (board->guest_count > 0) {
        const struct guest *guest = &board->guests[--board->guest_count];

        board->member.move(board->borrower->process, guest->thread, guest->home);
        board->borrower->away--;
        board->layout->cpus[guest->home].host = NOBODY;
    }
    return used_ns;
}
