/* The table of weft's commands. */
#ifndef WEFT_CLI_CMD_DISPATCH_H
#define WEFT_CLI_CMD_DISPATCH_H

/* Runs the command that argv[1] names. Returns the exit status. */
int command_dispatch(int argc, char **argv);

#endif
