#include "pmpi/core/mapped_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/hash.h"

#define DELETED " (deleted)"

static struct known_file {
    uint64_t identity;
    struct known_file *next;
    char path[]; /* empty if unknown */
} * known_files;

/* The kernel writes a newline in a path as \012. */
static void copy_path(const char *text, char path[PATH_MAX])
{
    size_t length = 0;
    while (*text && *text != '\n' && length < PATH_MAX - 1) {
        bool is_newline = strncmp(text, "\\012", 4) == 0;
        path[length++] = (char)(is_newline ? '\n' : *text);
        text += is_newline ? 4 : 1;
    }
    path[length] = '\0';
    if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        *path = '\0';
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void read_maps(const struct loaded_object *object, char path[PATH_MAX])
{
    *path = '\0';
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start < object->end && end > object->start && (rest = strchr(rest, '/'))) {
            copy_path(rest, path);
            break;
        }
    }
    free(line);
    fclose(maps);
}

bool mapped_file_path(const struct loaded_object *object, char path[PATH_MAX])
{
    /* Another library may be loaded later at the same address. */
    uint64_t identity = hash_mix(object->start) + hash_string(object->path);
    for (const struct known_file *file = known_files; file; file = file->next)
        if (file->identity == identity)
            return snprintf(path, PATH_MAX, "%s", file->path) > 0;
    read_maps(object, path);
    size_t bytes = strlen(path) + 1;
    struct known_file *file = malloc(sizeof *file + bytes);
    if (file) {
        file->identity = identity;
        file->next = known_files;
        memcpy(file->path, path, bytes);
        known_files = file;
    }
    return *path;
}
