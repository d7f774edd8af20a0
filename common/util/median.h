/* The median of a few values, for code that cannot link GSL. */
#ifndef WEFT_COMMON_UTIL_MEDIAN_H
#define WEFT_COMMON_UTIL_MEDIAN_H

/* Sorts the values, of which there is at least one, in quadratic time. */
static inline double median_by_sorting(double *values, int count)
{
    for (int i = 1; i < count; i++) {
        double value = values[i];
        int place = i;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
