#include "config.h"

#include "node/topo/topology_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hwloc.h>

#include "node/topo/topology.h"

enum {
    PARSE_LIMIT_S = 20,
    KEY_BYTES = 1024
};

static bool write_map(FILE *out, const struct cpu_map *map)
{
    return fwrite(map, sizeof *map + (size_t)map->count * sizeof(struct cpu), 1, out) == 1;
}

static struct cpu_map *read_map(FILE *in)
{
    int count;
    if (fread(&count, sizeof count, 1, in) != 1 || count < 1)
        return NULL;
    struct cpu_map *map = cpu_map_create(count, NULL);
    if (map && fread(map->cpus, sizeof(struct cpu), (size_t)count, in) == (size_t)count) {
        map->count = count;
        return map;
    }
    cpu_map_destroy(map);
    return NULL;
}

/* Editors and shells add byte-order marks, carriage returns and blank lines, or save as UTF-16;
 * hwloc's own parser accepts none of that. All that matters in a topology is ASCII, so dropping
 * every other byte undoes them all. */
static long read_plain_text(FILE *in, char *text, struct errmsg *err)
{
    long length = 0;
    for (long seen = 0; seen <= TOPOLOGY_MAX_FILE_BYTES; seen++) {
        int byte = getc_unlocked(in);
        if (byte == EOF)
            return ferror(in) ? error_set(err, "%s", strerror(errno)) : length;
        if (byte == '\r')
            byte = '\n';
        bool repeated_newline = byte == '\n' && (length == 0 || text[length - 1] == '\n');
        bool leading_blank = length == 0 && (byte == ' ' || byte == '\t');
        if (byte > 0 && byte < 0x80 && !repeated_newline && !leading_blank)
            text[length++] = (char)byte;
    }
    return error_set(err, "it is larger than %d MiB", TOPOLOGY_MAX_FILE_BYTES >> 20);
}

/* hwloc does not say why it refuses a file. */
static void explain_newer_format(const char *text, struct errmsg *err)
{
    const char *root = strstr(text, "<topology ");
    char format[8];
    if (root && sscanf(root, "<topology version=%*[\"']%7[0-9.]", format) == 1 &&
        strtol(format, NULL, 10) > HWLOC_VERSION_MAJOR)
        error_format(
            err,
            "it is in XML format %s, which hwloc " HWLOC_VERSION " cannot read; convert "
            "it with the hwloc that wrote it: lstopo -i FILE --export-xml-flags v%d old.xml",
            format, HWLOC_VERSION_MAJOR);
}

static struct cpu_map *parse_file(const char *path, struct errmsg *err)
{
    FILE *in = fopen(path, "re");
    if (!in) {
        error_format(err, "%s", strerror(errno));
        return NULL;
    }
    struct cpu_map *map = NULL;
    char *text = calloc(TOPOLOGY_MAX_FILE_BYTES + 2, 1);
    long length = text ? read_plain_text(in, text, err) : error_set(err, "out of memory");
    if (length == 0)
        error_format(err, "it is empty");
    if (length > 0 && !(map = topology_read_xml(text, (size_t)length, err)))
        explain_newer_format(text, err);
    free(text);
    fclose(in);
    return map;
}

static _Noreturn void parse_as_child(const char *path, FILE *result)
{
    /* hwloc's assertions and warnings mean nothing to the user. */
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){PARSE_LIMIT_S, PARSE_LIMIT_S});

    struct errmsg err = {"it has no CPUs"};
    struct cpu_map *map = parse_file(path, &err);
    fwrite(&err, sizeof err, 1, result);
    if (map)
        write_map(result, map);
    fflush(result);
    _exit(EXIT_SUCCESS);
}

struct cpu_map *topology_file_load(const char *path, struct errmsg *err)
{
    struct cpu_map *map = NULL;
    struct errmsg cause = {"it is damaged"};
    FILE *result = fdopen(memfd_create("cpu_map", MFD_CLOEXEC), "w+");
    pid_t child = result ? fork() : -1;
    if (child == 0)
        parse_as_child(path, result);
    if (child < 0) {
        error_format(&cause, "%s", strerror(errno));
    } else {
        waitpid(child, NULL, 0);
        if (fseek(result, 0, SEEK_SET) == 0 && fread(&cause, sizeof cause, 1, result) == 1)
            map = read_map(result);
    }
    if (result)
        fclose(result);
    if (!map)
        error_format(err, "cannot read the topology in %s: %s", path, cause.text);
    return map;
}

/* The cache is valid for as long as this text does not change. */
static void make_cache_key(char key[KEY_BYTES])
{
    static const char *const sources[] = {"/proc/sys/kernel/random/boot_id",
                                          "/sys/devices/system/cpu/online",
                                          "/sys/devices/system/node/has_memory", NULL};
    memset(key, 0, KEY_BYTES);
    size_t used = (size_t)snprintf(key, KEY_BYTES, "weft layout 1 %s\n", PACKAGE_VERSION);
    for (const char *const *source = sources; *source; source++) {
        FILE *in = fopen(*source, "re");
        if (!in)
            continue;
        used += fread(key + used, 1, KEY_BYTES - used, in);
        fclose(in);
    }
}

static struct cpu_map *read_cache(const char *path, const char key[KEY_BYTES])
{
    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;
    char saved[KEY_BYTES];
    bool current = fread(saved, sizeof saved, 1, in) == 1 && memcmp(saved, key, sizeof saved) == 0;
    struct cpu_map *map = current ? read_map(in) : NULL;
    fclose(in);
    return map;
}

static void write_cache(const char *path, const char key[KEY_BYTES], const struct cpu_map *map)
{
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    FILE *out = fdopen(mkostemp(temporary, O_CLOEXEC), "w");
    if (!out)
        return;
    bool written = fwrite(key, KEY_BYTES, 1, out) == 1 && write_map(out, map);
    if (fclose(out) != 0 || !written || rename(temporary, path) < 0)
        unlink(temporary);
}

struct cpu_map *topology_file_cached(const char *directory, struct errmsg *err)
{
    if (!directory)
        return topology_read_machine(TOPOLOGY_WHOLE, err);
    char path[PATH_MAX];
    char key[KEY_BYTES];
    snprintf(path, sizeof path, "%s/layout", directory);
    make_cache_key(key);
    struct cpu_map *map = read_cache(path, key);
    if (!map && (map = topology_read_machine(TOPOLOGY_WHOLE, err)))
        write_cache(path, key, map);
    return map;
}
