/* Gives the node agent this rank's beats, and puts what the agent found into the report. */
#include "pmpi/heartbeat.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/parse.h"
#include "node/heartbeat.h"
#include "pmpi/action.h"

static struct heartbeat_page *page;
static struct heartbeat_slot *slot;
static struct timespec started;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    long number = -1;
    if (text)
        parse_long(text, 0, UINT_MAX, &number, NULL);
    return number;
}

static bool start(struct interest *interest)
{
    (void)interest;
    long id = number_in(HEARTBEAT_VARIABLE);
    page = id >= 0 && id <= INT_MAX ? heartbeat_attach((int)id, 0) : NULL;
    /* A launcher may have brought the variable from another node, where the id means another
     * segment. The components of a heterogeneous job all see the first one's id. */
    if (page && page->job_id != number_in("SLURM_JOB_ID") && !getenv("SLURM_HET_SIZE")) {
        heartbeat_detach(page);
        page = NULL;
    }
    if (!page)
        return false;
    clock_gettime(CLOCK_MONOTONIC, &started);
    slot = heartbeat_claim(page);
    beats_redirect(&slot->beats);
    return true;
}

void heartbeat_mark(uint64_t done, uint64_t total)
{
    if (!slot)
        return;
    uint64_t beats = __atomic_load_n(&slot->beats, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->beats, beats + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->done, done, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->total, total, __ATOMIC_RELAXED);
}

static void report_promise(struct record *job, const struct heartbeat_news *news)
{
    const struct promise_record *promise = &news->account.promise;
    double started_s = (double)started.tv_sec + 1e-9 * (double)started.tv_nsec;
    record_object_begin(job, "promise");
    record_number(job, "percent", promise->percent);
    record_number(job, "protected_s", promise->protected_s);
    record_number(job, "lost_s", promise->lost_s);
    record_integer(job, "intervals", promise->intervals);
    record_integer(job, "intervals_kept", promise->intervals_kept);
    record_number(job, "partner_withheld_s", promise->partner_withheld_s);
    record_number(job, "predicted_wall_s",
                  news->predicted_end_ns ? 1e-9 * (double)news->predicted_end_ns - started_s : NAN);
    record_array_begin(job, "controls");
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (promise->controls & (1U << control))
            record_string(job, NULL, control_names[control]);
    record_array_end(job);
    record_object_end(job);
}

static void report_job(struct record *job, const struct totals *totals)
{
    (void)totals;
    const struct heartbeat_news news = page->news;
    const struct account *account = &news.account;
    const struct slowdown *slowdown = &account->slowdown;
    if (!(account->shared_s > 0) || (unsigned)account->basis > PROGRESS_HEARTBEAT)
        return;
    record_object_begin(job, "sharing");
    record_number(job, "shared_s", account->shared_s);
    record_string(job, "basis", progress_basis_names[account->basis]);
    record_bool(job, "self_reported", account->basis == PROGRESS_HEARTBEAT);
    record_integer(job, "samples", slowdown->samples);
    record_number(job, "degradation", slowdown->known ? slowdown->degradation : NAN);
    record_number(job, "low", slowdown->known ? slowdown->low : NAN);
    record_number(job, "high", slowdown->known ? slowdown->high : NAN);
    record_number(job, "withheld_s", account->withheld_s);
    record_number(job, "speed", account_has_estimate(account) ? news.speed : NAN);
    record_number(job, "charge", account->charge);
    if (account->promise.percent > 0)
        report_promise(job, &news);
    record_object_end(job);
}

const struct action action_heartbeat = {.start = start, .report_job = report_job};
