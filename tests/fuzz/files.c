/* Targets that are files, most of them read by the very commands that users run. What a command
 * prints must be JSON where that was asked for, and must never contain an escape sequence. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <json-c/json.h>

#include "cli/cmd/dispatch.h"
#include "cli/lib/command.h"
#include "cli/lib/site/conf.h"
#include "model/criticality/weights.h"
#include "tests/fuzz/target.h"

#define MAX_WORDS 24

struct file {
    int fd;
    char path[32];
};

static struct file file_of(const char *bytes, size_t size)
{
    struct file file = {.fd = memfd_create("input", MFD_CLOEXEC)};
    require(file.fd >= 0 && write(file.fd, bytes, size) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static void require_json(const char *text, size_t length)
{
    json_tokener *reader = json_tokener_new();
    json_tokener_set_flags(reader, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *value = json_tokener_parse_ex(reader, text, (int)length);
    require(value);
    json_object_put(value);
    json_tokener_free(reader);
}

static bool call(int argc, char **argv, bool json)
{
    FILE *const streams[] = {stdout, stderr};
    char *texts[2];
    size_t lengths[2];
    stdout = open_memstream(&texts[0], &lengths[0]);
    stderr = open_memstream(&texts[1], &lengths[1]);
    optind = 0;
    int status = command_dispatch(argc, argv);
    fclose(stdout);
    fclose(stderr);
    stdout = streams[0];
    stderr = streams[1];

    require(status == STATUS_OK || lengths[1] > 0);
    if (json && status == STATUS_OK)
        require_json(texts[0], lengths[0]);
    for (int i = 0; i < 2; i++) {
        require(!memchr(texts[i], '\033', lengths[i]));
        free(texts[i]);
    }
    return status == STATUS_OK;
}

/* Runs `weft COMMAND` as it is and with --json. In it, INPUT stands for the input, and OTHER for a
 * file that holds `other`. */
static bool weft(const char *command, struct input input, const char *other)
{
    struct file files[] = {file_of(input.bytes, input.size), file_of(other, strlen(other))};
    bool accepted = true;
    for (int json = 0; accepted && json < 2; json++) {
        char line[256], *rest = line, *argv[MAX_WORDS] = {0};
        int argc = 0;
        snprintf(line, sizeof line, "weft %s%s", command, json ? " --json" : "");
        for (char *word; (word = strsep(&rest, " "));)
            argv[argc++] = !strcmp(word, "INPUT")   ? files[0].path
                           : !strcmp(word, "OTHER") ? files[1].path
                                                    : word;
        accepted = call(argc, argv, json);
    }
    close(files[0].fd);
    close(files[1].fd);
    return accepted;
}

static bool run_report(struct input input)
{
    if (!weft("report INPUT --html /dev/null", input, ""))
        return false;
    weft("compare INPUT INPUT", input, "");
    weft("variability --report INPUT", input, "");
    return true;
}

#define REPLAY "replay --nodes 8 --cores-per-node 4 --html /dev/null "

static bool run_trace(struct input input)
{
    return weft(REPLAY "--trace INPUT --speedups OTHER", input,
                "job,partner,speedup\na,a,0.9\na,b,1.3\nb,a,1.1\nb,b,1.0\n");
}

static bool run_speedups(struct input input)
{
    return weft(REPLAY "--trace OTHER --speedups INPUT", input,
                "1 0 0 100 16 -1 -1 16 200 -1 1 1 1 1 1 1 -1 -1\n"
                "2 0 0 300 16 -1 -1 16 400 -1 1 1 1 2 1 1 -1 -1\n"
                "3 9 0 200 8 -1 -1 8 200 -1 1 1 1 3 1 1 -1 -1\n");
}

static bool run_shutters(struct input input)
{
    return weft("slowdown INPUT", input, "") &&
           weft("slowdown --filter published INPUT", input, "");
}

static bool run_timings(struct input input)
{
    return weft("variability INPUT --html /dev/null", input, "");
}

static bool run_phases(struct input input)
{
    bool accepted = weft("model simulate INPUT", input, "");
    weft("model train --output /dev/null INPUT", input, "");
    return accepted;
}

static bool run_profiles(struct input input)
{
    char directory[] = "/dev/shm/weft-fuzz.XXXXXX", store[64];
    require(mkdtemp(directory));
    snprintf(store, sizeof store, "%s/store", directory);
    setenv("WEFT_STORE", store, 1);
    bool accepted = weft("profiles import INPUT", input, "");
    require(!accepted || (weft("profiles list", input, "") && weft("profiles export", input, "")));
    unlink(store);
    rmdir(directory);
    return accepted;
}

static bool run_model(struct input input)
{
    struct weights weights;
    struct errmsg err;
    char text[WEIGHTS_MAX_BYTES];
    if (weights_parse(input.bytes, &weights, &err) < 0)
        return false;
    weights_format(&weights, text);
    require(weights_parse(text, &weights, &err) == 0);
    return true;
}

static bool run_slurm_conf(struct input input)
{
    /* That would read other files of this machine. */
    if (strcasestr(input.bytes, "include") || strlen(input.bytes) < input.size)
        return false;
    struct file file = file_of(input.bytes, input.size);
    struct conf conf = {0};
    struct errmsg err;
    bool accepted = conf_read(&conf, file.path, &err) == 0;
    conf_list_has(conf_value(&conf, "TaskPlugin").text, "cgroup");
    conf_clear(&conf);
    close(file.fd);
    return accepted;
}

const struct target file_targets[] = {
    {"report", run_report},         {"trace", run_trace},
    {"speedups", run_speedups},     {"shutters", run_shutters},
    {"timings", run_timings},       {"phases", run_phases},
    {"profiles", run_profiles},     {"model", run_model},
    {"slurm-conf", run_slurm_conf}, {0},
};
