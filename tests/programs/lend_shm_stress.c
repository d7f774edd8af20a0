/* Many ranks lend and borrow at random in one segment, and every move is checked.
 *
 * The ranks are threads, and the machine is simulated. ThreadSanitizer knows memory by its address,
 * so link with -Wl,--wrap=mmap,--wrap=munmap: all ranks then see the segment at the same one.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmpi/core/clock.h"
#include "pmpi/lend/lend_shm.h"

#define RANKS 96
#define MOST_CPUS 4 /* rank r has 1 + r % MOST_CPUS, from r * MOST_CPUS on */
#define ROUNDS 400

/* A spare thread's number is its home CPU plus one. Neither table is atomic: the segment's claims
 * alone must order the moves of a thread, and only its owner may fill or empty a CPU. */
static int cpu_of[RANKS * MOST_CPUS];
static int borrowed_on[RANKS * MOST_CPUS];

static char name[32];
static pthread_barrier_t all_ranks;
static atomic_long moves;
static _Thread_local int own_rank;

void *__real_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset);
int __wrap_munmap(void *address, size_t length);

void *__wrap_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *memory;

    pthread_mutex_lock(&lock);
    if (!memory)
        memory = __real_mmap(address, length, protection, flags, fd, offset);
    pthread_mutex_unlock(&lock);
    return memory;
}

int __wrap_munmap(void *address, size_t length)
{
    (void)address, (void)length;
    return 0;
}

static void require(bool holds, const char *rule)
{
    if (!holds) {
        fprintf(stderr, "broken: %s\n", rule);
        _exit(1);
    }
}

static int move(pid_t process, pid_t thread, int cpu)
{
    int home = thread - 1;
    int from = cpu_of[home];

    (void)process;
    if (cpu == home) {
        require(from / MOST_CPUS == own_rank, "only its lender moves a thread back");
        borrowed_on[from]--;
    } else {
        require(from == home, "a thread has one lender at a time");
        require(cpu / MOST_CPUS == own_rank, "a rank lends only its own CPUs");
        require(++borrowed_on[cpu] == 1, "a CPU has one borrowed thread at a time");
    }
    /* Let the others in while the move is half done. */
    if (++moves % 3 == 0)
        sched_yield();
    cpu_of[home] = cpu;
    return 0;
}

static void compute(struct lend_shm *shm, int index, int cpu, unsigned *seed)
{
    lend_shm_set_verdict(shm, rand_r(seed) % 3);
    lend_shm_set_activity(shm, ACTIVITY_PARALLEL);
    lend_shm_offer(shm, index, rand_r(seed) % 8 ? cpu + 1 : 0);
    lend_shm_spare_starts(shm, index, clock_monotonic_ns());
    sched_yield();
    lend_shm_spare_stops(shm, index, clock_monotonic_ns());
    lend_shm_set_activity(shm, ACTIVITY_IN_MPI);
}

static void wait_and_lend(struct lend_shm *shm, unsigned *seed)
{
    lend_shm_set_activity(shm, ACTIVITY_WAITING);
    lend_shm_recall_orphans(shm);

    int slot = lend_shm_best_borrower(shm, BORROWERS_COMPUTING);
    if (rand_r(seed) % 2)
        sched_yield();
    if (slot >= 0 && lend_shm_lend(shm, slot, clock_monotonic_ns()) > 0)
        lend_shm_sleep(shm, 100000);
    lend_shm_reclaim(shm, clock_monotonic_ns());
}

static void *run_rank(void *argument)
{
    own_rank = *(int *)argument;

    unsigned seed = own_rank;
    int cpus[MOST_CPUS];
    struct lend_rank member = {cpus, 1 + own_rank % MOST_CPUS, own_rank % 2, true, RANKS, move};

    for (int i = 0; i < MOST_CPUS; i++)
        cpus[i] = own_rank * MOST_CPUS + i;

    struct lend_shm *shm = lend_shm_join(name, &member, NULL);
    require(shm != NULL, "every rank gets a slot");
    for (int round = 0; round < ROUNDS; round++) {
        int index = rand_r(&seed) % member.cpu_count;

        compute(shm, index, cpus[index], &seed);
        wait_and_lend(shm, &seed);
        for (int i = 0; i < member.cpu_count; i++)
            require(borrowed_on[cpus[i]] == 0, "an owner gets all its CPUs back");
    }
    pthread_barrier_wait(&all_ranks);
    lend_shm_leave(shm);
    return NULL;
}

int main(void)
{
    pthread_t threads[RANKS];
    int ranks[RANKS];

    snprintf(name, sizeof(name), "stress%d", (int)getpid());
    pthread_barrier_init(&all_ranks, NULL, RANKS);
    for (int cpu = 0; cpu < RANKS * MOST_CPUS; cpu++)
        cpu_of[cpu] = cpu;
    for (int rank = 0; rank < RANKS; rank++) {
        ranks[rank] = rank;
        require(pthread_create(&threads[rank], NULL, run_rank, &ranks[rank]) == 0, "ranks start");
    }
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(threads[rank], NULL);
    for (int cpu = 0; cpu < RANKS * MOST_CPUS; cpu++)
        require(cpu_of[cpu] == cpu, "every thread ends at home");
    printf("%ld\n", (long)moves);
    return 0;
}
