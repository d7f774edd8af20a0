/* Keeps what world_warn() and world_note() were told, and has each warning printed by one rank. */
#ifndef WEFT_PMPI_NOTES_H
#define WEFT_PMPI_NOTES_H

#include "common/util/json_writer.h"

/* Prints the warnings that came before this rank knew that it is the speaker. */
void notes_speak(void);

/* Collective. Each warning that the speaker did not have is printed by the lowest rank that has. */
void notes_settle(void);

/* Adds "notes" to the job, or to a rank those that the job's may lack. */
void notes_report_job(struct json_writer *job);
void notes_report_rank(struct json_writer *rank);

#endif
