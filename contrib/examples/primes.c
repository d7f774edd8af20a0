/* A compute-bound example with load imbalance. Each round gives every rank equally many numbers
 * to test, but larger numbers take longer, so the other ranks wait for the last one. Usage:
 * primes [ROUNDS] */
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

enum {
    RUN = 2000,       /* numbers for each rank in a round */
    ALL_ROUNDS = 2000 /* the rounds that it would take for one rank's runs to reach the next's */
};

static bool is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

static long count_primes(long first)
{
    long count = 0;
    for (long number = first; number < first + RUN; number++)
        count += is_prime(number);
    return count;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : ALL_ROUNDS;

    long total = 0;
    for (long round = 0; round < rounds && round < ALL_ROUNDS; round++) {
        long own = count_primes(((long)rank * ALL_ROUNDS + round) * RUN);
        long found;
        MPI_Allreduce(&own, &found, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        total += found;
    }

    printf("primes: rank %d ran on CPU %d\n", rank, sched_getcpu());
    if (rank == 0)
        printf("primes: found %ld\n", total);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
