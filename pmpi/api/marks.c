/* The functions of weft.h for regions and criticality. */
#include <pthread.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/api/public.h"
#include "pmpi/core/action.h"

#define REGION_LIMIT 64
#define NAME_BYTES 64

/* A region is open while any thread is in it, so its time never exceeds the rank's. */
struct marked_region {
    char name[NAME_BYTES];
    int64_t count;
    int depth;
    uint64_t ticks, slack_ticks;
    uint64_t opened_ticks, opened_slack_ticks;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct marked_region regions[REGION_LIMIT];
static int region_count;
static bool refused;

enum weft_criticality weft_criticality(void)
{
    switch (rank_verdict()) {
    case VERDICT_CRITICAL:
        return WEFT_CRITICAL;
    case VERDICT_NOT_CRITICAL:
        return WEFT_NOT_CRITICAL;
    default:
        return WEFT_UNSURE;
    }
}

static struct marked_region *region_named(const char *name, bool create)
{
    size_t length = name ? strnlen(name, NAME_BYTES) : 0;

    if (length == 0 || length == NAME_BYTES)
        return NULL;
    for (int i = 0; i < region_count; i++) {
        if (strcmp(regions[i].name, name) == 0)
            return &regions[i];
    }
    if (!create || region_count == REGION_LIMIT)
        return NULL;
    memcpy(regions[region_count].name, name, length + 1);
    return &regions[region_count++];
}

static void close_region(struct marked_region *region)
{
    uint64_t slack_ticks = rank_state.slack_ticks;

    region->ticks += clock_ticks() - region->opened_ticks;
    /* The estimate of earlier slack can fall, when the ranks compare their times. */
    if (slack_ticks > region->opened_slack_ticks)
        region->slack_ticks += slack_ticks - region->opened_slack_ticks;
    region->depth = 0;
}

int weft_region_begin(const char *name)
{
    pthread_mutex_lock(&lock);

    struct marked_region *region = region_named(name, true);
    if (region) {
        region->count++;
        if (region->depth++ == 0) {
            region->opened_ticks = clock_ticks();
            region->opened_slack_ticks = rank_state.slack_ticks;
        }
    }
    refused |= !region;
    pthread_mutex_unlock(&lock);
    return region ? 0 : -1;
}

int weft_region_end(const char *name)
{
    pthread_mutex_lock(&lock);

    struct marked_region *region = region_named(name, false);
    bool open = region && region->depth > 0;
    if (open && --region->depth == 0)
        close_region(region);
    refused |= !open;
    pthread_mutex_unlock(&lock);
    return open ? 0 : -1;
}

static void marks_stop(const struct totals *totals)
{
    (void)totals;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < region_count; i++) {
        if (regions[i].depth > 0)
            close_region(&regions[i]);
    }
    if (refused)
        notes_add("some region marks were ignored: a rank may have %d names of 1 to %d bytes, "
                  "and each end requires a beginning",
                  REGION_LIMIT, NAME_BYTES - 1);
    pthread_mutex_unlock(&lock);
}

static void marks_report_rank(struct json_writer *rank)
{
    if (region_count == 0)
        return;
    json_begin_array(rank, "regions");
    for (int i = 0; i < region_count; i++) {
        const struct marked_region *region = &regions[i];

        json_begin_object(rank, NULL);
        json_write_string(rank, "name", region->name);
        json_write_integer(rank, "count", region->count);
        json_write_number(rank, "time_s", clock_seconds(region->ticks));
        json_write_number(rank, "slack_s", clock_seconds(MIN(region->slack_ticks, region->ticks)));
        json_end_object(rank);
    }
    json_end_array(rank);
}

const struct action action_marks = {.stop = marks_stop, .report_rank = marks_report_rank};
