#include "spank/core/config.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <slurm/spank.h>

static struct node_config config;
static char *valid_arguments[NODE_CONFIG_MAX_WORDS + 1];

void plugin_configure(int argc, char **argv)
{
    size_t count = 0;
    config = node_config_defaults();
    for (int i = 0; i < argc; i++) {
        struct errmsg err = {"there are too many settings"};
        if (count < NODE_CONFIG_MAX_WORDS && node_config_apply(&config, argv[i], &err) == 0)
            valid_arguments[count++] = argv[i];
        else
            slurm_error("weft: ignored invalid setting '%s' in plugstack.conf: %s", argv[i],
                        err.text);
    }
    valid_arguments[count] = NULL;
}

void plugin_configure_quietly(int argc, char **argv)
{
    config = node_config_defaults();
    for (int i = 0; i < argc; i++)
        node_config_apply(&config, argv[i], NULL);
}

const struct node_config *plugin_config(void)
{
    return &config;
}

char *const *plugin_arguments(void)
{
    return valid_arguments;
}

/* slurmstepd and the epilog get the node's name in a variable. slurmd does not; but %n is only
 * needed where several slurmds share a host, and then each was started with -N. */
static void find_node_name(char *name, size_t size)
{
    const char *from_slurm = spank_context() == S_CTX_SLURMD ? NULL : getenv("SLURMD_NODENAME");
    if (from_slurm) {
        snprintf(name, size, "%s", from_slurm);
        return;
    }
    gethostname(name, size - 1);
    name[strcspn(name, ".")] = '\0';

    FILE *command = fopen("/proc/self/cmdline", "re");
    if (!command)
        return;
    char *word = NULL;
    size_t capacity = 0;
    for (bool next = false; getdelim(&word, &capacity, '\0', command) > 0;) {
        bool attached = strncmp(word, "-N", 2) == 0 && word[2];
        if (next || attached)
            snprintf(name, size, "%s", next ? word : word + 2);
        next = strcmp(word, "-N") == 0;
    }
    free(word);
    fclose(command);
}

const char *plugin_node_name(void)
{
    static char name[256];
    if (!name[0])
        find_node_name(name, sizeof name);
    return name;
}

static int make_private_directory(char *path, struct errmsg *err)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    struct stat status;
    /* chmod, because the process may have a job's umask. */
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755);
    else if (errno != EEXIST)
        return error_set(err, "failed to create %s: %s", path, strerror(errno));
    if (lstat(path, &status) < 0)
        return error_set(err, "failed to open %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 022)
        return error_set(
            err, "invalid state_dir %s: requires a directory that only SlurmdUser can write to",
            path);
    return 0;
}

const char *plugin_state_dir(struct errmsg *err)
{
    static char path[PATH_MAX];
    static bool ready;
    if (ready)
        return path;

    const char *placeholder = strstr(config.state_dir, "%n");
    if (placeholder) {
        snprintf(path, sizeof path, "%.*s%s%s", (int)(placeholder - config.state_dir),
                 config.state_dir, plugin_node_name(), placeholder + 2);
    } else {
        snprintf(path, sizeof path, "%s", config.state_dir);
    }
    ready = make_private_directory(path, err) == 0;
    return ready ? path : NULL;
}

const char *plugin_library_dir(void)
{
    static char path[PATH_MAX];
    Dl_info self;
    /* Sites often link the plugin into Slurm's own directory, so follow links first. */
    if (!path[0] && dladdr(path, &self) && realpath(self.dli_fname, path))
        dirname(dirname(path));
    return path;
}
