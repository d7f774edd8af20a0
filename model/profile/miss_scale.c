#include "model/profile/miss_scale.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/median.h"
#include "model/profile/classes.h"

/* Last-level misses in 1,000 instructions on compact Sandy Bridge nodes (Breslow, UCSD
 * dissertation, 2016, section 2.4). CG and MILC are memory-bound, and FT is not. */
#define CG_MISSES 5.7
#define MILC_MISSES 1.7
#define FT_MISSES 0.48
#define LANE_FACTOR 1.7 /* MILC's fall to 1.03 beside GTC, and further beside lighter partners */

#define MIN_USERS 3
#define HEAVY_QUANTILE 0.9
#define OUTLIER_RATIO 4 /* over the next user; a little more than MILC has over FT */
#define MAX_SCALE 20.0
#define KNOWN_GAIN_CONFIDENCE 0.5

/* The misses of one application, or of all of one user's. */
struct level {
    uint32_t uid;
    double misses;
    double most;
    double heavy; /* what a memory-bound application on this machine is taken to reach */
};

double compact_misses_per_ki(const struct run *run)
{
    return run->misses_per_ki * (run->layout == RUN_LANE ? LANE_FACTOR : 1);
}

/* Returns false if the application has no run with counters. */
static bool level_of(const struct profile *profile, struct level *level)
{
    double latest[MAX_SUMMARIES];
    int count = 0;
    for (int i = profile->run_count - 1; i >= 0 && count < MAX_SUMMARIES; i--)
        if (!isnan(profile->runs[i].misses_per_ki))
            latest[count++] = compact_misses_per_ki(&profile->runs[i]);
    if (count == 0)
        return false;
    const struct estimate *gain = &profile->traits.gain;
    bool gains_little = gain->confidence >= KNOWN_GAIN_CONFIDENCE && gain->value < MILD_GAIN;
    double misses = median_by_sorting(latest, count);
    *level = (struct level){profile->key.uid, misses, misses,
                            gains_little ? misses * MILC_MISSES / FT_MISSES : misses};
    return true;
}

static int compare_doubles(double a, double b)
{
    return (a > b) - (a < b);
}

static int compare_misses(const void *a, const void *b)
{
    return compare_doubles(((const struct level *)a)->misses, ((const struct level *)b)->misses);
}

static int compare_heavy(const void *a, const void *b)
{
    return compare_doubles(((const struct level *)a)->heavy, ((const struct level *)b)->heavy);
}

static int compare_users(const void *a, const void *b)
{
    int order = compare_doubles(((const struct level *)a)->uid, ((const struct level *)b)->uid);
    return order ? order : compare_misses(a, b);
}

/* Leaves one level for each user, with their median and their heaviest. Returns how many. */
static int merge_by_user(struct level *levels, int count)
{
    qsort(levels, (size_t)count, sizeof *levels, compare_users);
    int users = 0;
    for (int first = 0, end; first < count; first = end) {
        struct level user = levels[first];
        for (end = first; end < count && levels[end].uid == user.uid; end++) {
            user.most = MAX(user.most, levels[end].most);
            user.heavy = MAX(user.heavy, levels[end].heavy);
        }
        user.misses = levels[(first + end - 1) / 2].misses;
        levels[users++] = user;
    }
    return users;
}

static double square(double value)
{
    return value * value;
}

/* The scale is 1 while the heaviest application is at least like MILC, and the median at most like
 * CG. Beyond that it moves smoothly, until the heaviest is taken for CG, or the median for MILC. */
static double scale_of_users(struct level *users, int count)
{
    qsort(users, (size_t)count, sizeof *users, compare_misses);
    double median = users[count / 2].misses;
    if (median > CG_MISSES)
        return MIN(square(median / CG_MISSES), median / MILC_MISSES);

    qsort(users, (size_t)count, sizeof *users, compare_heavy);
    int top = (int)(HEAVY_QUANTILE * count);
    top -= users[top].most > OUTLIER_RATIO * users[top - 1].heavy;
    double heavy = users[top].heavy;
    return MIN(1, MAX(square(heavy / MILC_MISSES), heavy / CG_MISSES));
}

double miss_scale_of(const struct profiles *profiles)
{
    struct level *levels = calloc((size_t)profiles_count(profiles) + 1, sizeof *levels);
    if (!levels)
        return 1;
    int count = 0;
    for (int i = 0; i < profiles_count(profiles); i++)
        count += level_of(profiles_at(profiles, i), &levels[count]);
    int users = merge_by_user(levels, count);
    double scale = users < MIN_USERS ? 1 : scale_of_users(levels, users);
    free(levels);
    return MIN(MAX(scale, 1 / MAX_SCALE), MAX_SCALE);
}
