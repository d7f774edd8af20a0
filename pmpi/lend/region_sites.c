#include "pmpi/lend/region_sites.h"

#include <link.h>
#include <stddef.h>

#include "common/util/hash.h"

#define SITES 4096
#define PROBES 16

static struct region_site sites[SITES];

static int inspect_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct region_site *site = context;
    bool has_body = false, has_thread_data = false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        has_thread_data |= segment->p_type == PT_TLS && segment->p_memsz > 0;
        has_body |= segment->p_type == PT_LOAD &&
                    (uintptr_t)site->body - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    site->has_thread_data = has_body && has_thread_data;
    return has_body;
}

struct region_site *region_site_find(const void *body)
{
    uint64_t home = hash_mix((uintptr_t)body);
    for (unsigned i = 0; i < PROBES; i++) {
        struct region_site *site = &sites[(home + i) % SITES];
        if (!site->body) {
            site->body = body;
            dl_iterate_phdr(inspect_object, site);
        }
        if (site->body == body)
            return site;
    }
    return NULL;
}
