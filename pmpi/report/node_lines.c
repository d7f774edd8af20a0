#include "pmpi/report/node_lines.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/shm.h"
#include "pmpi/core/world.h"
#include "pmpi/report/file.h"

#define SLOT_LIMIT 2048
#define CLOSED (1 << 30)
/* Memory that is older than this was left by a killed job that had the same id. */
#define STALE_NS (10 * SECOND_NS)
#define COPY_TRIES 20

struct slot {
    atomic_int rank;
    atomic_int progress;
    atomic_int round;
    atomic_uint version; /* odd while the line is changing */
    atomic_uint length;  /* 0 while there is no line, whose pages may not exist */
};

/* It starts as zeroes. */
struct shared {
    atomic_int joined; /* with CLOSED */
    atomic_bool has_leader, unlinked;
    _Atomic int64_t start_ns, last_join_ns, last_end_ns;
    _Atomic int64_t writing_since_ns; /* or 0 */
    atomic_uint published, written;   /* numbers of lines */
    struct slot slots[SLOT_LIMIT];
    char lines[][NODE_LINE_BYTES];
};

static struct shared *shared;
static char name[96]; /* empty if the memory is private */
static int place, capacity;
static unsigned own_line_number, writing_line_number;
static int64_t own_write_ns;

static size_t bytes_for(int slots)
{
    return sizeof(struct shared) + (size_t)slots * NODE_LINE_BYTES;
}

static bool take_slot(void)
{
    int64_t now_ns = clock_monotonic_ns(), start_ns = 0;
    if (!atomic_compare_exchange_strong(&shared->start_ns, &start_ns, now_ns) && !world.agreed &&
        now_ns - start_ns > STALE_NS)
        return false;
    place = shared->joined;
    do {
        if (place >= capacity)
            return false;
    } while (!atomic_compare_exchange_weak(&shared->joined, &place, place + 1));
    shared->slots[place].rank = world.rank;
    shared->last_join_ns = now_ns;
    if (world.is_leader)
        shared->has_leader = true;
    return true;
}

/* The number of ranks on the node may be unknown, so each reserves only the pages of its line. */
static bool join_shared(void)
{
    int fd = shm_open_private(name);
    if (fd < 0)
        return false;
    void *memory = shm_reserve(fd, bytes_for(0)) == 0
                       ? mmap(NULL, bytes_for(capacity), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    shared = memory == MAP_FAILED ? NULL : memory;
    bool joined = shared && take_slot();
    if (joined && shm_reserve(fd, bytes_for(place + 1)) < 0) {
        shared->slots[place].progress = RANK_ENDED;
        joined = false;
    }
    close(fd);
    if (joined)
        return true;
    if (shared)
        munmap(shared, bytes_for(capacity));
    shm_unlink(name);
    return false;
}

bool node_lines_join(void)
{
    uint64_t node = world.agreed ? (uint64_t)world.first_on_node
                                 : hash_string(world.host) + hash_string(world.report_path);
    snprintf(name, sizeof name, "/weft-lines-%016" PRIx64 "-%" PRIx64 "-%u", world.id, node,
             (unsigned)geteuid());
    capacity = MIN(world.agreed ? world.local_size : world.size, SLOT_LIMIT);
    if (join_shared()) {
        if (place + 1 == capacity || place + 1 == launcher_local_size())
            node_lines_unlink();
        return true;
    }
    *name = '\0';
    shared = calloc(1, bytes_for(1));
    return shared && take_slot();
}

bool node_lines_are_shared(void)
{
    return *name;
}

void node_lines_unlink(void)
{
    if (*name && !atomic_exchange(&shared->unlinked, true))
        shm_unlink(name);
}

void node_lines_publish(const struct json_writer *line, enum rank_progress progress, int round)
{
    struct slot *slot = &shared->slots[place];
    if (!line->failed) {
        slot->version++;
        memcpy(shared->lines[place], line->text, line->length);
        slot->length = (unsigned)line->length;
        slot->version++;
    }
    if (progress != RANK_RUNNING)
        shared->last_end_ns = clock_monotonic_ns();
    slot->round = round;
    slot->progress = progress;
    own_line_number = ++shared->published;
}

struct node_census node_lines_census(void)
{
    struct node_census census = {.ranks = MIN(shared->joined & ~CLOSED, capacity),
                                 .first_rank = shared->slots[0].rank,
                                 .has_leader = shared->has_leader,
                                 .start_ns = shared->start_ns,
                                 .last_join_ns = shared->last_join_ns,
                                 .last_end_ns = shared->last_end_ns};
    for (int i = 0; i < census.ranks; i++) {
        int progress = shared->slots[i].progress;
        census.running += progress == RANK_RUNNING;
        census.finished += progress == RANK_FINISHED;
    }
    return census;
}

bool node_lines_is_first_since(int round)
{
    for (const struct slot *slot = shared->slots; slot < shared->slots + place; slot++)
        if (slot->progress == RANK_RUNNING && slot->round >= round)
            return false;
    return true;
}

bool node_lines_is_first_unfinished(void)
{
    for (const struct slot *slot = shared->slots; slot < shared->slots + place; slot++)
        if (slot->progress != RANK_FINISHED)
            return false;
    return true;
}

bool node_lines_is_written(void)
{
    return shared->written >= own_line_number;
}

bool node_lines_write_begin(struct node_census *census)
{
    int64_t since_ns = shared->writing_since_ns;
    own_write_ns = clock_monotonic_ns();
    if ((since_ns && own_write_ns - since_ns < NODE_WRITE_TIMEOUT_NS) ||
        !atomic_compare_exchange_strong(&shared->writing_since_ns, &since_ns, own_write_ns))
        return false;
    node_lines_unlink();
    writing_line_number = shared->published;
    *census = node_lines_census();
    int joined = census->ranks;
    if (census->running == 0 &&
        !atomic_compare_exchange_strong(&shared->joined, &joined, joined | CLOSED) &&
        !(joined & CLOSED))
        census->running = 1; /* a rank has just joined */
    /* A node's last part must not be written again, since it may have been joined and removed. */
    if (census->running == 0)
        writing_line_number = UINT_MAX;
    return true;
}

void node_lines_write_end(bool has_written)
{
    int64_t since_ns = own_write_ns;
    if (has_written)
        shared->written = writing_line_number;
    atomic_compare_exchange_strong(&shared->writing_since_ns, &since_ns, 0);
}

/* Returns the length, or 0 if the rank has no line or has died while changing it. */
static size_t copy_line(int index, char copy[NODE_LINE_BYTES])
{
    const struct slot *slot = &shared->slots[index];
    for (int tries = 0; tries < COPY_TRIES; tries++) {
        unsigned version = slot->version, length = slot->length;
        if (version % 2 == 0 && length < NODE_LINE_BYTES) {
            memcpy(copy, shared->lines[index], length);
            atomic_thread_fence(memory_order_acquire);
            if (slot->version == version)
                return length;
        }
        clock_sleep_until(clock_monotonic_ns() + MS_NS);
    }
    return 0;
}

void node_lines_put(int ranks)
{
    static char copy[NODE_LINE_BYTES];
    /* An insertion sort, since ranks join roughly in order. */
    short order[SLOT_LIMIT];
    for (int i = 0; i < ranks; i++) {
        int at = i;
        for (; at > 0 && shared->slots[order[at - 1]].rank > shared->slots[i].rank; at--)
            order[at] = order[at - 1];
        order[at] = (short)i;
    }
    for (int i = 0, count = 0; i < ranks; i++) {
        size_t length = copy_line(order[i], copy);
        if (length == 0)
            continue;
        if (count++ > 0)
            report_file_put(",", 1);
        report_file_put(copy, length);
        report_file_put("\n", 1);
    }
}
