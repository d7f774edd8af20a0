#include "cli/cmd/bill/credit_record.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/io/file.h"
#include "common/io/lines.h"
#include "common/util/parse.h"

#define HEADER "weft-credits 1"

static const char *const state_names[] = {"pending", "done", NULL};

static const char *next_word(char **rest)
{
    return *rest ? strsep(rest, " ") : "";
}

static int parse_credit(struct credit_record *record, const char *state, char *rest,
                        struct account_limits *limits, struct errmsg *err)
{
    struct credit credit = {0};
    int state_index, tres;
    if (parse_choice(state, state_names, &state_index, err) < 0 ||
        parse_choice(next_word(&rest), credited_tres_names, &tres, err) < 0 ||
        parse_long(next_word(&rest), 0, LONG_MAX, &credit.old_min, err) < 0 ||
        parse_long(next_word(&rest), 0, LONG_MAX, &credit.new_min, err) < 0)
        return -1;
    if (!rest)
        return error_set(err, "the account is missing");
    credit.state = state_index == 0 ? CREDIT_PENDING : CREDIT_DONE;
    credit.tres = (enum credited_tres)tres;
    credit.account = account_find(limits, rest);
    return credit.account && vector_push(&record->credits, credit)
               ? 0
               : error_set(err, "out of memory");
}

static int parse_job(struct credit_record *record, char *rest, struct errmsg *err)
{
    struct credited_job job = {0};
    snprintf(job.id, sizeof job.id, "%s", next_word(&rest));
    if (record->credits.count == 0)
        return error_set(err, "a job comes before any credit");
    if (parse_long(next_word(&rest), 0, LONG_MAX, &job.end, err) < 0 ||
        parse_double(next_word(&rest), 0, 1e18, &job.minutes, err) < 0)
        return -1;
    struct credit *credit = &record->credits.items[record->credits.count - 1];
    return vector_push(&credit->jobs, job) ? 0 : error_set(err, "out of memory");
}

static int parse_line(struct credit_record *record, const char *text, struct account_limits *limits,
                      struct errmsg *err)
{
    char line[512], *rest = line;
    snprintf(line, sizeof line, "%s", text);
    const char *kind = next_word(&rest);
    if (!*kind && !rest)
        return 0;
    return strcmp(kind, "job") == 0 ? parse_job(record, rest, err)
                                    : parse_credit(record, kind, rest, limits, err);
}

int credit_record_load(struct credit_record *record, const char *path,
                       struct account_limits *limits, struct errmsg *err)
{
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return 0;
    struct lines *lines = lines_open(path, err);
    if (!lines)
        return error_wrap(err, "cannot read %s", path);
    const char *text = "";
    int status = lines_next(lines, &text, err);
    if (status >= 0 && strcmp(text, HEADER) != 0)
        status = error_set(err, "it is not a record of credits, or is from a later release");
    while (status > 0 && (status = lines_next(lines, &text, err)) > 0)
        status = parse_line(record, text, limits, err) < 0 ? -1 : 1;
    if (status < 0)
        error_prepend(err, "cannot read %s, line %ld", path, lines_number(lines));
    lines_close(lines);
    return status;
}

static void print_record(FILE *out, const void *context)
{
    const struct credit_record *record = context;
    fputs(HEADER "\n", out);
    for (size_t i = 0; i < record->credits.count; i++) {
        const struct credit *credit = &record->credits.items[i];
        if (credit->state == CREDIT_DROPPED)
            continue;
        fprintf(out, "%s %s %ld %ld %s\n", state_names[credit->state],
                credited_tres_names[credit->tres], credit->old_min, credit->new_min,
                credit->account->named.name);
        for (size_t j = 0; j < credit->jobs.count; j++) {
            const struct credited_job *job = &credit->jobs.items[j];
            fprintf(out, "job %s %ld %.17g\n", job->id, job->end, job->minutes);
        }
    }
}

int credit_record_save(const struct credit_record *record, const char *path, struct errmsg *err)
{
    return file_print(path, print_record, record, err);
}

void credit_record_clear(struct credit_record *record)
{
    for (size_t i = 0; i < record->credits.count; i++)
        free(record->credits.items[i].jobs.items);
    free(record->credits.items);
}
