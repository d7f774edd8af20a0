#include "common/io/json/names.h"

#include <string.h>

#include <json-c/json.h>

void *names_get(struct names *names, const char *name, size_t item_bytes)
{
    if (!names->table && !(names->table = lh_kchar_table_new(JSON_OBJECT_DEF_HASH_ENTRIES, NULL)))
        return NULL;
    void *found;
    if (lh_table_lookup_ex(names->table, name, &found))
        return found;

    size_t name_bytes = strlen(name) + 1;
    struct named *item = calloc(1, item_bytes + name_bytes);
    if (!item || !vector_push(&names->all, item)) {
        free(item);
        return NULL;
    }
    item->name = memcpy((char *)item + item_bytes, name, name_bytes);
    item->index = names->all.count - 1;
    return lh_table_insert(names->table, item->name, item) == 0 ? item : NULL;
}

void names_sort(struct names *names, int (*compare)(const void *, const void *))
{
    if (names->all.count > 0)
        qsort(names->all.items, names->all.count, sizeof(void *), compare);
}

void names_clear(struct names *names)
{
    for (size_t i = 0; i < names->all.count; i++)
        free(names->all.items[i]);
    free(names->all.items);
    if (names->table)
        lh_table_free(names->table);
    *names = (struct names){0};
}
