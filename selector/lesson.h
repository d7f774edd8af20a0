/* What a job that has just ended teaches about its application. */
#ifndef WEFT_SELECTOR_LESSON_H
#define WEFT_SELECTOR_LESSON_H

#include "selector/books.h"

struct lesson {
    struct profile_key key;
    struct run run;
};

/* Takes the job out of the books. Returns whether there is anything to learn. */
bool lesson_draw(struct books *books, const struct profiles *profiles, const job_record_t *job,
                 struct lesson *lesson);

#endif
