/* The list of findings. */
#include <stdarg.h>
#include <stdio.h>

#include "cli/cmd/doctor/doctor.h"

static struct finding *add(struct doctor *doctor, enum grade grade, const char *affects)
{
    struct finding finding = {.grade = grade, .subject = doctor->subject, .affects = affects};
    if (vector_push(&doctor->findings, finding))
        return &doctor->findings.items[doctor->findings.count - 1];
    doctor->out_of_memory = true;
    return &doctor->spare;
}

void doctor_pass(struct doctor *doctor, const char *format, ...)
{
    struct finding *finding = add(doctor, GRADE_OK, NULL);
    va_list args;
    va_start(args, format);
    vsnprintf(finding->text, sizeof finding->text, format, args);
    va_end(args);
}

struct finding *doctor_find(struct doctor *doctor, enum grade grade, const char *affects,
                            const char *format, ...)
{
    struct finding *finding = add(doctor, grade, affects);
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
