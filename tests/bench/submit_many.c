/* Usage: submit_many COUNT NODES TASKS_PER_NODE [VARIABLE=VALUE]
 *
 * Submits held batch jobs of fifty names and many time limits, far faster than sbatch can. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    slurm_init(NULL);
    char *environment[] = {argc > 4 ? argv[4] : "PLAIN=yes"};
    for (long i = 0, count = strtol(argv[1], NULL, 10); i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "app%ld", i % 50);
        job_desc_msg_t job;
        slurm_init_job_desc_msg(&job);
        job.name = name;
        job.script = "#!/bin/sh\n";
        job.work_dir = "/";
        job.partition = "big";
        job.user_id = getuid();
        job.group_id = getgid();
        job.priority = 0;
        job.environment = environment;
        job.env_size = 1;
        job.time_limit = (uint32_t)(60 + i * 37 % 600);
        job.min_nodes = job.max_nodes = (uint32_t)strtol(argv[2], NULL, 10);
        job.ntasks_per_node = (uint16_t)strtol(argv[3], NULL, 10);
        job.num_tasks = job.min_cpus = job.min_nodes * job.ntasks_per_node;
        submit_response_msg_t *response;
        if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
            slurm_perror("submit_many");
            return 1;
        }
        slurm_free_submit_response_response_msg(response);
    }
    return 0;
}
