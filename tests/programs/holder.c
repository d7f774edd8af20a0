/* holder MEBIBYTES
 *
 * Fills that much memory, prints "full", and waits for SIGUSR1. It then prints whether the memory
 * still holds what it wrote.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/hash.h"

/* A word in each KiB, since the guest is slow. */
#define STRIDE 128

int main(int argc, char **argv)
{
    size_t words = strtoul(argv[argc - 1], NULL, 10) << 17, wrong = 0;
    volatile uint64_t *memory = calloc(words, sizeof *memory);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    if (!memory)
        return 1;
    for (size_t i = 0; i < words; i += STRIDE)
        memory[i] = hash_mix(i);
    puts("full");
    fflush(stdout);
    sigwait(&wanted, &(int){0});
    for (size_t i = 0; i < words; i += STRIDE)
        wrong += memory[i] != hash_mix(i);
    puts(wrong ? "damaged" : "intact");
    free((void *)memory);
    return wrong > 0;
}
