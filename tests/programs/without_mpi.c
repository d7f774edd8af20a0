/* Usage: without_mpi weak | dlsym | load LIBRARY [ARGUMENT...]
 *
 * A program that is not linked with MPI. It asks whether MPI is there, by a weak symbol or by name,
 * or loads a library privately, as Python does, and runs its main().
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "load") == 0) {
        void *library = dlopen(argv[2], RTLD_NOW | RTLD_LOCAL);
        int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
        return run ? run(argc - 2, argv + 2) : 2;
    }
    __typeof__(MPI_Init) *init = MPI_Init;
    if (argc > 1 && strcmp(argv[1], "dlsym") == 0)
        init = dlsym(RTLD_DEFAULT, "MPI_Init");
    puts(!init ? "serial" : init(&argc, &argv) == 0 ? "parallel" : "failed");
    return 0;
}
