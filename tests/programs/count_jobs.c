/* Prints the number of jobs, through Slurm's public library. */
#include <stdio.h>

#include <slurm/slurm.h>

int main(void)
{
    job_info_msg_t *jobs;
    slurm_init(NULL);
    if (slurm_load_jobs(0, &jobs, SHOW_ALL) != 0)
        return 1;
    printf("%u\n", jobs->record_count);
    slurm_free_job_info_msg(jobs);
    return 0;
}
