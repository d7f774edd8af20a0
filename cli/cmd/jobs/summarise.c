/* A period's jobs as JSON. There may be a million groups, so they are printed one at a time. */
#include <stdio.h>

#include "cli/cmd/jobs/period.h"
#include "common/util/json_writer.h"

#define HOUR_S 3600

static void write_interval(struct json_writer *json, const char *key, struct interval interval,
                           double unit)
{
    json_begin_object(json, key);
    json_write_number(json, "value", interval.value / unit);
    json_write_number(json, "low", interval.low / unit);
    json_write_number(json, "high", interval.high / unit);
    json_end_object(json);
}

static void write_sums(struct json_writer *json, const struct job_sums *sums)
{
    json_write_integer(json, "jobs", sums->jobs);
    json_write_number(json, "core_hours", sums->allocated_s / HOUR_S);
    json_write_integer(json, "measured_jobs", (int64_t)sums->waiting.jobs);
    json_write_number(json, "measured_share", job_sums_coverage(sums));
    write_interval(json, "cpu_efficiency", job_sums_cpu_efficiency(sums), 1);
    write_interval(json, "waiting_core_hours", job_sums_waiting_s(sums), HOUR_S);
    json_write_integer(json, "lane_jobs", sums->lane_jobs);
    json_write_integer(json, "compared_jobs", sums->compared_jobs);
    write_interval(json, "gained_core_hours", job_sums_gain_s(sums), HOUR_S);
    json_write_string(json, "gain_basis", period_gain_basis(sums));
    json_write_integer(json, "slowed_jobs", job_sums_slowed_jobs(sums));
    write_interval(json, "slowed_core_hours", sums->lost_s, HOUR_S);
}

static void write_slowed(struct json_writer *json, const struct slowed_job *job)
{
    json_begin_object(json, NULL);
    json_write_string(json, "job", job->id);
    json_write_string(json, "user", job->user);
    json_write_string(json, "name", job->name);
    write_interval(json, "slowdown", job->slowdown, 1);
    json_write_number(json, "lost_core_hours", job->lost_s / HOUR_S);
    json_write_string(json, "basis", slowdown_basis_names[job->basis]);
    json_end_object(json);
}

static void flush(struct json_writer *json)
{
    fputs(json->text ? json->text : "", stdout);
    json_writer_clear(json);
}

void period_print_json(const void *data)
{
    const struct period *period = data;
    struct json_writer json = {0};
    json_begin_object(&json, NULL);
    json_write_string(&json, "by", job_grouping_names[period->by]);
    if (period->ends.count > 0) {
        json_write_integer(&json, "first_end", period->first_end);
        json_write_integer(&json, "last_end", period->last_end);
    }
    json_write_integer(&json, "damaged_records", (int64_t)period->damaged);
    json_begin_object(&json, "total");
    write_sums(&json, &period->total);
    json_end_object(&json);
    json_begin_array(&json, "slowed");
    for (size_t i = 0; i < period->slowed.count; i++)
        write_slowed(&json, &period->slowed.items[i]);
    json_end_array(&json);
    json_begin_array(&json, "groups");
    for (size_t i = 0; i < period->groups.all.count; i++) {
        const struct job_group *group = period->groups.all.items[i];
        flush(&json);
        fputs(i > 0 ? "\n," : "\n", stdout);
        json_begin_object(&json, NULL);
        json_write_string(&json, "name", group->named.name);
        write_sums(&json, &group->sums);
        json_end_object(&json);
    }
    flush(&json);
    puts("\n]}");
}
