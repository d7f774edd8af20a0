/* weft.h as the library sees it: what it declares is exported. */
#ifndef WEFT_PMPI_API_PUBLIC_H
#define WEFT_PMPI_API_PUBLIC_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#include "pmpi/api/weft.h"
#pragma GCC visibility pop

#endif
