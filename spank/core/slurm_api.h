/* Slurm's public API, and its differences between releases. */
#ifndef WEFT_SPANK_CORE_SLURM_API_H
#define WEFT_SPANK_CORE_SLURM_API_H

/* From 26.05, functions such as slurm_load_job() take a plain job id only with this. */
#define SLURM_BACKWARD_COMPAT

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

/* The job id in a job_desc_msg_t or a slurm_job_info_t, as an lvalue. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define JOB_ID_OF(job) ((job)->step_id.job_id)
#else
#define JOB_ID_OF(job) ((job)->job_id)
#endif

#endif
