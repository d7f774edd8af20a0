#include "pmpi/report/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/report/parts.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"
#include "pmpi/report/earlier.h"
#include "pmpi/report/file.h"
#include "pmpi/report/path.h"
#include "pmpi/report/report.h"

/* If some ranks never report, no node knows that it is the last, and each may have to join the
 * parts again. Beyond this many parts, that is left to the reader. */
#define REJOINED_PARTS_LIMIT 16

enum owner {
    EARLIER_RUN, /* or no run at all */
    THIS_RUN,
    LATER_RUN
};

static struct report_parts own_parts(void)
{
    struct report_parts parts;
    struct report_status status = report_status(0);
    report_parts_init(&parts, world.report_path, &status);
    return parts;
}

static enum owner report_owner(void)
{
    char text[REPORT_STATUS_BYTES + 1] = "";
    int fd = open(world.report_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return EARLIER_RUN;
    ssize_t bytes = read(fd, text, REPORT_STATUS_BYTES);
    close(fd);
    struct report_status found, ours = report_status(0);
    if (bytes != REPORT_STATUS_BYTES || !report_status_parse(text, &found))
        return EARLIER_RUN;
    if (report_status_same_run(&found, &ours))
        return found.complete ? EARLIER_RUN : THIS_RUN;
    return found.started > ours.started && found.started <= time(NULL) ? LATER_RUN : EARLIER_RUN;
}

/* Whether the path is a pipe, a device or a standard stream, which cannot be replaced. */
static bool is_stream(void)
{
    struct stat status;
    return report_path_is_standard() || (stat(world.report_path, &status) == 0 &&
                                         !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool declines_stream(void)
{
    if (!is_stream())
        return false;
    if (!world.agreed && strcmp(world.report_path, "/dev/null") != 0)
        notes_warn("cannot write the report to %.400s: these ranks each write their own part, "
                   "which requires a regular file",
                   world.report_path);
    return true;
}

static void begin_report(const char *path, int finished, bool has_parts)
{
    struct json_writer job = {0};
    if (path == world.report_path)
        report_keep_earlier();
    report_write_job(&job, NULL, finished, has_parts);
    report_file_open(path);
    report_file_put_record(&job);
}

static int end_report(void)
{
    report_file_put(REPORT_TAIL, strlen(REPORT_TAIL));
    return report_file_close();
}

static int write_lines(const char *path, const struct node_census *node, bool has_parts)
{
    begin_report(path, node->finished, has_parts);
    node_lines_put(node->ranks);
    return end_report();
}

void live_report_claim(void)
{
    if (declines_stream())
        return;
    struct report_parts parts = own_parts();
    report_keep_earlier();
    report_parts_remove_others(&parts);
    if (report_owner() == THIS_RUN)
        return;
    begin_report(world.report_path, 0, world.local_size < world.size);
    if (end_report() < 0)
        report_path_warn();
}

static void put_text(void *unused, const char *text, size_t length)
{
    (void)unused;
    report_file_put(text, length);
}

static bool is_ready_to_join(const struct parts_count *count)
{
    return count->ended_ranks >= world.size ||
           (!world.agreed && count->running == 0 && count->ended > 0 &&
            count->ended <= REJOINED_PARTS_LIMIT);
}

/* Returns whether the report now has every rank's last line. */
static bool write_joined(const struct report_parts *parts, bool covers_all)
{
    struct rank_lines lines = {.put = put_text, .size = world.size};
    if (rank_lines_open(&lines) < 0)
        return false;
    begin_report(world.report_path, 0, !covers_all);
    rank_lines_add_parts(&lines, parts);
    struct report_status status = report_status(lines.finished);
    report_file_set_status(&status);
    rank_lines_close(&lines);
    /* A part could not be read, so the report must go on referring to the parts. */
    if (covers_all && lines.count < world.size)
        report_file_fail(ENOENT);
    return end_report() == 0 && covers_all;
}

/* Of the nodes that end together, only the one that creates the marker joins the parts. Nobody
 * waits for it: it looks again afterwards, and if it dies the reader joins them. */
static void join_parts(const struct report_parts *parts)
{
    char marker[REPORT_PART_PATH_BYTES];
    snprintf(marker, sizeof marker, "%s/%016" PRIx64 ".joining", parts->directory, world.id);
    for (int joined = 0;;) {
        struct parts_count count = report_parts_count(parts);
        if (count.ended <= joined || !is_ready_to_join(&count))
            return;
        int fd = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd < 0)
            return;
        close(fd);
        count = report_parts_count(parts);
        joined = count.ended;
        bool is_done = joined == 0 || report_owner() == LATER_RUN ||
                       write_joined(parts, count.ended_ranks >= world.size);
        /* The marker goes last, so that no node joins what is left of the parts. */
        if (is_done)
            report_parts_remove(parts);
        unlink(marker);
        if (is_done) {
            rmdir(parts->directory);
            return;
        }
    }
}

static int write_part(const struct node_census *node)
{
    struct report_parts parts = own_parts();
    char path[REPORT_PART_PATH_BYTES];
    bool has_ended = node->running == 0;
    report_part_path(&parts, node->first_rank, has_ended ? node->ranks : 0, path);
    mkdir(parts.directory, 0777);
    if (write_lines(path, node, false) < 0)
        return -1;
    if (has_ended) {
        report_part_path(&parts, node->first_rank, 0, path);
        unlink(path);
        join_parts(&parts);
    }
    return 0;
}

void live_report_write(const struct node_census *node)
{
    if (declines_stream())
        return;
    bool has_parts = node->ranks < world.size;
    int result = 0;
    /* Without agreement there may be no leader. The report comes before the part, because the node
     * that joins the parts must be the last to write it. */
    if (node->has_leader || !world.agreed) {
        enum owner owner = report_owner();
        bool is_final = node->finished == world.size;
        if (owner == LATER_RUN && !is_final)
            return;
        if (node->has_leader || !has_parts || owner != THIS_RUN)
            result = write_lines(world.report_path, node, has_parts);
    }
    if (result == 0 && has_parts)
        result = write_part(node);
    /* If ranks have agreed, only rank 0 needs to reach the file, and it warns at the end. */
    if (result < 0 && !world.agreed)
        report_path_warn();
}

void live_report_set_exit_status(int status)
{
    char text[REPORT_STATUS_BYTES + sizeof REPORT_EXIT_KEY] = "", number[8];
    struct report_status found, ours = report_status(0);
    int fd = is_stream() ? -1 : open(world.report_path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    snprintf(number, sizeof number, "%4d", status & 0xff); /* as wide as null */
    if (pread(fd, text, sizeof text - 1, 0) > 0 && report_status_parse(text, &found) &&
        report_status_same_run(&found, &ours) &&
        strcmp(text + REPORT_STATUS_BYTES, REPORT_EXIT_KEY) == 0)
        output_write(fd, number, strlen(number), sizeof text - 1);
    close(fd);
}

void live_report_remove_part(const struct node_census *node)
{
    struct report_parts parts = own_parts();
    char path[REPORT_PART_PATH_BYTES];
    report_part_path(&parts, node->first_rank, 0, path);
    if (unlink(path) == 0)
        rmdir(parts.directory);
}
