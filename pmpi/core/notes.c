#include "pmpi/core/notes.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"

#define NOTE_LIMIT 24
#define NOTE_BYTES 640
/* Ranks identify a note by the hash of its topic, modulo this number. */
#define TOPICS 251

static struct note {
    const char *topic;
    bool unprinted; /* a warning that no rank is known to have printed */
    bool in_job;    /* rank 0 has it too */
    char text[NOTE_BYTES];
} notes[NOTE_LIMIT];

/* Notes are only ever added, so readers need no lock. */
static atomic_int note_count;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static bool is_silent;

void notes_set_silent(bool silent)
{
    is_silent = silent;
}

static void print_note(struct note *note)
{
    char line[NOTE_BYTES + sizeof "weft: \n"];
    int length = snprintf(line, sizeof line, "weft: %s\n", note->text);
    if (!is_silent)
        output_write(STDERR_FILENO, line, (size_t)length, OUTPUT_HERE);
    note->unprinted = false;
}

__attribute__((format(printf, 3, 0))) static void add(bool is_warning, const char *topic,
                                                      const char *format, va_list arguments)
{
    int saved_errno = errno;
    pthread_mutex_lock(&adding);
    int index = 0;
    while (index < note_count && notes[index].topic != topic)
        index++;
    if (index == note_count && index < NOTE_LIMIT) {
        struct note *note = &notes[index];
        note->topic = topic;
        note->unprinted = is_warning;
        vsnprintf(note->text, sizeof note->text, format, arguments);
        if (is_warning && world.is_leader)
            print_note(note);
        note_count++;
    }
    pthread_mutex_unlock(&adding);
    errno = saved_errno;
}

void notes_warn_about(const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(true, topic, format, arguments);
    va_end(arguments);
}

void notes_add(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(false, format, format, arguments);
    va_end(arguments);
}

void notes_print(const char *format, ...)
{
    struct note note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    print_note(&note);
}

void notes_print_pending(void)
{
    for (int i = 0; world.is_leader && i < note_count; i++)
        if (notes[i].unprinted)
            print_note(&notes[i]);
}

static size_t topic_of(const struct note *note)
{
    return hash_string(note->topic) % TOPICS;
}

void notes_reconcile(void)
{
    int count = note_count;
    double lowest_rank[TOPICS];
    for (size_t i = 0; i < TOPICS; i++)
        lowest_rank[i] = world.size;
    for (int i = 0; i < count; i++)
        lowest_rank[topic_of(&notes[i])] = world.rank;
    if (world_allreduce(lowest_rank, TOPICS, WORLD_MIN) < 0)
        return;
    for (struct note *note = notes; note < notes + count; note++) {
        int lowest = (int)lowest_rank[topic_of(note)];
        note->in_job = lowest == 0;
        if (note->unprinted && lowest == world.rank)
            print_note(note);
    }
}

static void report(struct json_writer *record, bool include_job_notes)
{
    bool begun = false;
    for (int i = 0; i < note_count; i++) {
        if (notes[i].in_job && !include_job_notes)
            continue;
        if (!begun)
            json_begin_array(record, "notes");
        begun = true;
        json_write_string(record, NULL, notes[i].text);
    }
    if (begun)
        json_end_array(record);
}

void notes_report_job(struct json_writer *job)
{
    report(job, true);
}

void notes_report_rank(struct json_writer *rank)
{
    report(rank, false);
}
