/* The releases of Slurm whose private interfaces Weft knows. configure compiles this file too.
 *
 * A change in Slurm can break the plugins without breaking their build. Before you raise the limit,
 * see "A new release of Slurm" in CONTRIBUTING.md.
 */
#ifndef WEFT_SELECTOR_COMPAT_RELEASES_H
#define WEFT_SELECTOR_COMPAT_RELEASES_H

#include <slurm/slurm_version.h>

#define SLURM_IS_AT_LEAST(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

#if !SLURM_IS_AT_LEAST(22, 5) || SLURM_IS_AT_LEAST(26, 6)
#error "the select, job_submit and cli_filter plugins require a Slurm from 22.05 to 26.05"
#endif

#endif
