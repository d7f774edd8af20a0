#include "cli/lib/site/conf.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/lib/scontrol.h"
#include "common/io/lines.h"
#include "common/util/array.h"

#define MAX_DEPTH 16
#define INCLUDE "include "

typedef VECTOR(char) text_buffer;

static int read_file(struct conf *conf, const char *path, int depth, struct errmsg *err);

/* Adds one line of the file to `line`. Returns 1 if the next one continues it, 0 if not, or -1. */
static int append(text_buffer *line, const char *text)
{
    for (; *text && *text != '#'; text++) {
        char next = (char)(isspace((unsigned char)*text) ? ' ' : *text);
        int last = line->count ? (unsigned char)line->items[line->count - 1] : ' ';
        if (next == '\\' && text[1] == '#')
            next = *++text;
        if (next == ' ' && (last == ' ' || last == '='))
            continue;
        if (next == '=' && last == ' ' && line->count)
            line->count--;
        if (line->count >= LINES_MAX_BYTES || !vector_push(line, next))
            return -1;
    }
    while (line->count && line->items[line->count - 1] == ' ')
        line->count--;
    if (!line->count || line->items[line->count - 1] != '\\')
        return 0;
    line->count--;
    return 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static int include(struct conf *conf, const char *file, const char *name, int depth,
                   struct errmsg *err)
{
    /* Slurm replaces %c with the cluster's name. */
    char pattern[PATH_MAX];
    const char *mark = strstr(name, "%c");
    if (snprintf(pattern, sizeof pattern, "%.*s%s%s",
                 (int)(mark ? (size_t)(mark - name) : strlen(name)), name,
                 mark ? conf_value(conf, "ClusterName").text : "",
                 mark ? mark + 2 : "") >= (int)sizeof pattern)
        return error_set(err, "%s includes a path that is too long", file);

    glob_t found = {0};
    int status = 0;
    glob(conf_path_beside(file, pattern).text, GLOB_NOMAGIC, NULL, &found);
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        status = read_file(conf, found.gl_pathv[i], depth + 1, err);
    globfree(&found);
    return status;
}

static bool sets_defaults(const char *line)
{
    const char *value = line + strcspn(line, "=");
    return strcspn(value, " ") == strlen("=DEFAULT") &&
           strncasecmp(value, "=DEFAULT", strlen("=DEFAULT")) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_line(struct conf *conf, const char *file, const text_buffer *buffer, int depth,
                    struct errmsg *err)
{
    if (!buffer->count)
        return 0;
    char *line = strndup(buffer->items, buffer->count);
    int status = -1;
    if (line && strncasecmp(line, INCLUDE, strlen(INCLUDE)) == 0)
        status = include(conf, file, line + strlen(INCLUDE), depth, err);
    else if (line && (!sets_defaults(line) || vector_push(&conf->defaults, conf->lines.count)) &&
             vector_push(&conf->lines, line))
        return 0;
    else
        error_format(err, "cannot read %s: out of memory", file);
    free(line);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int read_file(struct conf *conf, const char *path, int depth, struct errmsg *err)
{
    if (depth > MAX_DEPTH || ++conf->files > CONF_MAX_FILES)
        return error_set(err, "cannot read %s: the Include lines form a loop", path);
    struct lines *lines = lines_open(path, err);
    if (!lines)
        return error_wrap(err, "cannot read %s", path);

    text_buffer line = {0};
    int status = 0;
    for (int more = 1; more > 0 && status == 0;) {
        const char *text = "";
        more = lines_next(lines, &text, err);
        int continued = more > 0 ? append(&line, text) : 0;
        if (more < 0) {
            status = error_wrap(err, "cannot read %s, line %ld", path, lines_number(lines));
        } else if ((conf->lines_read += more) > CONF_MAX_LINES) {
            status = error_set(err, "%s has more than %d lines", path, CONF_MAX_LINES);
        } else if (continued < 0) {
            status = error_set(err, "%s, line %ld is too long", path, lines_number(lines));
        } else if (!continued) {
            status = add_line(conf, path, &line, depth, err);
            line.count = 0;
        }
    }
    free(line.items);
    lines_close(lines);
    return status;
}

struct conf_text conf_find(bool asks_slurm)
{
    /* The last is where slurmd keeps the controller's copy, on a configless cluster. */
    static const char *const usual[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                        "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"};
    struct conf_text path;
    const char *named = getenv("SLURM_CONF"), *found = named && *named ? named : NULL;
    for (size_t i = 0; !found && i < ARRAY_LENGTH(usual); i++)
        if (access(usual[i], F_OK) == 0)
            found = usual[i];
    if (found || !asks_slurm ||
        scontrol_config("SLURM_CONF", path.text, sizeof path.text, NULL) < 0)
        snprintf(path.text, sizeof path.text, "%s", found ? found : usual[0]);
    return path;
}

int conf_read(struct conf *conf, const char *path, struct errmsg *err)
{
    return read_file(conf, path, 0, err);
}

void conf_clear(struct conf *conf)
{
    for (size_t i = 0; i < conf->lines.count; i++)
        free(conf->lines.items[i]);
    free(conf->lines.items);
    free(conf->defaults.items);
    *conf = (struct conf){0};
}

/* Where the key's value starts, or NULL. */
static const char *find_value(const char *line, const char *key)
{
    size_t length = strlen(key);
    bool quoted = false;
    for (const char *next = line; *next; next++) {
        quoted ^= *next == '"';
        if (!quoted && (next == line || next[-1] == ' ') && strncasecmp(next, key, length) == 0 &&
            next[length] == '=')
            return next + length + 1;
    }
    return NULL;
}

struct conf_text conf_line_value(const char *line, const char *key)
{
    struct conf_text result = {""};
    const char *value = find_value(line, key);
    if (value) {
        bool quoted = *value == '"';
        snprintf(result.text, sizeof result.text, "%.*s",
                 (int)strcspn(value + quoted, quoted ? "\"" : " "), value + quoted);
    }
    return result;
}

struct conf_text conf_value(const struct conf *conf, const char *key)
{
    for (size_t i = conf->lines.count; i-- > 0;) {
        const char *line = conf->lines.items[i];
        if (find_value(line, key) && !find_value(line, "NodeName") &&
            !find_value(line, "PartitionName"))
            return conf_line_value(line, key);
    }
    return (struct conf_text){""};
}

bool conf_defines(const struct conf *conf, size_t index, const char *kind, struct conf_text *name)
{
    *name = conf_line_value(conf->lines.items[index], kind);
    return name->text[0] && strcasecmp(name->text, "DEFAULT") != 0;
}

struct conf_text conf_inherited(const struct conf *conf, size_t index, const char *kind,
                                const char *key)
{
    struct conf_text value = conf_line_value(conf->lines.items[index], key);
    for (size_t i = conf->defaults.count; !value.text[0] && i-- > 0;) {
        const char *line = conf->lines.items[conf->defaults.items[i]];
        if (conf->defaults.items[i] < index && find_value(line, kind))
            value = conf_line_value(line, key);
    }
    return value;
}

bool conf_list_has(const char *list, const char *item)
{
    for (const char *next = list; *next; next += *next != '\0') {
        size_t length = strcspn(next, ",/");
        if (next[length] != '/' && length == strlen(item) && strncasecmp(next, item, length) == 0)
            return true;
        next += length;
    }
    return false;
}

struct conf_text conf_path_beside(const char *file, const char *path)
{
    struct conf_text result;
    const char *slash = path[0] == '/' ? NULL : strrchr(file, '/');
    int length = slash ? (int)(slash - file) + 1 : 0;
    if (snprintf(result.text, sizeof result.text, "%.*s%s", length, file, path) >= PATH_MAX)
        result.text[0] = '\0';
    return result;
}
