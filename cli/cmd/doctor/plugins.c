/* Checks that Weft's files are where Slurm looks, built for this Slurm, and safe to run as root. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/doctor/doctor.h"
#include "common/util/stamp.h"

#define REBUILD "./configure --with-slurm=PREFIX --with-slurm-source=DIR && make install"
#define WHOLE_SLURM "every Slurm command and daemon that loads it"
#define SPANK_OPTIONS "--stripe, --spread, --slack and every other option"

struct stamp {
    char weft[32];
    char slurm[32];
};

/* 22.05.8 and 22.05.11 are one release. */
static bool same_release(const char *a, const char *b)
{
    const char *last_dot = strrchr(a, '.');
    return last_dot && strncmp(a, b, (size_t)(last_dot - a) + 1) == 0;
}

/* Sets *directory to that of the first file beside `program` that matches, if one does. */
static void find_directory(const char *program, const char *pattern, struct conf_text *directory)
{
    glob_t found = {0};
    struct conf_text real;
    if (glob(conf_path_beside(program, pattern).text, GLOB_BRACE, NULL, &found) == 0 &&
        realpath(conf_path_beside(found.gl_pathv[0], ".").text, real.text))
        *directory = real;
    globfree(&found);
}

/* Slurm's default PluginDir is compiled in, beside its commands. */
static void guess_plugin_dir(struct doctor *doctor)
{
    const char *search = getenv("PATH");
    for (const char *next = search ? search : ""; *next && !doctor->plugin_dirs.text[0];) {
        int length = (int)strcspn(next, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/sinfo", length, next);
        next += length + (next[length] == ':');
        struct conf_text command;
        if (realpath(path, command.text))
            find_directory(command.text, "../lib{,64,/*-linux-*}/slurm{,-wlm}/select_cons_tres.so",
                           &doctor->plugin_dirs);
    }
}

struct conf_text doctor_find_plugin(const struct doctor *doctor, const char *name)
{
    struct conf_text path;
    for (const char *next = doctor->plugin_dirs.text; *next; next += *next == ':') {
        int length = (int)strcspn(next, ":");
        if (snprintf(path.text, PATH_MAX, "%.*s/%s", length, next, name) < PATH_MAX &&
            access(path.text, F_OK) == 0)
            return path;
        next += length;
    }
    return (struct conf_text){""};
}

/* Where the plugins that came with this command are. */
static struct conf_text own_plugin_dir(void)
{
    struct conf_text path = {"PREFIX/lib/slurm"};
    struct conf_text self;
    if (realpath("/proc/self/exe", self.text))
        find_directory(self.text, "../lib{,64,/*-linux-*}/slurm/weft.so", &path);
    return path;
}

static int read_stamp(const char *path, struct stamp *stamp, struct errmsg *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_set(err, "cannot read %s: %s", path, strerror(errno));
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);

    char text[96] = "";
    if (bytes != MAP_FAILED) {
        const char *found = memmem(bytes, size, STAMP_PREFIX, strlen(STAMP_PREFIX));
        if (found && (size_t)(found - bytes) + sizeof text <= size)
            memcpy(text, found, sizeof text - 1);
        munmap(bytes, size);
    }
    if (sscanf(text, STAMP_PREFIX "%31s slurm %31s", stamp->weft, stamp->slurm) != 2)
        return error_set(err, "%s is damaged, or is not a part of Weft", path);
    return 0;
}

/* Whoever can replace the file, or a directory above it, can run code as the daemons' user. */
static bool check_owners(struct doctor *doctor, const char *file)
{
    char path[PATH_MAX];
    struct stat status;
    struct stat conf_status;
    struct stat root_status; /* in a user namespace, root's files have another number */
    if (!realpath(file, path) || stat(doctor->conf_path, &conf_status) < 0 ||
        stat("/", &root_status) < 0)
        return true;
    for (char *end = path + strlen(path); end && end > path; end = strrchr(path, '/')) {
        *end = '\0';
        if (stat(path, &status) < 0)
            break;
        /* The owner of slurm.conf can do that already. */
        bool foreign = status.st_uid != root_status.st_uid && status.st_uid != conf_status.st_uid;
        bool writable_by_others =
            !(status.st_mode & S_ISVTX) &&
            (status.st_mode & S_IWOTH ||
             (status.st_mode & S_IWGRP && status.st_gid != root_status.st_gid));
        if (foreign || writable_by_others) {
            finding_fix(doctor_find(doctor, GRADE_WARNING,
                                    "the security of every host that loads it",
                                    "%s is writable by users other than root", path),
                        "chown root: %s && chmod go-w %s", path, path);
            return false;
        }
    }
    return true;
}

enum slurm_match {
    MATCH_NONE,
    MATCH_RELEASE, /* SPANK plugins */
    MATCH_EXACT    /* all others */
};

static void check_file(struct doctor *doctor, const char *path, enum slurm_match match,
                       const char *affects)
{
    struct errmsg err;
    struct stamp stamp;
    const char *slurm = doctor->slurm_version;
    if (read_stamp(path, &stamp, &err) < 0)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, affects, "%s", err.text), REBUILD);
    else if (slurm[0] && ((match == MATCH_EXACT && strcmp(stamp.slurm, slurm) != 0) ||
                          (match == MATCH_RELEASE && !same_release(stamp.slurm, slurm))))
        finding_fix(doctor_find(doctor, GRADE_FAILURE, affects,
                                "%s was built for Slurm %s, and this is Slurm %s", path,
                                stamp.slurm, slurm),
                    REBUILD);
    else if (strcmp(stamp.weft, PACKAGE_VERSION) != 0)
        finding_fix(doctor_find(doctor, GRADE_WARNING, affects,
                                "%s is from Weft %s, and this command from %s", path, stamp.weft,
                                PACKAGE_VERSION),
                    REBUILD);
    else if (check_owners(doctor, path))
        doctor_pass(doctor, "%s", path);
}

static void check_named_plugin(struct doctor *doctor, const char *key, const char *name,
                               const char *file, const char *affects)
{
    if (!conf_list_has(conf_value(&doctor->slurm, key).text, name))
        return;
    struct conf_text path = doctor_find_plugin(doctor, file);
    if (path.text[0])
        check_file(doctor, path.text, MATCH_EXACT, affects);
    else
        finding_fix(doctor_find(doctor, GRADE_FAILURE, affects, "%s names %s, but %s is not in %s",
                                key, name, file, doctor->plugin_dirs.text),
                    "slurm.conf: PluginDir=%s:%s", doctor->plugin_dirs.text, own_plugin_dir().text);
}

static void read_plugstack(struct doctor *doctor)
{
    const struct plugstack *stack = &doctor->plugstack;
    struct errmsg err;
    if (plugstack_read(&doctor->plugstack, &doctor->slurm, doctor->conf_path, &err) < 0)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, SPANK_OPTIONS, "%s", err.text),
                    "chmod a+r %s", stack->path.text);
    if (stack->line_count > 1)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, SPANK_OPTIONS,
                                "%s and what it includes load weft.so %d times", stack->path.text,
                                stack->line_count),
                    "plugstack.conf: keep only '%s'", stack->line.text);
    doctor->dvfs_enabled = stack->config.dvfs && !stack->config.off;
    doctor->shutter_enabled = stack->config.shutter_budget_pct > 0 && !stack->config.off;
    if (stack->config.off)
        finding_fix(doctor_find(doctor, GRADE_NOTE, SPANK_OPTIONS,
                                "Weft is off on this node: its options are accepted and ignored"),
                    "plugstack.conf: remove 'off' from Weft's line, then restart slurmd");
}

static void check_spank_plugin(struct doctor *doctor)
{
    read_plugstack(doctor);
    struct conf_text path = doctor->plugstack.plugin;
    if (path.text[0] && path.text[0] != '/' && doctor_find_plugin(doctor, path.text).text[0])
        path = doctor_find_plugin(doctor, path.text);

    struct conf_text real;
    if (!path.text[0] || !realpath(path.text, real.text)) {
        finding_fix(doctor_find(doctor, GRADE_FAILURE, SPANK_OPTIONS, "%s %s",
                                doctor->plugstack.path.text,
                                path.text[0] ? "names a weft.so that does not exist"
                                             : "does not load weft.so"),
                    "plugstack.conf: optional %s/weft.so", own_plugin_dir().text);
        return;
    }
    check_file(doctor, path.text, MATCH_RELEASE, SPANK_OPTIONS);
    struct conf_text library = conf_path_beside(real.text, "../libweft.so");
    check_file(doctor, realpath(library.text, real.text) ? real.text : library.text, MATCH_NONE,
               "--slack");
}

void check_plugins(struct doctor *doctor)
{
    doctor->subject = "plugins";
    doctor->plugin_dirs = conf_value(&doctor->slurm, "PluginDir");
    if (!doctor->plugin_dirs.text[0])
        guess_plugin_dir(doctor);

    check_spank_plugin(doctor);
    check_named_plugin(doctor, "SelectType", "cons_tres_weft", "select_cons_tres_weft.so",
                       WHOLE_SLURM);
    check_named_plugin(doctor, "CliFilterPlugins", "weft", "cli_filter_weft.so",
                       "srun, sbatch and salloc");
    /* Only the controller loads the rest, and only the controller has its saved state. */
    if (!doctor_find_plugin(doctor, "job_submit_weft.so").text[0] &&
        access(conf_value(&doctor->slurm, "StateSaveLocation").text, F_OK) < 0)
        return;
    check_named_plugin(doctor, "JobSubmitPlugins", "weft", "job_submit_weft.so", "slurmctld");
    check_named_plugin(doctor, "SelectType", "cons_tres_weft", "controller_weft.so", "slurmctld");
}
