/* Prints the interposer's table of calls: name, arity, and the positions, from 1, of the
 * communicator, the count, the datatype and the output; 0 for none. */
#include <stdio.h>

#include "pmpi/core/call_table.h"

#define PRINT(name, arity, kind, shape, comm, count, type, out)                                    \
    printf("MPI_%s %d %d %d %d %d\n", #name, arity, (comm) + 1, (count) + 1, (type) + 1, (out) + 1);

int main(void)
{
    EACH_CALL(PRINT)
    return 0;
}
