/* Usage: slow_core CPU KHZ COMMAND...
 *
 * Asks the step's power service to limit the CPU, as a rank would, and runs the command meanwhile.
 * Before that it prints the service's refusal if there is one; afterwards, the energy if it may.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/ipc/power_client.h"

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: slow_core CPU KHZ COMMAND...\n", stderr);
        return 2;
    }
    int cpu = (int)strtol(argv[1], NULL, 10), status = 1;
    struct frequency_plan limit = {.stages = {{strtol(argv[2], NULL, 10), INT64_MAX}}};
    const char *name = getenv(POWER_VARIABLE);
    struct errmsg err = {"there is no service"};
    struct power_reply reply;
    int fd = name ? power_connect(name, &err) : -1;
    if (fd < 0 || power_join(fd, &cpu, 1, &err) < 0 || power_limit(fd, limit, &err) < 0 ||
        power_ask(fd, POWER_STATUS, &reply, &err) < 0)
        dprintf(STDOUT_FILENO, "refused: %s\n", err.text);
    int metered = fd >= 0 && power_ask(fd, POWER_ENERGY, &reply, NULL) == 0;

    pid_t child;
    if (posix_spawnp(&child, argv[3], NULL, NULL, argv + 3, environ) == 0)
        while (waitpid(child, &status, WNOHANG) == 0)
            usleep(50000); /* a rank that never runs loses its limit */
    if (metered && power_ask(fd, POWER_ENERGY, &reply, NULL) == 0)
        printf("%.1f J, %s\n", reply.energy.joules,
               reply.energy.node_wide ? "node-wide" : "its own");
    return status != 0;
}
