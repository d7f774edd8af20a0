#include "pmpi/intercept/weak.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmpi/core/calls.h"
#include "pmpi/core/symbols.h"

struct reference {
    const char *name;
    word *slot;
    bool read_only;
    struct reference *next;
};

struct object {
    word base;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Rela) * relocations;
    size_t relocation_count;
    size_t relative_count; /* these come first, and name no symbol */
    word read_only_start, read_only_end;
};

static word page_of(word address)
{
    return address & ~((word)getpagesize() - 1);
}

static void read_dynamic_section(struct object *object, const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the base, unless the section is read-only. */
        word address = entry->d_un.d_ptr + (entry->d_un.d_ptr < object->base ? object->base : 0);
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = (const ElfW(Sym) *)address;
        else if (entry->d_tag == DT_STRTAB)
            object->names = (const char *)address;
        else if (entry->d_tag == DT_RELA)
            object->relocations = (const ElfW(Rela) *)address;
        else if (entry->d_tag == DT_RELASZ)
            object->relocation_count = entry->d_un.d_val / sizeof(ElfW(Rela));
        else if (entry->d_tag == DT_RELACOUNT)
            object->relative_count = entry->d_un.d_val;
    }
}

static struct object object_read(const struct dl_phdr_info *info)
{
    struct object object = {.base = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        word start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) {
            read_dynamic_section(&object, (const ElfW(Dyn) *)start);
        } else if (segment->p_type == PT_GNU_RELRO) {
            object.read_only_start = page_of(start);
            object.read_only_end = page_of(start + segment->p_memsz);
        }
    }
    return object;
}

static bool is_in_writable_segment(const struct dl_phdr_info *info, word offset)
{
    for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
         each++)
        if (each->p_type == PT_LOAD && offset - each->p_vaddr < each->p_memsz)
            return each->p_flags & PF_W;
    return false;
}

static bool is_weak_mpi_reference(const struct object *object, const ElfW(Sym) * symbol)
{
    if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
        return false;
    const char *name = object->names + symbol->st_name;
    return strncmp(name + (*name == 'P'), "MPI_", strlen("MPI_")) == 0;
}

static int collect(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct reference **list = context;
    struct object object = object_read(info);
    if (!object.symbols || !object.names || !object.relocations)
        return 0;
    for (size_t i = object.relative_count; i < object.relocation_count; i++) {
        const ElfW(Rela) *relocation = &object.relocations[i];
        const ElfW(Sym) *symbol = &object.symbols[ELF64_R_SYM(relocation->r_info)];
        struct reference *reference;
        if (!is_weak_mpi_reference(&object, symbol) ||
            !is_in_writable_segment(info, relocation->r_offset) ||
            !(reference = malloc(sizeof *reference)))
            continue;
        word slot = object.base + relocation->r_offset;
        *reference = (struct reference){
            .name = object.names + symbol->st_name,
            .slot = (word *)slot,
            .read_only = slot >= object.read_only_start && slot < object.read_only_end,
            .next = *list,
        };
        *list = reference;
    }
    return 0;
}

static void clear(const struct reference *reference)
{
    void *page = (void *)page_of((word)reference->slot);
    if (reference->read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) < 0)
        return;
    *reference->slot = 0;
    if (reference->read_only)
        mprotect(page, 1, PROT_READ);
}

/* In two passes, since the loader forbids looking up a symbol while it lists its objects. */
__attribute__((constructor)) void weak_references_clear(void)
{
    int saved_errno = errno;
    struct reference *list = NULL;
    dl_iterate_phdr(collect, &list);
    while (list) {
        struct reference *reference = list;
        if (symbol_is_ours((void *)*reference->slot) && !symbol_next(reference->name))
            clear(reference);
        list = reference->next;
        free(reference);
    }
    errno = saved_errno;
}
