#include "cli/cmd/trial/mpi_type.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/lib/scontrol.h"
#include "common/util/array.h"
#include "node/proc/child.h"

/* The first library that a program has decides. Any MPI that is linked with PMIx uses it. */
static const struct {
    const char *library;
    bool uses_pmix;
} clients[] = {
    {"libpmix.so", true},    {"libopen-pal", true},  {"libmpich", false},
    {"libmpi.so.12", false}, {"libmpi.so.0", false}, {"libmpi_abi.so", false},
};

struct mpi_types mpi_types_find(void)
{
    char *list = child_output((const char *[]){"srun", "--mpi=list", NULL}, NULL);
    struct mpi_types types = {.has_pmix = list && strstr(list, "pmix"),
                              .has_pmi2 = list && strstr(list, "pmi2")};
    free(list);
    char name[32];
    if (scontrol_config("MpiDefault", name, sizeof name, NULL) < 0)
        return types;
    /* Newer releases of Slurm show no default as "(null)". */
    bool is_none = strcmp(name, "none") == 0 || strcmp(name, "(null)") == 0;
    types.default_is_pmix = strstr(name, "pmix");
    types.default_is_special = !is_none && !types.default_is_pmix && strcmp(name, "pmi2") != 0;
    if (is_none)
        types.usual = types.has_pmix ? "pmix" : types.has_pmi2 ? "pmi2" : NULL;
    return types;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s%s", *name == '/' ? "" : "./", name) < PATH_MAX &&
               access(path, X_OK) == 0;
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        int length = (int)strcspn(rest, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", length, rest, name) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
        rest += length + (rest[length] == ':');
    }
    return false;
}

/* Returns the index in `clients`, or -1. */
static int client_of(const char *word)
{
    char path[PATH_MAX];
    char *libraries =
        find_program(word, path) ? child_output((const char *[]){"ldd", path, NULL}, NULL) : NULL;
    int found = -1;
    for (int i = 0; libraries && found < 0 && i < (int)ARRAY_LENGTH(clients); i++)
        if (strstr(libraries, clients[i].library))
            found = i;
    free(libraries);
    return found;
}

const char *mpi_type_choose(const struct mpi_types *types, const char *const command[])
{
    if (types->default_is_special)
        return NULL;
    int client = -1;
    for (const char *const *word = command; client < 0 && *word; word++)
        client = client_of(*word);
    if (client < 0)
        return types->usual;
    /* Intel MPI loads the client that this names. */
    const char *loaded = getenv("I_MPI_PMI_LIBRARY");
    if (clients[client].uses_pmix || (loaded && strstr(loaded, "libpmix")))
        return types->has_pmix && !types->default_is_pmix ? "pmix" : NULL;
    return types->has_pmi2 ? "pmi2" : NULL;
}

const char *mpi_type_other(const struct mpi_types *types, const char *type)
{
    if (type ? strcmp(type, "pmi2") == 0 : !types->default_is_pmix && !types->default_is_special)
        return types->has_pmix ? "pmix" : NULL;
    return types->has_pmi2 ? "pmi2" : NULL;
}
