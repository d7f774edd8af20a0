/* The weft command. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cmd/dispatch.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"

int main(int argc, char **argv)
{
    int status = command_dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        output_note("cannot write the output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
