/* Slurm's configuration files, read as Slurm reads them: comments, continued lines and Include.
 *
 * The doctor reads the files rather than only asking the controller, because it is most needed when
 * the controller will not start.
 */
#ifndef WEFT_CLI_LIB_SITE_CONF_H
#define WEFT_CLI_LIB_SITE_CONF_H

#include <limits.h>

#include "common/util/error.h"
#include "common/util/vector.h"

#define CONF_MAX_LINES 1000000
#define CONF_MAX_FILES 10000

/* All zero is an empty file. In each line the words are separated by one blank, and no blank is
 * next to a '='. */
struct conf {
    VECTOR(char *) lines;
    VECTOR(size_t) defaults; /* the lines whose first value is DEFAULT */
    int files, lines_read;   /* with blank lines and comments */
};

struct conf_text {
    char text[PATH_MAX];
};

/* $SLURM_CONF, or the first of the usual places that has the file. If none has, and `asks_slurm`,
 * it is where the controller has it. */
struct conf_text conf_find(bool asks_slurm);

/* The error names the file. Call conf_clear() even after one. */
int conf_read(struct conf *conf, const char *path, struct errmsg *err);
void conf_clear(struct conf *conf);

/* The value of `key=` in one line, in any case and without quotes; empty if it is not there. */
struct conf_text conf_line_value(const char *line, const char *key);

/* The last value of a key, ignoring the lines that define nodes and partitions. */
struct conf_text conf_value(const struct conf *conf, const char *key);

/* Whether line `index` defines something of a `kind`, such as "NodeName"; if so, sets *name. */
bool conf_defines(const struct conf *conf, size_t index, const char *kind, struct conf_text *name);

/* That line's own value, or else that of the last line above it that sets defaults for its kind. */
struct conf_text conf_inherited(const struct conf *conf, size_t index, const char *kind,
                                const char *key);

/* Whether a comma-separated value has `item`, with or without a plugin's "type/" in front. */
bool conf_list_has(const char *list, const char *item);

/* Resolves a path that appears in `file` as Slurm does: relative to that file's directory. */
struct conf_text conf_path_beside(const char *file, const char *path);

#endif
