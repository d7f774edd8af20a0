#include "pmpi/actions/phase_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"
#include "model/criticality/columns.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"

#define LONGEST_LINE 512

/* Not a stdio stream, which a forked child would flush again and a kill would cut in mid-line. */
static struct {
    bool open;
    int fd;
    uint32_t run;
    int64_t origin_ns;
    off_t written;
    size_t length;
    char lines[32768];
} phases;

static void give_up(int cause)
{
    notes_warn("failed to record phases in WEFT_PHASES: %s", strerror(cause));
    if (phases.open)
        close(phases.fd);
    phases.open = false;
}

static void flush(void)
{
    if (output_write(phases.fd, phases.lines, phases.length, OUTPUT_HERE) == 0) {
        phases.written += (off_t)phases.length;
    } else {
        int cause = errno;
        give_up(ftruncate(phases.fd, phases.written) < 0 ? errno : cause);
    }
    phases.length = 0;
}

void phase_log_open(const char *directory, int64_t origin_ns)
{
    phases.run = (uint32_t)world.id;
    phases.origin_ns = origin_ns;
    mkdir(directory, 0777);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%" PRIu32 "-%d.csv", directory, phases.run, world.rank);
    phases.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    phases.open = phases.fd >= 0;
    if (!phases.open) {
        give_up(errno);
        return;
    }
#define NAME(name, member) "," name
    phases.length =
        (size_t)sprintf(phases.lines, "format,run,rank,site" EACH_PHASE_COLUMN(NAME) "\n");
    flush();
}

void phase_log_add(const struct phase *phase)
{
    if (!phases.open)
        return;
    struct phase row = *phase;
    row.arrival_ns -= phases.origin_ns;
    row.release_ns -= phases.origin_ns;
#define FORMAT(name, member) ",%" PRId64
#define VALUE(name, member) , MAX(row.member, 0)
    phases.length += (size_t)sprintf(
        phases.lines + phases.length, "%d,%" PRIu32 ",%d,%" PRIu64 EACH_PHASE_COLUMN(FORMAT) "\n",
        PHASES_FORMAT, phases.run, world.rank, row.site EACH_PHASE_COLUMN(VALUE));
    if (phases.length > sizeof phases.lines - LONGEST_LINE)
        flush();
}

void phase_log_close(void)
{
    if (phases.open)
        flush();
    if (!phases.open)
        return;
    phases.open = false;
    if (close(phases.fd) < 0)
        give_up(errno);
}
