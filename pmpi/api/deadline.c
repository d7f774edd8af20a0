#include "pmpi/api/deadline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/report/names.h"
#include "common/util/array.h"
#include "common/util/hash.h"
#include "model/criticality/deadline.h"
#include "pmpi/core/action.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/output.h"
#include "pmpi/core/thread.h"

#define HISTORY_MARKER "weft-segments 1"
#define HISTORY_BYTES 1024
#define UPDATE_INTERVAL_NS 20000000

static struct {
    bool is_on, is_marked;
    int64_t start_ns, deadline_ns, updated_ns, done, total;
    double first_lost_s;
    char path[PATH_MAX + 32]; /* of the history; empty if there is no home directory */
    struct deadline_run run;
} here;

static uint64_t hash_words(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash_mix(hash + (unsigned char)*text);
    return hash_mix(hash + 1);
}

/* Runs are alike if they have the same program, job name, number of ranks and amount of work. */
static void read_history(int64_t total)
{
    char directory[PATH_MAX], text[HISTORY_BYTES] = "";
    if (!report_links_directory(directory))
        return;
    *strrchr(directory, '/') = '\0';
    uint64_t key = hash_words(
        hash_words(hash_mix((uint64_t)total) + (uint64_t)world.size, program_invocation_short_name),
        getenv("SLURM_JOB_NAME"));
    snprintf(here.path, sizeof here.path, "%s/segments/%016" PRIx64, directory, key);
    int fd = open(here.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    struct segment_times times;
    char *next = text + strlen(HISTORY_MARKER);
    bool is_valid = length > 0 && strncmp(text, HISTORY_MARKER " ", sizeof HISTORY_MARKER) == 0;
    for (int i = 0; is_valid && i < DEADLINE_SEGMENTS; i++) {
        const char *before = next;
        times.seconds[i] = (double)strtoull(before, &next, 10) / 1e6;
        is_valid = next > before && *next;
    }
    if (is_valid)
        here.run.history = times;
    else
        notes_warn("ignored %.400s, which is damaged or from a newer Weft", here.path);
}

/* In whole microseconds, which no locale changes. */
static void write_history(const struct segment_times *times)
{
    char text[HISTORY_BYTES] = HISTORY_MARKER, temporary[sizeof here.path + 24];
    size_t length = strlen(text);
    for (int i = 0; i < DEADLINE_SEGMENTS; i++)
        length += (size_t)sprintf(text + length, " %" PRIu64, (uint64_t)(times->seconds[i] * 1e6));
    text[length++] = '\n';
    snprintf(temporary, sizeof temporary, "%s.%" PRIx64, here.path, world.id);
    output_make_parents(temporary);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool written = fd >= 0 && output_write(fd, text, length, OUTPUT_HERE) == 0;
    if ((fd >= 0 && close(fd) < 0) || !written || rename(temporary, here.path) < 0) {
        notes_warn("cannot keep this run's times in %.400s: %s", here.path, strerror(errno));
        unlink(temporary);
    }
}

static double lost_s(void)
{
    return rank_state.agent_status ? rank_state.agent_status->usage.qos.lost_s : 0;
}

static void offer_loss(uint64_t value)
{
    __atomic_store_n(&rank_state.heartbeat->allowed_loss, value, __ATOMIC_RELAXED);
}

static void update(int64_t now_ns)
{
    double left_s = seconds_of(here.deadline_ns - now_ns);
    here.updated_ns = now_ns;
    deadline_advance(&here.run, (double)here.done / (double)here.total,
                     seconds_of(now_ns - here.start_ns) - (lost_s() - here.first_lost_s));
    offer_loss(1 + (uint64_t)(1000 * deadline_allowed_loss(&here.run, left_s)));
    if (deadline_is_impossible(&here.run, left_s))
        notes_warn(
            "the deadline cannot be met: even alone the job needs %.1f s more, and has %.1f s",
            deadline_remaining_s(&here.run), MAX(left_s, 0));
}

void deadline_note_progress(int64_t done, int64_t total)
{
    if (!here.is_on || !self.is_main || total <= 0)
        return;
    if (!here.is_marked)
        read_history(total);
    here.is_marked = true;
    here.done = done;
    here.total = total;
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns - here.updated_ns >= UPDATE_INTERVAL_NS || done >= total)
        update(now_ns);
}

static bool deadline_start(struct interest *interest)
{
    (void)interest;
    if (!variable_is_set(JOB_END_VARIABLE) || world.local_rank > 0)
        return false;
    long job_end = variable_number(JOB_END_VARIABLE, INT64_MAX / SECOND_NS);
    here.start_ns = clock_monotonic_ns();
    here.deadline_ns = job_end > 0 ? job_end * SECOND_NS - clock_epoch_offset_ns() : INT64_MAX;
    if (config.deadline_s > 0)
        here.deadline_ns =
            MIN(here.deadline_ns, here.start_ns + (int64_t)(config.deadline_s * 1e9));
    here.first_lost_s = lost_s();
    here.is_on = here.deadline_ns < INT64_MAX;
    if (!here.is_on)
        notes_warn("--protect=deadline found no deadline or time limit, so it keeps the job within "
                   "2%% of its speed");
    return here.is_on;
}

static void deadline_stop(const struct totals *totals)
{
    (void)totals;
    struct segment_times next;
    if (!here.is_on)
        return;
    here.is_on = false;
    here.updated_ns = clock_monotonic_ns();
    offer_loss(0);
    if (!here.is_marked)
        notes_warn("--protect=deadline requires calls of weft_progress() with a total; without "
                   "them it kept the job within 2%% of its speed");
    else if (world.rank == 0 && *here.path && deadline_next_history(&here.run, &next))
        write_history(&next);
}

static void deadline_report_job(struct json_writer *job, const struct totals *totals)
{
    if (totals && here.is_marked)
        json_write_number(job, "deadline_left_s", seconds_of(here.deadline_ns - here.updated_ns));
}

const struct action action_deadline = {
    .start = deadline_start, .stop = deadline_stop, .report_job = deadline_report_job};
