#include "spank/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/parse.h"
#include "spank/features.h"

static const char *state_pattern = "/run/weft";
static bool binding_allowed = true;

static enum setting_result take(const char *key, const char *value, struct errmsg *err)
{
    if (strcmp(key, "bind") == 0)
        return parse_bool(value, &binding_allowed, err) < 0 ? SETTING_BAD : SETTING_TAKEN;
    if (strcmp(key, "state_dir") == 0) {
        if (value[0] != '/')
            return error_set(err, "'%s' is not an absolute path", value);
        state_pattern = value;
        return SETTING_TAKEN;
    }
    enum setting_result result = SETTING_NOT_MINE;
    for (const struct feature *const *feature = features; *feature; feature++) {
        enum setting_result own =
            (*feature)->configure ? (*feature)->configure(key, value, err) : SETTING_NOT_MINE;
        if (own == SETTING_BAD)
            return own;
        if (own == SETTING_TAKEN)
            result = own;
    }
    return result;
}

void settings_read(int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        char key[64];
        size_t length = strcspn(argv[i], "=");
        snprintf(key, sizeof key, "%.*s", (int)length, argv[i]);
        struct errmsg err = {"there is no such setting; see weft(5)"};
        if (take(key, argv[i][length] ? argv[i] + length + 1 : "yes", &err) != SETTING_TAKEN)
            slurm_error("weft: ignoring '%s' in plugstack.conf: %s", argv[i], err.text);
    }
}

bool settings_allow_binding(void)
{
    return binding_allowed;
}

/* slurmstepd and the epilog are told the node's name. slurmd is not, but where several share a
 * host, which is what %n is for, each was started with -N. */
static void find_node_name(char *name, size_t size)
{
    const char *told = spank_context() == S_CTX_SLURMD ? NULL : getenv("SLURMD_NODENAME");
    if (told) {
        snprintf(name, size, "%s", told);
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

static int make_private_directory(char *path, struct errmsg *err)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    struct stat status;
    /* The process's umask may be a job's. */
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755);
    else if (errno != EEXIST)
        return error_set(err, "cannot make %s: %s", path, strerror(errno));
    if (lstat(path, &status) < 0)
        return error_set(err, "cannot use %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 022)
        return error_set(err,
                         "will not use %s: it is not a directory that only SlurmdUser can "
                         "write to",
                         path);
    return 0;
}

const char *plugin_state_dir(struct errmsg *err)
{
    static char path[PATH_MAX];
    static bool ready;
    if (ready)
        return path;

    const char *mark = strstr(state_pattern, "%n");
    if (mark) {
        char node[256] = "";
        find_node_name(node, sizeof node);
        snprintf(path, sizeof path, "%.*s%s%s", (int)(mark - state_pattern), state_pattern, node,
                 mark + 2);
    } else {
        snprintf(path, sizeof path, "%s", state_pattern);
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
