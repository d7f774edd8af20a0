#include "model/sched/script.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"

/* Commands */

/* Its words, without quotes, each ending in a NUL. A substitution stays inside one word. */
struct command {
    int line;
    size_t used;
    char words[SCRIPT_COMMAND_BYTES];
};

static void append(struct command *command, char character)
{
    bool at_start = command->used == 0 || command->words[command->used - 1] == '\0';
    if (command->used < sizeof command->words - 1 && (character || !at_start))
        command->words[command->used++] = character;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Also covers such names as mpirun.mpich and mpiexec.hydra. */
static bool starts_with_launcher(const char *text)
{
    static const char *const launchers[] = {"srun", "mpirun", "mpiexec", "orterun", "prterun"};
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
        if (starts_with(text, launchers[i]) && strchr(" \t.", text[strlen(launchers[i])]))
            return true;
    return false;
}

/* Copies a substitution that starts at `at`, and returns what follows it. If there is none, or it
 * runs a launcher, returns `at`. */
static const char *copy_substitution(struct command *command, const char *at)
{
    bool backquoted = at[0] == '`';
    if (!(backquoted || (at[0] == '$' && at[1] && strchr("([{", at[1]))) ||
        starts_with_launcher(at + (backquoted ? 1 : 2)))
        return at;
    append(command, *at++);
    for (int depth = backquoted; *at && *at != '\n';) {
        depth += backquoted ? -(*at == '`') : !!strchr("([{", *at) - !!strchr(")]}", *at);
        if (!strchr("'\"\\", *at))
            append(command, *at);
        at++;
        if (depth == 0)
            break;
    }
    return at;
}

/* Quotes do not join words, so that a launcher in `sh -c "..."` or in a variable is seen too. They
 * end with the line, so that an apostrophe in a here-document hides nothing after it. */
static bool read_command(struct script *script, struct command *command)
{
    const char *at = script->rest;
    if (!*at)
        return false;
    command->line = script->lines_read + 1;
    command->used = 0;
    for (char quote = 0; *at;) {
        const char *after = copy_substitution(command, at);
        if (after != at) {
            at = after;
            continue;
        }
        char character = *at++;
        bool at_start = command->used == 0 || command->words[command->used - 1] == '\0';
        if (character == '\\') {
            at += *at == '\r';
            script->lines_read += *at == '\n';
            at += *at != '\0';
        } else if (character == '\n' || (!quote && strchr(";&|()`", character))) {
            script->lines_read += character == '\n';
            break;
        } else if (character == '#' && !quote && at_start) {
            at += strcspn(at, "\n");
        } else if (character == quote) {
            quote = 0;
        } else if (character == '"' || character == '\'') {
            quote = (char)(quote ? quote : character);
        } else {
            append(command, isspace((unsigned char)character) ? '\0' : character);
        }
    }
    command->words[command->used] = '\0';
    script->rest = at;
    return true;
}

/* The word after `word`, or NULL. */
static char *next_word(const struct command *command, char *word)
{
    char *next = word ? word + strlen(word) + 1 : NULL;
    return next && next < command->words + command->used ? next : NULL;
}

/* Options */

#define AT(member) offsetof(struct launch, member)
#define IGNORED 0

enum value_kind {
    NUMBER,
    MEMORY,
    LAST_NUMBER, /* after an optional "TYPE:" */
    MAPPING,     /* Open MPI's --map-by */
    FLAG,
    FLAG_WITH_VALUE,
    ONE_THREAD_HINT,
    TWO_WORDS
};

struct option {
    const char *names; /* each between spaces, without leading dashes */
    size_t offset;
    enum value_kind kind;
    bool is_geometry;
};

/* An option that takes its value from the next word must be listed, or that word would be taken for
 * the program, and the options after it for the program's. */
static const struct option srun_options[] = {
    {" n ntasks ", AT(tasks), NUMBER, false},
    {" c cpus-per-task ", AT(cpus_per_task), NUMBER, false},
    {" N nodes ", AT(nodes), NUMBER, true},
    {" ntasks-per-node tasks-per-node ", AT(tasks_per_node), NUMBER, true},
    {" mem ", AT(memory_per_node_mb), MEMORY, true},
    {" G gpus ", AT(gpus), LAST_NUMBER, true},
    {" O overcommit ", AT(overcommit), FLAG, false},
    {" hint threads-per-core ", AT(one_thread), ONE_THREAD_HINT, false},
    {" w nodelist F nodefile x exclude r relative het-group ", AT(places_tasks), FLAG_WITH_VALUE,
     true},
    {" stripe spread multi-prog ", AT(places_tasks), FLAG, true},
    {" ntasks-per-socket ntasks-per-gpu gpus-per-node gres ", IGNORED, FLAG_WITH_VALUE, true},
    {" A B C D J M S T W b d e i m o p q t mpi cpu-bind cpu_bind mem-per-cpu gpus-per-task "
     "distribution job-name output error time export chdir ",
     IGNORED, FLAG_WITH_VALUE, false},
    {0},
};

static const struct option mpirun_options[] = {
    {" n np c ", AT(tasks), NUMBER, false},
    {" N npernode ppn perhost grr ", AT(tasks_per_node), NUMBER, true},
    {" npersocket ", AT(tasks_per_domain), NUMBER, true},
    {" map-by ", AT(tasks_per_node), MAPPING, false},
    {" H host hosts f hostfile machinefile machine rankfile rf cpu-set cpu-list ", AT(places_tasks),
     FLAG_WITH_VALUE, true},
    {" pernode ", IGNORED, FLAG, true},
    {" x bind-to rank-by wdir bootstrap launcher iface genvlist ", IGNORED, FLAG_WITH_VALUE, false},
    {" mca gmca prtemca env genv ", IGNORED, TWO_WORDS, false},
    {0},
};

/* Finds the option that `word` gives, and the value that the same word gives it, if any. */
static const struct option *find_option(bool is_srun, const char *word, const char **value)
{
    const char *name = word + strspn(word, "-");
    size_t length = is_srun && name == word + 1 ? MIN(strlen(name), 1) : strcspn(name, "=");
    *value = name[length] ? name + length + (name[length] == '=') : NULL;
    char padded[32];
    snprintf(padded, sizeof padded, " %.*s ", (int)MIN(length, sizeof padded - 3), name);
    for (const struct option *option = is_srun ? srun_options : mpirun_options; option->names;
         option++)
        if (length > 0 && strstr(option->names, padded))
            return option;
    return NULL;
}

/* The value of the first `length` characters. */
static long value_of_part(const struct script *script, const char *text, size_t length)
{
    char part[SCRIPT_COMMAND_BYTES];
    snprintf(part, sizeof part, "%.*s", (int)length, text);
    return script_value(&script->variables, part);
}

static long memory_mb(const struct script *script, const char *text)
{
    static const char units[] = "MGT";
    size_t length = strlen(text);
    length -= length > 2 && toupper(text[length - 1]) == 'B';
    const char *unit = length > 1 && !isalpha((unsigned char)text[length - 2])
                           ? strchr(units, toupper(text[length - 1]))
                           : NULL;
    long number = value_of_part(script, text, length - (unit != NULL));
    return unit && number > 0 ? number << 10 * (unit - units) : number;
}

/* Reads "ppr:NUMBER:DOMAIN". Other mappings fit any number of nodes, unless they list CPUs. */
static void read_mapping(const struct script *script, const char *text, struct launch *launch)
{
    const char *number = strcasestr(text, "ppr:") == text ? text + strlen("ppr:") : NULL;
    const char *domain = number ? strchr(number, ':') : NULL;
    if (!domain)
        return;
    long value = value_of_part(script, number, (size_t)(domain - number));
    *(strcasestr(domain, ":node") == domain ? &launch->tasks_per_node : &launch->tasks_per_domain) =
        value;
}

static void apply_option(const struct script *script, const struct option *option,
                         const char *value, struct launch *launch)
{
    long *member = (long *)((char *)launch + option->offset);
    if (option->offset == IGNORED)
        return;
    if (option->kind == NUMBER)
        *member = script_value(&script->variables, value);
    else if (option->kind == LAST_NUMBER)
        *member =
            script_value(&script->variables, strchr(value, ':') ? strchr(value, ':') + 1 : value);
    else if (option->kind == MEMORY)
        *member = memory_mb(script, value);
    else if (option->kind == MAPPING)
        read_mapping(script, value, launch);
    else if (option->kind == ONE_THREAD_HINT)
        *member =
            strcmp(value, "1") == 0 || strstr(value, "nomultithread") || strstr(value, "_bound");
    else
        *member = 1;
}

/* Options after the program are the program's. But the program is only guessed, so they still count
 * as mentions. */
static void read_options(struct script *script, const struct command *command, char *word,
                         struct launch *launch)
{
    bool past_program = false;
    while ((word = next_word(command, word))) {
        const char *value = NULL;
        const struct option *option =
            word[0] == '-' ? find_option(launch->is_srun, word, &value) : NULL;
        past_program |= word[0] != '-';
        if (!option)
            continue;
        script->mentions_geometry |= option->is_geometry && (!past_program || strlen(word) > 3);
        if (past_program)
            continue;
        if (option->kind == TWO_WORDS)
            word = next_word(command, word);
        if (!value && option->kind != FLAG)
            value = word = next_word(command, word);
        apply_option(script, option, value ? value : "", launch);
    }
}

/* Scripts */

static bool mentions_geometry(const char *word)
{
    static const char *const names[] = {
        "SLURM_NNODES", "_NUM_NODES",   "NODELIST",    "NODEFILE", "_PER_NODE",
        "_ON_NODE",     "SLURM_NODEID", "_LOCALID",    "PERHOST",  "nproc",
        "ppr:",         "map_cpu",      "mask_cpu",    "pe-list",  "PROCESSOR_LIST",
        "CPU_AFFINITY", "taskset",      "physcpubind", "arbitrary"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (strstr(word, names[i]))
            return true;
    return false;
}

static bool only_prints(const struct command *command)
{
    return (strcmp(command->words, "echo") == 0 || strcmp(command->words, "printf") == 0) &&
           !memmem(command->words, command->used, "$(", 2) &&
           !memchr(command->words, '`', command->used) &&
           !memchr(command->words, '>', command->used);
}

/* Returns the launcher in the word, if it is one or is assigned one. */
static const char *follow_word(struct script *script, char *word)
{
    char *equals = word[0] == '-' ? NULL : strchr(word, '=');
    if (equals) {
        *equals = '\0';
        script_set_variable(&script->variables, word, script_value(&script->variables, equals + 1));
        *equals = '=';
        word = equals + 1;
    }
    const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    return starts_with_launcher(name) ? name : NULL;
}

bool script_next_launch(struct script *script, struct launch *launch)
{
    struct command command = {0};
    while (read_command(script, &command)) {
        if (only_prints(&command))
            continue;
        for (char *word = command.words; word; word = next_word(&command, word))
            script->mentions_geometry |= mentions_geometry(word);
        for (char *word = command.words; word; word = next_word(&command, word)) {
            const char *launcher = follow_word(script, word);
            if (!launcher)
                continue;
            *launch = (struct launch){.line = command.line, .is_srun = launcher[0] == 's'};
            read_options(script, &command, word, launch);
            return true;
        }
    }
    return false;
}
