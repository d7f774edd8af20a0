#include "common/report/parts.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_DIGITS 16
#define LINE_START "{\"rank\":"

struct part {
    const char *name;
    uint64_t run;
    bool is_whole; /* and not a temporary file */
    int ended_ranks;
};

void report_parts_init(struct report_parts *parts, const char *report_path,
                       const struct report_status *run)
{
    snprintf(parts->directory, sizeof parts->directory, "%s.parts", report_path);
    parts->run = *run;
}

void report_part_path(const struct report_parts *parts, int rank, int ended_ranks,
                      char path[REPORT_PART_PATH_BYTES])
{
    char state[32] = "running";
    if (ended_ranks > 0)
        snprintf(state, sizeof state, "ended-%d", ended_ranks);
    snprintf(path, REPORT_PART_PATH_BYTES, "%s/%016" PRIx64 ".%d.%s.json", parts->directory,
             parts->run.run, rank, state);
}

/* Skips files that Weft cannot have made. Returns false at the end, or for a NULL directory. */
static bool next_part(DIR *directory, struct part *part)
{
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        const char *name = entry->d_name;
        if (strspn(name, "0123456789abcdef") != RUN_DIGITS || name[RUN_DIGITS] != '.')
            continue;
        const char *ended = strstr(name, ".ended-");
        long ranks = ended ? strtol(ended + strlen(".ended-"), NULL, 10) : 0;
        *part = (struct part){.name = name,
                              .run = strtoull(name, NULL, 16),
                              .is_whole = strcmp(strrchr(name, '.'), ".json") == 0,
                              .ended_ranks = ranks > 0 && ranks <= INT_MAX ? (int)ranks : 0};
        return true;
    }
    return false;
}

struct parts_count report_parts_count(const struct report_parts *parts)
{
    struct parts_count count = {0};
    DIR *directory = opendir(parts->directory);
    for (struct part part; next_part(directory, &part);) {
        if (part.run != parts->run.run || !part.is_whole)
            continue;
        count.running += part.ended_ranks == 0;
        count.ended += part.ended_ranks > 0;
        count.ended_ranks += part.ended_ranks;
    }
    if (directory)
        closedir(directory);
    return count;
}

static void remove_parts(const struct report_parts *parts, bool own)
{
    DIR *directory = opendir(parts->directory);
    if (!directory)
        return;
    bool removed = false;
    for (struct part part; next_part(directory, &part);)
        if (own ? part.run == parts->run.run && part.is_whole : part.run != parts->run.run)
            removed |= unlinkat(dirfd(directory), part.name, 0) == 0;
    closedir(directory);
    if (removed)
        rmdir(parts->directory);
}

void report_parts_remove(const struct report_parts *parts)
{
    remove_parts(parts, true);
}

void report_parts_remove_others(const struct report_parts *parts)
{
    remove_parts(parts, false);
}

int rank_lines_open(struct rank_lines *lines)
{
    lines->seen = calloc((size_t)lines->size / CHAR_BIT + 1, 1);
    return lines->seen ? 0 : -1;
}

void rank_lines_close(struct rank_lines *lines)
{
    free(lines->seen);
    lines->seen = NULL;
}

static void add_line(struct rank_lines *lines, const char *line)
{
    line += strspn(line, ", ");
    size_t length = strlen(line);
    if (strncmp(line, LINE_START, strlen(LINE_START)) != 0 || line[length - 1] != '\n')
        return;
    long rank = strtol(line + strlen(LINE_START), NULL, 10);
    if (rank < 0 || rank >= lines->size || lines->seen[rank / CHAR_BIT] >> rank % CHAR_BIT & 1)
        return;
    lines->seen[rank / CHAR_BIT] |= 1U << rank % CHAR_BIT;
    if (lines->count++ > 0)
        lines->put(lines->context, ",", 1);
    lines->put(lines->context, line, length);
    lines->finished += !strstr(line, ",\"ended\":\"");
}

static FILE *open_regular_file(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    FILE *file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "r") : NULL;
    if (!file)
        close(fd);
    return file;
}

void rank_lines_add_file(struct rank_lines *lines, const char *path,
                         const struct report_status *run)
{
    FILE *file = open_regular_file(path);
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    struct report_status status;
    if (getline(&line, &capacity, file) > 0 && report_status_parse(line, &status) &&
        report_status_same_run(&status, run))
        while (getline(&line, &capacity, file) > 0)
            add_line(lines, line);
    free(line);
    fclose(file);
}

static void add_parts(struct rank_lines *lines, const struct report_parts *parts, bool ended)
{
    DIR *directory = opendir(parts->directory);
    for (struct part part; next_part(directory, &part);) {
        char path[sizeof parts->directory + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", parts->directory, part.name);
        if (part.run == parts->run.run && part.is_whole && (part.ended_ranks > 0) == ended)
            rank_lines_add_file(lines, path, &parts->run);
    }
    if (directory)
        closedir(directory);
}

void rank_lines_add_parts(struct rank_lines *lines, const struct report_parts *parts)
{
    /* For a moment, a node may have both. */
    add_parts(lines, parts, true);
    add_parts(lines, parts, false);
}
