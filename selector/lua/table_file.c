#include "selector/lua/table_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct site_table *table;
static struct stat loaded;

/* Lua also unloads the module whenever Slurm reads a changed script. */
__attribute__((destructor)) static void forget_table(void)
{
    site_table_destroy(table);
    table = NULL;
}

static int read_table(int fd, size_t size, struct errmsg *err)
{
    if (size > SITE_TABLE_MAX_BYTES)
        return error_set(err, "it is larger than %zu MiB", SITE_TABLE_MAX_BYTES >> 20);
    char *text = calloc(size + 1, 1);
    if (!text || read(fd, text, size) < 0)
        error_format(err, "%s", strerror(errno));
    else
        table = site_table_parse(text, err);
    free(text);
    return table ? 0 : -1;
}

const struct site_table *table_file_load(const char *path, struct errmsg *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), result = 0;
    if (fd < 0 || fstat(fd, &status) < 0) {
        result = error_set(err, "%s", strerror(errno));
    } else if (!table || status.st_ino != loaded.st_ino ||
               memcmp(&status.st_ctim, &loaded.st_ctim, sizeof status.st_ctim) != 0) {
        forget_table();
        loaded = status;
        result = read_table(fd, (size_t)status.st_size, err);
    }
    if (fd >= 0)
        close(fd);
    if (result == 0)
        return table;
    error_format(err, "cannot read %s: %s; run 'weft site-table'", path, err->text);
    return NULL;
}
