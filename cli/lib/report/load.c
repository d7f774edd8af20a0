/* Reads a report in one pass, summing calls, sites and counters over the ranks as it goes. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/lib/report/parts.h"
#include "cli/lib/report/report.h"
#include "common/io/file.h"
#include "common/util/array.h"

enum {
    NAME_BYTES = 256
};
static const double longest_time_s = 1e12;

static const struct record_kind report_kind = {
    .noun = "report", .marker = "ranks", .format = 1, .max_bytes = (size_t)2000 << 20};

struct reader {
    struct scanner scanner;
    struct report *report;
    /* The first invalid value. It is reported only if the file proves to be a complete report of a
     * known format, since truncation or a newer format is the more useful message. */
    struct errmsg content_error;
    bool out_of_memory;
    VECTOR(struct site_caller) callers; /* of the site that is being read */
};

#define CONTENT_ERROR(reader, ...)                                                                 \
    error_format((reader)->content_error.text[0] ? NULL : &(reader)->content_error, __VA_ARGS__)

static void *look_up(struct reader *reader, struct names *names, struct span name, size_t bytes)
{
    char text[PATH_MAX];
    void *item = names_get(names, span_copy(name, text, sizeof text), bytes);
    reader->out_of_memory |= !item;
    return item;
}

/* Interns the string: all ranks share one copy, which the report owns. */
static const char *read_string(struct reader *reader, struct names *pool)
{
    struct span span = scanner_string(&reader->scanner);
    struct named *item = span.start ? look_up(reader, pool, span, sizeof *item) : NULL;
    return item ? item->name : NULL;
}

/* A time or a count; NAN for anything else. */
static double read_amount(struct reader *reader)
{
    double amount = scanner_number(&reader->scanner);
    return amount >= 0 && amount < 0x1p64 ? amount : NAN;
}

static void read_notes(struct reader *reader)
{
    if (scanner_enter(&reader->scanner, '['))
        while (scanner_element(&reader->scanner))
            read_string(reader, &reader->report->notes);
}

static void read_callers(struct reader *reader)
{
    if (!scanner_enter(&reader->scanner, '['))
        return;
    while (scanner_element(&reader->scanner)) {
        struct site_caller caller = {.offset = NAN};
        if (!scanner_enter(&reader->scanner, '{'))
            continue;
        for (struct span key; scanner_member(&reader->scanner, &key);) {
            if (span_is(key, "module"))
                caller.module = read_string(reader, &reader->report->strings);
            else if (span_is(key, "offset"))
                caller.offset = read_amount(reader);
            else if (span_is(key, "time_s"))
                caller.time_s = read_amount(reader);
            else
                scanner_skip(&reader->scanner);
        }
        if (caller.module && caller.offset > 0 && caller.time_s > 0)
            reader->out_of_memory |= !vector_push(&reader->callers, caller);
    }
}

static struct call_stats read_call_stats(struct reader *reader)
{
    struct call_stats stats = {.count = NAN, .time_s = NAN, .slack_s = NAN, .offset = NAN};
    if (!scanner_enter(&reader->scanner, '{'))
        return stats;
    for (struct span key; scanner_member(&reader->scanner, &key);) {
        if (span_is(key, "count"))
            stats.count = read_amount(reader);
        else if (span_is(key, "time_s"))
            stats.time_s = read_amount(reader);
        else if (span_is(key, "slack_s"))
            stats.slack_s = read_amount(reader);
        else if (span_is(key, "call"))
            stats.call = read_string(reader, &reader->report->strings);
        else if (span_is(key, "module"))
            stats.module = read_string(reader, &reader->report->strings);
        else if (span_is(key, "symbol"))
            stats.symbol = read_string(reader, &reader->report->strings);
        else if (span_is(key, "offset"))
            stats.offset = read_amount(reader);
        else if (span_is(key, "last"))
            stats.most_last = read_amount(reader);
        else if (span_is(key, "bytes"))
            stats.bytes = read_amount(reader);
        else if (span_is(key, "callers"))
            read_callers(reader);
        else
            scanner_skip(&reader->scanner);
    }
    return stats;
}

static void add_call_stats(struct call_stats *sum, const struct call_stats *part)
{
    sum->count += part->count;
    sum->time_s += part->time_s;
    sum->slack_s += part->slack_s;
    sum->bytes += part->bytes;
    sum->ranks++;
}

static void read_calls(struct reader *reader)
{
    if (!scanner_enter(&reader->scanner, '{'))
        return;
    for (struct span key; scanner_member(&reader->scanner, &key);) {
        struct call_stats part = read_call_stats(reader);
        struct call_stats *sum = look_up(reader, &reader->report->calls, key, sizeof *sum);
        if (!sum)
            continue;
        sum->call = sum->named.name;
        add_call_stats(sum, &part);
    }
}

static void add_caller(struct reader *reader, const struct call_stats *site,
                       const struct site_caller *part)
{
    char identity[NAME_BYTES];
    snprintf(identity, sizeof identity, "%p %p %a", (const void *)site, (const void *)part->module,
             part->offset);
    struct site_caller *sum = names_get(&reader->report->callers, identity, sizeof *sum);
    reader->out_of_memory |= !sum;
    if (sum)
        *sum = (struct site_caller){sum->named, site, part->module, part->offset,
                                    sum->time_s + part->time_s};
}

static void read_site(struct reader *reader, int rank)
{
    reader->callers.count = 0;
    struct call_stats part = read_call_stats(reader);
    if (!part.call)
        return;
    /* The strings are interned, so their addresses identify them. */
    char identity[NAME_BYTES];
    snprintf(identity, sizeof identity, "%p %p %a", (const void *)part.call,
             (const void *)part.module, part.offset);
    struct call_stats *sum = names_get(&reader->report->sites, identity, sizeof *sum);
    reader->out_of_memory |= !sum;
    if (!sum)
        return;
    sum->call = part.call;
    sum->module = part.module;
    sum->symbol = part.symbol;
    sum->offset = part.offset;
    if (part.most_last > sum->most_last) {
        sum->most_last = part.most_last;
        sum->last_rank = rank;
    }
    add_call_stats(sum, &part);
    for (size_t i = 0; i < reader->callers.count; i++)
        add_caller(reader, sum, &reader->callers.items[i]);
}

static void read_process(struct reader *reader, struct rank *rank)
{
    if (!scanner_enter(&reader->scanner, '{'))
        return;
    double read_bytes = NAN, written_bytes = NAN;
    const struct {
        const char *key;
        double *value;
    } amounts[] = {{"cpu_s", &rank->usage.cpu_s},
                   {"preempted_s", &rank->usage.preempted_s},
                   {"peak_bytes", &rank->usage.peak_bytes},
                   {"read_bytes", &read_bytes},
                   {"written_bytes", &written_bytes},
                   {"node_cpus", &rank->node_cpus},
                   {"node_requested_bytes", &rank->node_requested_bytes}};
    for (struct span key; scanner_member(&reader->scanner, &key);) {
        size_t i = 0;
        while (i < ARRAY_LENGTH(amounts) && !span_is(key, amounts[i].key))
            i++;
        if (i < ARRAY_LENGTH(amounts)) {
            *amounts[i].value = read_amount(reader);
        } else if (span_is(key, "openmp") && reader->report->openmp != OPENMP_USED) {
            json_object *used = scanner_value(&reader->scanner);
            reader->report->openmp = json_object_get_boolean(used) ? OPENMP_USED : OPENMP_UNUSED;
            json_object_put(used);
        } else {
            scanner_skip(&reader->scanner);
        }
    }
    rank->usage.file_bytes = read_bytes + written_bytes;
}

static void read_message_sizes(struct reader *reader)
{
    if (scanner_enter(&reader->scanner, '['))
        for (size_t i = 0; scanner_element(&reader->scanner); i++)
            reader->report->message_sizes[MIN(i, REPORT_SIZE_CLASSES - 1)] +=
                fmax(read_amount(reader), 0);
}

static void read_counters(struct reader *reader, struct rank *rank)
{
    if (!scanner_enter(&reader->scanner, '{'))
        return;
    for (struct span side; scanner_member(&reader->scanner, &side);) {
        if (!scanner_enter(&reader->scanner, '{'))
            continue;
        for (struct span key; scanner_member(&reader->scanner, &key);) {
            double amount = read_amount(reader);
            struct counter *sum = look_up(reader, &reader->report->counters, key, sizeof *sum);
            if (sum && span_is(side, "compute"))
                sum->compute += amount;
            else if (sum && span_is(side, "mpi"))
                sum->mpi += amount;
            if (span_is(key, "cpu_s") && span_is(side, "compute"))
                rank->usage.compute_cpu_s = amount;
            else if (span_is(key, "cpu_s") && span_is(side, "mpi"))
                rank->usage.mpi_cpu_s = amount;
        }
    }
}

static void read_cpus(struct reader *reader, struct rank *rank)
{
    struct report *report = reader->report;
    rank->first_cpu = report->cpus.count;
    if (scanner_enter(&reader->scanner, '['))
        while (scanner_element(&reader->scanner)) {
            double cpu = read_amount(reader);
            if (cpu <= REPORT_MAX_CPU)
                reader->out_of_memory |= !vector_push(&report->cpus, (uint16_t)cpu);
            else
                CONTENT_ERROR(reader,
                              "entry %zu of \"ranks\" has a CPU that is not a number up to %d",
                              report->ranks.count + 1, REPORT_MAX_CPU);
        }
    rank->cpu_count = report->cpus.count - rank->first_cpu;
}

static void read_rank_member(struct reader *reader, struct rank *rank, struct span key)
{
    struct scanner *scanner = &reader->scanner;
    if (span_is(key, "rank")) {
        double number = read_amount(reader);
        rank->number = number < INT_MAX && number == floor(number) ? (int)number : -1;
    } else if (span_is(key, "host")) {
        struct span name = scanner_string(scanner);
        if (name.start)
            rank->host = look_up(reader, &reader->report->hosts, name, sizeof *rank->host);
    } else if (span_is(key, "wall_s")) {
        rank->time.wall_s = read_amount(reader);
    } else if (span_is(key, "mpi_s")) {
        rank->time.mpi_s = read_amount(reader);
    } else if (span_is(key, "slack_s")) {
        rank->time.slack_s = read_amount(reader);
    } else if (span_is(key, "cpus")) {
        read_cpus(reader, rank);
    } else if (span_is(key, "memory_policy")) {
        rank->memory_policy = read_string(reader, &reader->report->strings);
    } else if (span_is(key, "ended")) {
        rank->ended = read_string(reader, &reader->report->strings);
    } else if (span_is(key, "process")) {
        read_process(reader, rank);
    } else if (span_is(key, "message_sizes")) {
        read_message_sizes(reader);
    } else if (span_is(key, "waiting")) {
        struct call_stats call = read_call_stats(reader);
        rank->stuck_in = call.call;
        rank->stuck_s = fmax(call.time_s, 0);
    } else if (span_is(key, "timeline")) {
        rank->timeline = scanner_string(scanner);
    } else if (span_is(key, "timeline_step_s")) {
        rank->timeline_step_s = read_amount(reader);
    } else if (span_is(key, "calls")) {
        read_calls(reader);
    } else if (span_is(key, "counters")) {
        read_counters(reader, rank);
    } else if (span_is(key, "notes")) {
        read_notes(reader);
    } else {
        scanner_skip(scanner);
    }
}

static const char *missing_key(const struct rank *rank)
{
    return rank->number < 0                         ? "rank"
           : !rank->host                            ? "host"
           : !(rank->time.wall_s <= longest_time_s) ? "wall_s"
           : !(rank->time.mpi_s <= longest_time_s)  ? "mpi_s"
                                                    : NULL;
}

static void finish_rank(struct reader *reader, struct rank *rank)
{
    struct report *report = reader->report;
    const char *missing = missing_key(rank);
    if (missing) {
        CONTENT_ERROR(reader, "entry %zu of \"ranks\" has no valid \"%s\"", report->ranks.count + 1,
                      missing);
        return;
    }
    if (!rank->timeline.start || !(rank->timeline_step_s > 0) ||
        strspn(rank->timeline.start, "0123456789") != rank->timeline.length)
        rank->timeline = (struct span){0};
    rank->time.mpi_s += rank->stuck_s;
    rank->time.slack_s += rank->stuck_s;
    rank->key_count = report->keys.count - rank->first_key;
    time_totals_add(&rank->host->totals, &rank->time);
    time_totals_add(&report->totals, &rank->time);
    reader->out_of_memory |= !vector_push(&report->ranks, *rank);
}

static void read_rank(struct reader *reader)
{
    struct report *report = reader->report;
    struct rank rank = {.number = -1,
                        .time = {NAN, NAN, NAN},
                        .usage = {NAN, NAN, NAN, NAN, NAN, NAN},
                        .node_cpus = NAN,
                        .node_requested_bytes = NAN,
                        .first_key = report->keys.count};
    if (scanner_enter(&reader->scanner, '{'))
        for (struct span key; scanner_member(&reader->scanner, &key);) {
            reader->out_of_memory |= !vector_push(&report->keys, key.start);
            if (!span_is(key, "sites"))
                read_rank_member(reader, &rank, key);
            else if (scanner_enter(&reader->scanner, '['))
                while (scanner_element(&reader->scanner))
                    read_site(reader, rank.number);
        }
    finish_rank(reader, &rank);
}

static void read_job(struct reader *reader)
{
    scanner_enter(&reader->scanner, '{');
    for (struct span key; scanner_member(&reader->scanner, &key);) {
        json_object *value = NULL;
        if (span_is(key, "notes"))
            read_notes(reader);
        else if (!span_is(key, "ranks"))
            value = scanner_value(&reader->scanner);
        else if (scanner_enter(&reader->scanner, '['))
            while (scanner_element(&reader->scanner))
                read_rank(reader);
        char name[NAME_BYTES];
        json_object_object_add(reader->report->job, span_copy(key, name, sizeof name), value);
    }
}

static int by_number(const void *a, const void *b)
{
    return ((const struct rank *)a)->number - ((const struct rank *)b)->number;
}

/* The larger first, NAN as zero, and otherwise in the order of the file. */
static int descending(double a, double b, const struct named *first, const struct named *second)
{
    a = fmax(a, 0);
    b = fmax(b, 0);
    return a != b ? (a < b) - (a > b)
                  : (first->index > second->index) - (first->index < second->index);
}

static int by_useful_time(const void *a, const void *b)
{
    const struct host *first = *(void *const *)a, *second = *(void *const *)b;
    return descending(host_mean_useful_s(first), host_mean_useful_s(second), &first->named,
                      &second->named);
}

static int by_time(const void *a, const void *b)
{
    const struct call_stats *first = *(void *const *)a, *second = *(void *const *)b;
    return descending(first->time_s, second->time_s, &first->named, &second->named);
}

static int by_slack(const void *a, const void *b)
{
    const struct call_stats *first = *(void *const *)a, *second = *(void *const *)b;
    int order = (first->slack_s < second->slack_s) - (first->slack_s > second->slack_s);
    return order != 0 ? order : by_time(a, b);
}

static int by_sampled_time(const void *a, const void *b)
{
    const struct site_caller *first = *(void *const *)a, *second = *(void *const *)b;
    return descending(first->time_s, second->time_s, &first->named, &second->named);
}

static int by_value(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Before the hosts are sorted, while each is at its index. */
static int count_hosts_cpus(struct report *report, struct errmsg *err)
{
    size_t count = 0;
    uint64_t *places = calloc(report->cpus.count + 1, sizeof *places);
    if (!places)
        return error_set(err, "out of memory");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank *rank = &report->ranks.items[i];
        for (size_t j = 0; j < rank->cpu_count; j++)
            places[count++] =
                rank->host->named.index << 16 | report->cpus.items[rank->first_cpu + j];
    }
    qsort(places, count, sizeof *places, by_value);
    for (size_t i = 0; i < count; i++)
        ((struct host *)report->hosts.all.items[places[i] >> 16])->cpu_count +=
            i == 0 || places[i] != places[i - 1];
    free(places);
    return 0;
}

static int sort_report(struct report *report, struct errmsg *err)
{
    if (report->ranks.count == 0)
        return error_set(err, "it holds no rank: the job ended before any was recorded");
    struct rank *ranks = report->ranks.items;
    qsort(ranks, report->ranks.count, sizeof *ranks, by_number);
    for (size_t i = 1; i < report->ranks.count; i++)
        if (ranks[i].number == ranks[i - 1].number)
            return error_set(err, "it holds rank %d twice", ranks[i].number);
    if (count_hosts_cpus(report, err) < 0)
        return -1;
    names_sort(&report->callers, by_sampled_time);
    names_sort(&report->hosts, by_useful_time);
    names_sort(&report->calls, by_time);
    names_sort(&report->sites, by_slack);
    return 0;
}

static int read_report(struct report *report, const char *path, struct errmsg *err)
{
    size_t length;
    if (!(report->text = file_read(path, report_kind.max_bytes, &length, err)) ||
        record_check_start(report->text, length, err) < 0 ||
        report_text_add_parts(&report->text, &length, path, err) < 0)
        return -1;
    struct reader reader = {.scanner.at = report->text, .report = report};
    read_job(&reader);
    free(reader.callers.items);
    if (reader.out_of_memory)
        return error_set(err, "out of memory");
    if (scanner_finish(&reader.scanner, report->text, length, err) < 0 ||
        record_check(&report_kind, report->job, err) < 0)
        return -1;
    if (reader.content_error.text[0])
        return error_set(err, "%s", reader.content_error.text);
    return sort_report(report, err);
}

struct report *report_load(const char *path, struct errmsg *err)
{
    struct report *report = calloc(1, sizeof *report);
    if (!report || !(report->job = json_object_new_object()) ||
        !(report->last_value = calloc(1, sizeof(json_object *))))
        error_format(err, "out of memory");
    else if (read_report(report, path, err) == 0)
        return report;
    report_destroy(report);
    error_prepend(err, "cannot read the report %s", path);
    return NULL;
}
