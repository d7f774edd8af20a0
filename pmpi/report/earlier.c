#include "pmpi/report/earlier.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/report/names.h"
#include "common/report/parts.h"
#include "pmpi/report/path.h"
#include "pmpi/report/report.h"

/* The job's id follows the name of the MPI library, which is one line. */
#define HEAD_BYTES 2048

static bool holds_other_run(struct report_status *found)
{
    char head[HEAD_BYTES + 1] = "", job[48];
    int fd = open(world.report_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t bytes = pread(fd, head, HEAD_BYTES, 0); /* which takes nothing from a pipe */
    close(fd);
    struct report_status ours = report_status(0);
    snprintf(job, sizeof job, ",\"job\":\"%s\"", report_job_id());
    return bytes > 0 && strstr(head, job) && report_status_parse(head, found) &&
           !report_status_same_run(found, &ours);
}

void report_keep_earlier(void)
{
    char path[PATH_MAX], kept[PATH_MAX];
    struct report_status other;
    if (!world.is_leader || !*report_job_id() || report_path_is_standard() ||
        !holds_other_run(&other) || !realpath(world.report_path, path) ||
        !report_name_with_run(world.report_path, other.run, kept) || rename(path, kept) < 0)
        return;
    struct report_parts from, to;
    report_parts_init(&from, world.report_path, &other);
    report_parts_init(&to, kept, &other);
    if (report_parts_count(&from).running + report_parts_count(&from).ended > 0)
        rename(from.directory, to.directory);
    notes_warn("%.200s held the report of another run of this job, which is now %.200s",
               basename(world.report_path), basename(kept));
}
