/* The list of findings. */
#include <stdarg.h>
#include <stdio.h>

#include "cli/cmd/doctor/doctor.h"

struct finding *doctor_find(struct doctor *doctor, enum grade grade, const char *affects,
                            const char *format, ...)
{
    struct finding blank = {.grade = grade, .subject = doctor->subject, .affects = affects};
    struct finding *finding = &doctor->spare;
    if (vector_push(&doctor->findings, blank))
        finding = &doctor->findings.items[doctor->findings.count - 1];
    else
        doctor->out_of_memory = true;
    va_list args;
    va_start(args, format);
    vsnprintf(finding->text, sizeof finding->text, format, args);
    va_end(args);
    return finding;
}

void finding_fix(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(finding->fix, sizeof finding->fix, format, args);
    va_end(args);
}
