#include "cli/cmd/profiles/view.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "cli/cmd/profiles/user.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "common/util/array.h"

#define RUNS_SHOWN 10

static const char *const basis_names[BASIS_COUNT] = {"run time", "MPI work", "instructions",
                                                     "trial"};

static const char *layout_name(const struct run *run)
{
    if (run->layout != RUN_LANE)
        return run->layout == RUN_COMPACT ? "compact" : "other";
    return run->exposure.with[0].partner ? "stripe" : "spread";
}

static double speedup_beside(const struct profiles *profiles, profile_id own, profile_id partner)
{
    struct application app = {.id = own}, other = {.id = partner};
    return profiles_predict(profiles, &app, &other).speedup;
}

/* Pages */

static struct page_value size_text(uint32_t size)
{
    return size == PROFILE_ANY_SIZE ? (struct page_value){ANY_TEXT} : page_number(size, 0);
}

static void add_key(struct page *page, const struct profile_key *key)
{
    page_cell(page, "%s", key->name);
    page_cell(page, "%s", user_name(key->uid).text);
    page_cell(page, "%s", size_text(key->size).text);
}

void selection_list(const void *data, struct page *page)
{
    const struct selection *selection = data;
    static const char *const columns[] = {"Name",   "User",  ">CPUs",     "Class", ">Confidence",
                                          "Source", ">Gain", ">Pressure", ">Runs", NULL};
    page_title(page, "Profiles");
    if (selection->chosen.count > 0)
        page_table(page, columns);
    else
        page_paragraph(page, "No profiles. A profile is created when a job ends.");
    for (size_t i = 0; i < selection->chosen.count; i++) {
        const struct profile *profile = selection->chosen.items[i];
        const struct traits *traits = &profile->traits;
        add_key(page, &profile->key);
        page_cell(page, "%s", job_class_names[traits->class]);
        page_cell(page, "%.0f%%", 100 * traits->class_confidence);
        page_cell(page, "%s", profile_source_names[traits->class_source]);
        page_cell(page, traits->gain.source ? "%.2f" : "-", traits->gain.value);
        page_cell(page, traits->pressure.source ? "%.2f" : "-", traits->pressure.value);
        page_cell(page, "%d", profile->run_count);
    }
}

static void add_source(struct page *page, double confidence, enum profile_source source)
{
    static const char *const sources[] = {
        [SOURCE_NONE] = "nothing yet; assumed",
        [SOURCE_DECLARED] = "--stripe-class",
        [SOURCE_SUMMARY] = "the summaries of runs with --slack",
        [SOURCE_IMPORTED] = "an import",
        [SOURCE_SPREAD] = "spread runs compared with compact ones",
        [SOURCE_PAIRINGS] = "runs beside partners",
        [SOURCE_PINNED] = "a pin",
    };
    page_cell(page, "%.0f%%", 100 * confidence);
    page_cell(page, "%s", sources[source]);
}

static void add_estimate(struct page *page, const char *label, const struct estimate *estimate)
{
    page_cell(page, "%s", label);
    page_cell(page, "%.2f", estimate->value);
    add_source(page, estimate->confidence, estimate->source);
}

static void explain_traits(struct page *page, const struct profile *profile)
{
    static const char *const columns[] = {"Trait", ">Value", ">Confidence", "Source", NULL};
    const struct traits *traits = &profile->traits;
    page_table(page, columns);
    page_cell(page, "class");
    page_cell(page, "%s", job_class_names[traits->class]);
    add_source(page, traits->class_confidence, traits->class_source);
    add_estimate(page, "gain", &traits->gain);
    add_estimate(page, "sensitivity", &traits->sensitivity);
    add_estimate(page, "pressure", &traits->pressure);
    page_paragraph(
        page,
        "Compared with compact nodes, it is expected to run %.2f times as fast beside an idle "
        "lane, and %.2f times beside a partner that streams from memory.",
        traits->gain.value, traits->gain.value * exp(-traits->sensitivity.value));
    if (traits->gain.source == SOURCE_PAIRINGS && !profile->has_baseline)
        page_notice(page, "No compact run can be compared with the striped ones, so the gain is "
                          "extrapolated. One compact run with --slack would fix that.");
}

static void explain_partners(struct page *page, const struct profiles *profiles,
                             const struct profile *profile)
{
    static const char *const columns[] = {"Partner",       "User",       ">CPUs", ">Runs beside",
                                          ">Own speed-up", ">Partner's", NULL};
    for (int i = 0, shown = 0; i < profile->correction_count; i++) {
        const struct profile *partner = profiles_find(profiles, profile->corrections[i].partner);
        if (!partner)
            continue;
        if (shown++ == 0)
            page_table(page, columns);
        add_key(page, &partner->key);
        page_cell(page, "%.1f", profile->corrections[i].runs);
        page_cell(page, "%.2f", speedup_beside(profiles, profile->id, partner->id));
        page_cell(page, "%.2f", speedup_beside(profiles, partner->id, profile->id));
    }
}

static void explain_runs(struct page *page, const struct profile *profile)
{
    static const char *const columns[] = {"Ended",     "Layout",       "Timed by",
                                          ">Transfer", ">Memory GB/s", NULL};
    if (profile->run_count > 0)
        page_table(page, columns);
    for (int i = MAX(0, profile->run_count - RUNS_SHOWN); i < profile->run_count; i++) {
        const struct run *run = &profile->runs[i];
        time_t ended = run->ended;
        struct tm parts;
        char date[32] = "";
        if (localtime_r(&ended, &parts))
            strftime(date, sizeof date, "%F %R", &parts);
        page_cell(page, "%s", date);
        page_cell(page, "%s", layout_name(run));
        page_cell(page, "%s", run->rate > 0 ? basis_names[run->basis] : "too short");
        page_cell(page, "%s", page_percent(run->transfer_share).text);
        page_cell(page, "%s", page_number(run->traffic_gb_s, 2).text);
    }
    if (profile->run_count > RUNS_SHOWN)
        page_paragraph(page, "Those are the latest of %d runs.", profile->run_count);
}

void selection_explain(const void *data, struct page *page)
{
    const struct selection *selection = data;
    page_title(page, "Profiles (estimated)");
    for (size_t i = 0; i < selection->chosen.count; i++) {
        const struct profile *profile = selection->chosen.items[i];
        page_heading(page, "%s, of user %s, on %s CPUs", profile->key.name,
                     user_name(profile->key.uid).text, size_text(profile->key.size).text);
        explain_traits(page, profile);
        explain_partners(page, selection->profiles, profile);
        explain_runs(page, profile);
    }
}

/* JSON */

static void put_key(json_object *object, const struct profile_key *key)
{
    json_put_text(object, "name", key->name);
    json_put_text(object, "user", key->uid == PROFILE_ANY_USER ? NULL : user_name(key->uid).text);
    json_put_number(object, "size", key->size == PROFILE_ANY_SIZE ? NAN : (double)key->size);
}

static void put_estimate(json_object *parent, const char *key, const struct estimate *estimate)
{
    json_object *object = json_put_object(parent, key);
    json_put_number(object, "value", estimate->value);
    json_put_number(object, "confidence", estimate->confidence);
    json_put_text(object, "source", profile_source_names[estimate->source]);
}

static void put_history(json_object *object, const struct profiles *profiles,
                        const struct profile *profile)
{
    json_object *partners = json_put_array(object, "partners");
    for (int i = 0; i < profile->correction_count; i++) {
        const struct profile *partner = profiles_find(profiles, profile->corrections[i].partner);
        if (!partner)
            continue;
        json_object *entry = json_append_object(partners);
        put_key(entry, &partner->key);
        json_put_number(entry, "runs", profile->corrections[i].runs);
        json_put_number(entry, "speedup", speedup_beside(profiles, profile->id, partner->id));
        json_put_number(entry, "partner_speedup",
                        speedup_beside(profiles, partner->id, profile->id));
    }
    json_object *history = json_put_array(object, "history");
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        json_object *entry = json_append_object(history);
        json_put_number(entry, "ended", (double)run->ended);
        json_put_text(entry, "layout", layout_name(run));
        json_put_text(entry, "timed_by", run->rate > 0 ? basis_names[run->basis] : NULL);
        json_put_number(entry, "lost_share", run->lost_share);
        json_put_number(entry, "transfer_share", run->transfer_share);
        json_put_number(entry, "traffic_gb_s", run->traffic_gb_s);
        json_put_number(entry, "misses_per_ki", run->misses_per_ki);
    }
}

void selection_print_json(const void *data)
{
    const struct selection *selection = data;
    json_object *root = json_object_new_object(), *list = json_put_array(root, "profiles");
    for (size_t i = 0; i < selection->chosen.count; i++) {
        const struct profile *profile = selection->chosen.items[i];
        const struct traits *traits = &profile->traits;
        json_object *object = json_append_object(list);
        put_key(object, &profile->key);
        json_put_text(object, "class", job_class_names[traits->class]);
        json_put_number(object, "class_confidence", traits->class_confidence);
        json_put_text(object, "class_source", profile_source_names[traits->class_source]);
        json_put_flag(object, "pinned", profile->override.pinned);
        json_put_count(object, "runs", (size_t)profile->run_count);
        put_estimate(object, "gain", &traits->gain);
        put_estimate(object, "sensitivity", &traits->sensitivity);
        put_estimate(object, "pressure", &traits->pressure);
        if (selection->with_history)
            put_history(object, selection->profiles, profile);
    }
    output_json(root);
}
