/* The agent's log, which is its standard error. */
#ifndef WEFT_AGENT_LOG_H
#define WEFT_AGENT_LOG_H

/* Appends a line with the time, unless it repeats the previous line. Empties a log over 1 MiB. */
void agent_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
