#include "config.h"

#include "cli/cmd/report/source.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#ifdef HAVE_DW
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#endif

/* Only C++ programs need it, and where they run there is a C++ library. */
static char *demangle(const char *symbol)
{
    static void *library;
    if (strncmp(symbol, "_Z", 2) != 0 ||
        (!library && !(library = dlopen("libstdc++.so.6", RTLD_LAZY))))
        return NULL;
    char *(*function)(const char *, char *, size_t *, int *) = dlsym(library, "__cxa_demangle");
    return function ? function(symbol, NULL, NULL, NULL) : NULL;
}

static void drop_parameters(char *signature)
{
    int depth = 0;
    for (char *at = strrchr(signature, ')'); at && at > signature; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

static void name_function(struct source *source, const char *symbol)
{
    if (!symbol)
        return;
    char *signature = demangle(symbol);
    if (signature)
        drop_parameters(signature);
    snprintf(source->function, sizeof source->function, "%s", signature ? signature : symbol);
    free(signature);
}

#ifdef HAVE_DW
/* The line is that of the innermost inlined function, so the name must be too. */
static void name_inlined_function(struct source *source, Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias), *scopes = NULL;
    int count = unit ? dwarf_getscopes(unit, address - bias, &scopes) : 0;
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        Dwarf_Attribute attribute;
        const char *symbol =
            dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        name_function(source, symbol ? symbol : dwarf_diename(&scopes[i]));
        break;
    }
    free(scopes);
}

static void read_debug_information(struct source *source, const char *path, uint64_t address)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    /* A login node may not reach a debuginfod server, and libdw would wait for it. */
    unsetenv("DEBUGINFOD_URLS");
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    if (module && dwfl_report_end(session, NULL, NULL) == 0) {
        GElf_Off offset;
        GElf_Sym symbol;
        const char *name =
            dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
        /* In a stripped file, the nearest label is not the function. */
        if (name && offset < symbol.st_size)
            name_function(source, name);
        name_inlined_function(source, module, address);
        Dwfl_Line *line = dwfl_module_getsrc(module, address);
        const char *file = line ? dwfl_lineinfo(line, NULL, &source->line, NULL, NULL, NULL) : NULL;
        if (file)
            snprintf(source->file, sizeof source->file, "%s", file);
    }
    dwfl_end(session);
}
#else
static void read_debug_information(struct source *source, const char *path, uint64_t address)
{
    (void)source;
    (void)path;
    (void)address;
}
#endif

struct source source_find(const char *module, double offset, const char *symbol, double started)
{
    struct source source = {0};
    name_function(&source, symbol);
    struct stat status;
    if (!module || !(offset >= 1) || stat(module, &status) < 0 || !S_ISREG(status.st_mode))
        return source;
    source.module_changed = (double)status.st_mtime > started;
    /* The offset is that of the return address, which may belong to the next line. */
    if (!source.module_changed)
        read_debug_information(&source, module, (uint64_t)offset - 1);
    return source;
}
