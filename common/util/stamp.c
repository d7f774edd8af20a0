#include "config.h"

#include "common/util/stamp.h"

#include <elf.h>

#ifdef WEFT_SLURM_VERSION
#define STAMP STAMP_PREFIX PACKAGE_VERSION " slurm " WEFT_SLURM_VERSION
#else
#define STAMP STAMP_PREFIX PACKAGE_VERSION " slurm none"
#endif

/* A note, because neither the linker nor strip drops one. */
__attribute__((used, section(".note.weft"), aligned(4))) static const struct {
    Elf32_Nhdr header;
    char owner[8];
    char text[sizeof STAMP];
} stamp = {{sizeof "Weft", sizeof STAMP, NT_VERSION}, "Weft", STAMP};

const char *stamp_release(void)
{
    return PACKAGE_VERSION;
}
