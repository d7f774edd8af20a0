#include "selector/ctld/yield_file.h"

#include <float.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/io/file.h"
#include "common/util/parse.h"
#include "selector/compat/compat.h"

#define FILE_HEADER "weft-yield 1\n"
#define FILE_MAX_BYTES 4096
#define AT(member) offsetof(struct yield, member)

/* After the header, each line is "KEY VALUE". Unknown keys are skipped. */
static const struct number {
    const char *key;
    size_t offset;
    double min;
} numbers[] = {
    {"runs", AT(runs), 0},
    {"log_sum", AT(log_sum), -DBL_MAX},
    {"log_squares", AT(log_squares), 0},
    {"balance_node_s", AT(balance_node_s), -DBL_MAX},
    {"credit_node_s", AT(credit_node_s), 0},
    {"debt_node_s", AT(debt_node_s), 0},
    {"debt_s", AT(debt_s), 0},
    {0},
};

static char *file_path(void)
{
    return xstrdup_printf("%s/weft-yield", slurm_conf.state_save_location);
}

static int parse_line(const char *key, const char *value, struct yield *yield, struct errmsg *err)
{
    if (strcmp(key, "enabled") == 0)
        return parse_bool(value, &yield->enabled, err);
    for (const struct number *number = numbers; number->key; number++)
        if (strcmp(key, number->key) == 0)
            return parse_double(value, number->min, DBL_MAX,
                                (double *)((char *)yield + number->offset), err);
    return 0;
}

static int parse_file(char *text, struct yield *yield, struct errmsg *err)
{
    if (strncmp(text, FILE_HEADER, strlen(FILE_HEADER)) != 0)
        return error_set(err, "it is damaged, or from a later release of Weft");
    for (char *rest = text + strlen(FILE_HEADER), *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, " ");
        if (parse_line(key, value ? value : "", yield, err) < 0)
            return error_wrap(err, "%s", key);
    }
    return 0;
}

void yield_file_load(struct yield *yield)
{
    char *path = file_path();
    struct errmsg err;
    size_t length;
    struct yield parsed = {0};
    *yield = parsed;
    char *text = file_read(path, FILE_MAX_BYTES, &length, &err);
    if (text && parse_file(text, &parsed, &err) == 0)
        *yield = parsed;
    else if (access(path, F_OK) == 0)
        error("weft: failed to read %s: %s; automatic striping starts again with trials", path,
              err.text);
    free(text);
    xfree(path);
}

void yield_file_save(const struct yield *yield)
{
    char *path = file_path();
    char *text = xstrdup_printf(FILE_HEADER "enabled %s\n", yield->enabled ? "yes" : "no");
    for (const struct number *number = numbers; number->key; number++)
        xstrfmtcat(text, "%s %.17g\n", number->key,
                   *(const double *)((const char *)yield + number->offset));
    struct errmsg err;
    if (file_replace(path, text, strlen(text), &err) < 0)
        error("weft: %s", err.text);
    xfree(text);
    xfree(path);
}
