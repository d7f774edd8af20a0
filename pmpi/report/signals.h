/* Catches the signals that are about to end the process, without the program noticing. */
#ifndef WEFT_PMPI_REPORT_SIGNALS_H
#define WEFT_PMPI_REPORT_SIGNALS_H

/* Calls `before_death` in a handler, for each such signal that has its default action. The process
 * then dies of the signal. */
void signals_catch(void (*before_death)(void));
void signals_release(void);

#endif
