#include "pmpi/report/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "common/report/names.h"
#include "common/util/thread.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"

#define WAIT_S 1

/* A task of an array is known by two ids. */
static char links[2][PATH_MAX + 256];
static pthread_t thread;
static bool started;
static atomic_bool linked;

static bool make_link(char *path)
{
    if (symlink(world.report_path, path) == 0 || errno == EEXIST)
        return true;
    output_make_parents(path);
    return symlink(world.report_path, path) == 0;
}

static void *make_links(void *unused)
{
    linked = make_link(links[0]);
    if (*links[1])
        make_link(links[1]);
    return unused;
}

static void name_link(char path[sizeof *links], const char *directory, const char *job)
{
    const char *cluster = getenv("SLURM_CLUSTER_NAME"), *step = slurm_step_id();
    snprintf(path, sizeof *links, "%s/%.128s/%.48s.%.16s-%08" PRIx32, directory,
             cluster ? cluster : "cluster", job, step ? step : REPORT_SCRIPT_STEP,
             (uint32_t)world.id);
}

void report_link_start(void)
{
    char directory[PATH_MAX], task[48];
    if (!world.is_leader || !world.report_path || !variable_is_set("SLURM_JOB_ID") ||
        (strncmp(world.report_path, "/dev/", strlen("/dev/")) == 0 &&
         strncmp(world.report_path, "/dev/shm/", strlen("/dev/shm/")) != 0) ||
        !report_links_directory(directory))
        return;
    name_link(links[0], directory, getenv("SLURM_JOB_ID"));
    if (variable_is_set("SLURM_ARRAY_TASK_ID")) {
        snprintf(task, sizeof task, "%ld_%ld", variable_number("SLURM_ARRAY_JOB_ID", UINT_MAX),
                 variable_number("SLURM_ARRAY_TASK_ID", UINT_MAX));
        name_link(links[1], directory, task);
    }
    started = thread_start(&thread, "weft-link", make_links, NULL) == 0;
}

bool report_link_finish(void)
{
    if (started)
        thread_join_within(thread, WAIT_S);
    started = false;
    return linked;
}
