#include "cli/lib/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct expansion {
    char name[256];
    long count;
    host_visitor *visit;
    void *context;
    struct errmsg *err;
};

/* Visits the names that begin with `length` bytes of `name`, and go on as `text` does up to its
 * comma. */
/* NOLINTNEXTLINE(misc-no-recursion): each level lengthens the name, which is bounded */
static int expand(struct expansion *expansion, size_t length, const char *text)
{
    size_t plain = strcspn(text, "[,"), room = sizeof expansion->name - length;
    if (plain + sizeof "18446744073709551615" >= room)
        return error_set(expansion->err, "a node's name is too long");
    snprintf(expansion->name + length, room, "%.*s", (int)plain, text);
    if (text[plain] != '[' && ++expansion->count > HOSTLIST_MAX_HOSTS)
        return error_set(expansion->err, "a list has over %d nodes", HOSTLIST_MAX_HOSTS);
    if (text[plain] != '[')
        return expansion->visit(expansion->name, expansion->context, expansion->err);

    const char *close = strchr(text, ']');
    length += plain;
    for (char *end = (char *)text + plain; end != close;) {
        const char *range = end + 1;
        long first = strtol(range, &end, 10), digits = end - range;
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (!close || !isdigit((unsigned char)*range) || digits > 18 || last < first ||
            (*end != ',' && end != close))
            return error_set(expansion->err, "'%.64s' is not a list of nodes", text);
        for (long number = first; number <= last; number++) {
            int used =
                snprintf(expansion->name + length, room - plain, "%0*ld", (int)digits, number);
            if (expand(expansion, length + (size_t)used, close + 1) < 0)
                return -1;
        }
    }
    return 0;
}

int hostlist_visit(const char *list, host_visitor *visit, void *context, struct errmsg *err)
{
    struct expansion expansion = {.visit = visit, .context = context, .err = err};
    while (*(list += strspn(list, ","))) {
        if (expand(&expansion, 0, list) < 0)
            return -1;
        for (int depth = 0; *list && (*list != ',' || depth > 0); list++)
            depth += (*list == '[') - (*list == ']');
    }
    return 0;
}
