#include "node/ipc/heartbeat.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

#include "common/util/array.h"

/* "WeftHB" and the version of the format. */
#define FORMAT 0x5765667448420001ULL

static struct heartbeat_page *attach(int id)
{
    void *address = shmat(id, NULL, 0);
    return (intptr_t)address == -1 ? NULL : address;
}

static int set_owner(int id, uid_t uid)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) < 0)
        return -1;
    status.shm_perm.uid = uid;
    return shmctl(id, IPC_SET, &status);
}

struct heartbeat_page *heartbeat_create(uint32_t job_id, uid_t uid, int *id, struct errmsg *err)
{
    *id = shmget(IPC_PRIVATE, sizeof(struct heartbeat_page), IPC_CREAT | 0600);
    struct heartbeat_page *page = *id < 0 ? NULL : attach(*id);
    if (page && set_owner(*id, uid) == 0) {
        page->format = FORMAT;
        page->job_id = job_id;
    } else {
        error_format(err, "failed to create shared memory for the heartbeat: %s", strerror(errno));
        heartbeat_detach(page);
        page = NULL;
    }
    /* Linux lets others attach a removed segment for as long as any process has it attached. */
    if (*id >= 0)
        shmctl(*id, IPC_RMID, NULL);
    return page;
}

struct heartbeat_page *heartbeat_attach(int id, pid_t creator)
{
    /* Attach first, so that the id cannot be reused for another segment after the check. */
    struct heartbeat_page *page = attach(id);
    struct shmid_ds status;
    if (page && shmctl(id, IPC_STAT, &status) == 0 && status.shm_segsz == sizeof *page &&
        (creator == 0 || status.shm_cpid == creator) && page->format == FORMAT)
        return page;
    heartbeat_detach(page);
    return NULL;
}

void heartbeat_detach(struct heartbeat_page *page)
{
    if (page)
        shmdt(page);
}

struct heartbeat_slot *heartbeat_claim(struct heartbeat_page *page)
{
    /* A script may run one mpirun after another. Beats only add up, so slots can be reused. */
    return &page->slots[atomic_fetch_add(&page->claims, 1) % HEARTBEAT_SLOTS];
}

void heartbeat_add(const struct heartbeat_page *page, struct heartbeat_slot *sum)
{
    unsigned claims = atomic_load_explicit(&page->claims, memory_order_relaxed);
    for (unsigned i = 0; i < MIN(claims, HEARTBEAT_SLOTS); i++) {
        sum->beats += __atomic_load_n(&page->slots[i].beats, __ATOMIC_RELAXED);
        sum->done += __atomic_load_n(&page->slots[i].done, __ATOMIC_RELAXED);
        sum->total += __atomic_load_n(&page->slots[i].total, __ATOMIC_RELAXED);
        uint64_t allowed = __atomic_load_n(&page->slots[i].allowed_loss, __ATOMIC_RELAXED);
        if (allowed && (!sum->allowed_loss || allowed < sum->allowed_loss))
            sum->allowed_loss = allowed;
    }
}
