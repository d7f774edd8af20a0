/* The advice, and the names of sites and CPUs, in words. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/cmd/report/findings.h"
#include "common/util/array.h"

const char *const advice_names[ADVICE_COUNT] = {
    [ADVICE_RUN_LONGER] = "run-longer",
    [ADVICE_UNCROWD] = "uncrowd",
    [ADVICE_FILE_IO] = "file-io",
    [ADVICE_CHECK_OFF_CPU] = "check-off-cpu",
    [ADVICE_CHECK_HOST] = "check-host",
    [ADVICE_LEND] = "lend",
    [ADVICE_REBALANCE] = "rebalance",
    [ADVICE_FILES] = "files",
    [ADVICE_TAKING_TURNS] = "taking-turns",
    [ADVICE_TRANSFER] = "transfer",
    [ADVICE_IDLE_CPUS] = "idle-cpus",
    [ADVICE_BIND] = "bind",
    [ADVICE_SPREAD] = "spread",
    [ADVICE_LESS_MEMORY] = "less-memory",
    [ADVICE_SLEEP] = "sleep",
    [ADVICE_TRY_LANE] = "try-lane",
};

__attribute__((format(printf, 1, 2))) static struct phrase format_phrase(const char *format, ...)
{
    struct phrase phrase;
    va_list args;
    va_start(args, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, args);
    va_end(args);
    return phrase;
}

static const char *costliest_call(const struct report *report)
{
    const struct call_stats *call = report->calls.all.count > 0 ? report->calls.all.items[0] : NULL;
    return call ? call->call : "MPI";
}

static struct phrase off_cpu_phrase(const struct findings *findings)
{
    const struct run_facts *facts = &findings->facts;
    const struct usage_sums *sums = &facts->usage.sums;
    if (sums->preempted_s > sums->blocked_s || findings->advice & 1U << ADVICE_FILE_IO)
        return format_phrase("The ranks were ready to run, but had no CPU, for %.0f%% of their "
                             "time. Look for other processes on their cores, or too many threads.",
                             100 * sums->preempted_s / facts->totals.wall_s);
    return format_phrase(
        "Rank %d, the busiest, had a CPU for only %.0f%% of its time outside MPI. %s",
        findings->busiest[0]->number, 100 * facts->busiest_cpu_share,
        isfinite(sums->blocked_s + sums->file_bytes)
            ? "Little data went to files, so look for sleeping, opening many files, or waiting for "
              "a device or a thread."
            : "Look there for file I/O, sleeping, or another process on its core.");
}

static struct phrase spread_phrase(const struct findings *findings)
{
    const struct report *report = findings->report;
    const struct usage_totals *usage = &findings->facts.usage;
    const struct rank *rank = report->ranks.items;
    while (rank->usage.peak_bytes < usage->peaks.rank_bytes)
        rank++;
    return format_phrase(
        "Rank %d needs %s of memory, and the others %s each. If its node runs short, use "
        "--spread and not --stripe: half as many ranks then share all of a node's memory.",
        rank->number, page_bytes(rank->usage.peak_bytes).text,
        page_bytes((usage->sums.peak_bytes - rank->usage.peak_bytes) /
                   (double)(report->ranks.count - 1))
            .text);
}

struct phrase advice_phrase(const struct findings *findings, enum advice advice)
{
    const struct run_facts *facts = &findings->facts;
    const struct efficiency *efficiency = &findings->efficiency;
    const struct host *host = findings->report->hosts.all.items[0];
    int rank = findings->busiest[0]->number;
    double run_s = facts->totals.longest_wall_s;
    double balance_gain = efficiency->communication - efficiency->parallel;

    switch (advice) {
    case ADVICE_RUN_LONGER:
        return format_phrase(
            "The run is too short to judge. Measure one that lasts a few seconds.");
    case ADVICE_UNCROWD:
        return format_phrase(
            "%zu ranks are crowded onto fewer CPUs, and take turns. Start fewer ranks on "
            "each node, or fix the binding, and measure again.",
            facts->crowded_ranks);
    case ADVICE_FILE_IO:
        return format_phrase("The ranks waited for files for %.0f%% of their time, and moved %s. "
                             "Write less often, sync less often, or use a faster file system.",
                             100 * facts->usage.sums.blocked_s / facts->totals.wall_s,
                             page_bytes(facts->usage.sums.file_bytes).text);
    case ADVICE_CHECK_OFF_CPU:
        return off_cpu_phrase(findings);
    case ADVICE_CHECK_HOST:
        return format_phrase(
            "All ranks on %.64s are slow. If their work is like the others', the node is at "
            "fault: test it with weft-varbench, or run again with --exclude=%.64s.",
            host->named.name, host->named.name);
    case ADVICE_LEND:
        return format_phrase(
            "Even work would save up to %.0f%% of the run time. %s --slack=lend, which lends the "
            "cores of waiting ranks to busy ones; or elastic, with OMP_NUM_THREADS set.",
            100 * balance_gain,
            facts->openmp == OPENMP_USED ? "Try" : "If the program uses OpenMP, try");
    case ADVICE_REBALANCE:
        return format_phrase(
            "Move work away from rank %d: even work would save up to %s, or %.0f%% of the "
            "run time. If the program has a load balancer, turn it on.",
            rank, page_seconds(balance_gain * run_s).text, 100 * balance_gain);
    case ADVICE_FILES:
        return format_phrase(
            "MPI's file calls take %.0f%% of the time. Write less often, or in larger "
            "pieces.",
            100 * facts->file_s / facts->totals.wall_s);
    case ADVICE_TAKING_TURNS:
        return format_phrase(
            "Even the busiest rank waits for %.0f%% of the run, so the late rank changes or "
            "the ranks work in turn. Look for a serial part, or overlap %.64s with work. "
            "'weft variability' tells whether the machine is the cause.",
            100 * fmin(facts->totals.busiest.slack_s / run_s, 1), costliest_call(findings->report));
    case ADVICE_TRANSFER:
        return format_phrase(
            "Even the busiest rank is in MPI for %.0f%% of the run; %.64s costs most. Use "
            "fewer ranks for this problem, or fewer and larger messages.%s",
            100 * (1 - efficiency->communication), costliest_call(findings->report),
            facts->hosts > 1 ? " With --stripe, fewer ranks share each network card." : "");
    case ADVICE_IDLE_CPUS:
        return format_phrase("%.0f%% of the allocated CPU time was idle. %s",
                             100 * (1 - usage_cpu_busy(&facts->usage)),
                             facts->openmp == OPENMP_USED
                                 ? "Check OMP_NUM_THREADS, or ask for fewer CPUs for each task."
                                 : "Ask for fewer CPUs, or start a rank on each.");
    case ADVICE_SPREAD:
        return spread_phrase(findings);
    case ADVICE_LESS_MEMORY:
        return format_phrase("This step needs --mem=%.0fM, margin included, and the job asked for "
                             "%s. With less, it may start sooner, and can have a partner.",
                             usage_advised_mem_bytes(&facts->usage) / MEBIBYTE,
                             page_bytes(facts->usage.peaks.requested_bytes).text);
    case ADVICE_BIND:
        return format_phrase(
            "Bind each rank to cores of its own, with 'srun --cpu-bind=cores' or 'mpirun "
            "--bind-to core'.");
    case ADVICE_SLEEP:
        return format_phrase(
            "Meanwhile, --slack=sleep idles the waiting cores; results do not change.");
    default:
        return format_phrase(
            "Little time is lost in MPI. If the ranks compete for memory, a lane may be "
            "faster: 'weft trial' measures what --stripe would gain.");
    }
}

static struct phrase source_phrase(const struct source *source, const char *module, double offset,
                                   size_t width)
{
    struct phrase place = format_phrase("unknown");
    if (source->file[0])
        place = format_phrase("%.64s:%d", basename(source->file), source->line);
    else if (module && isfinite(offset))
        place = format_phrase("%.64s+0x%jx", basename(module), (uintmax_t)offset);
    if (!source->function[0])
        return place;

    /* To shorten it, drop the offset, the library and the namespaces: the method says most. */
    const char *name = source->function;
    size_t frame = sizeof " ()" - 1;
    if (strlen(name) + frame + strlen(place.text) > width && !source->file[0] && module)
        place = format_phrase("%.64s", basename(module));
    bool has_place = source->file[0] || strlen(name) + frame + strlen(place.text) <= width;
    size_t taken = has_place ? frame + strlen(place.text) : 0;
    size_t available = MAX(width, taken + 16) - taken;
    while (strlen(name) > available && strstr(name, "::"))
        name = strstr(name, "::") + 2;
    struct phrase function = strlen(name) <= available
                                 ? format_phrase("%s", name)
                                 : format_phrase("%.*s..", (int)available - 2, name);
    return has_place ? format_phrase("%s (%s)", function.text, place.text) : function;
}

struct phrase site_phrase(const struct findings *findings, size_t index, size_t width)
{
    const struct call_stats *site = findings->report->sites.all.items[index];
    return source_phrase(&findings->sources[index].own, site->module, site->offset, width);
}

struct phrase caller_phrase(const struct findings *findings, size_t index, size_t caller,
                            size_t width)
{
    const struct site_sources *sources = &findings->sources[index];
    return source_phrase(&sources->callers[caller].source, sources->callers[caller].caller->module,
                         sources->callers[caller].caller->offset, width);
}

struct phrase cpus_phrase(const struct report *report, const struct rank *rank)
{
    enum {
        WIDTH = 40
    };
    struct phrase list = {""};
    for (size_t i = 0, end; i < rank->cpu_count; i = end) {
        const uint16_t *cpus = &report->cpus.items[rank->first_cpu];
        for (end = i + 1; end < rank->cpu_count && cpus[end] == cpus[end - 1] + 1;)
            end++;
        if (strlen(list.text) > WIDTH)
            return format_phrase("%s,...", list.text);
        list = format_phrase("%s%s%d", list.text, i > 0 ? "," : "", cpus[i]);
        if (end > i + 1)
            list = format_phrase("%s-%d", list.text, cpus[end - 1]);
    }
    return rank->cpu_count > 0 ? list : format_phrase("unknown");
}
