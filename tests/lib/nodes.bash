# shellcheck shell=bash
# For tests that run MPI programs on several nodes of a private Slurm.

# shellcheck source=mpi.bash
. "$(dirname "${BASH_SOURCE[0]}")/mpi.bash"
# shellcheck source=slurm.bash
. "$(dirname "${BASH_SOURCE[0]}")/slurm.bash"

export OMPI_MCA_btl=self,tcp UCX_TLS=self,sm,tcp I_MPI_FABRICS=shm:ofi

# mpi_type: prints the srun option that $mpi requires.
mpi_type() {
    if [[ $mpi == openmpi* ]]; then echo --mpi=pmix; else echo --mpi=pmi2; fi
}

# A wrapper script: "${without_weft[@]}" MASK COMMAND... drops the preload on the ranks in the mask.
# shellcheck disable=SC2016,SC2034 # the tasks' shells expand these
without_weft=(sh -c '[ $(($1 >> ${PMI_RANK:-$SLURM_PROCID} & 1)) = 0 ] || unset LD_PRELOAD; shift; exec "$@"' sh)

# A wrapper script that records the system calls of each rank which can reach a file, in trace.RANK.
# shellcheck disable=SC2016,SC2034
traced=(sh -c 'exec strace -o "trace.$SLURM_PROCID" "$@"' sh -f --seccomp-bpf -qq -y -s 80
    -e 'trace=%file,read,pread64,write,pwrite64,fcntl,flock,getdents64,sendto')

# calls_on DIRECTORY: prints those of the recorded calls that were on it, each after its trace's name.
calls_on() {
    grep -HF "$1" trace.* | grep -vE '^[^ ]+ +(execve|read\([0-9]+</proc)' || true
}

# ranks_using DIRECTORY: counts the ranks that made any.
ranks_using() {
    calls_on "$1" | cut -d: -f1 | sort -u | wc -l
}
