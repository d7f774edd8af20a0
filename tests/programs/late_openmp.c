/* As an interpreter would, loads OpenMP code late and privately: each library named, in turn.
 * Built with -fopenmp, this file is such a library. Each prints the size of its team. */
#include <stdio.h>

#ifdef _OPENMP
#include <omp.h>

int count_threads(void);

/* Returns -1 if the region and the questions went to different runtimes. */
int count_threads(void)
{
    int told = omp_get_max_threads();
    int numbers = 0;

#pragma omp parallel reduction(+ : numbers)
    numbers += 1 + omp_get_thread_num();
    return numbers == told * (told + 1) / 2 ? told : -1;
}
#else
#include <dlfcn.h>

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*count_threads)(void) = library ? dlsym(library, "count_threads") : NULL;

        printf("%d\n", count_threads ? count_threads() : -2);
    }
    MPI_Finalize();
    return 0;
}
#endif
