/* weft trial: whether a user's own command gains from a lane. */
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "cli/cmd/trial/sweep.h"
#include "cli/cmd/trial/trial.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/util/array.h"
#include "model/profile/profile.h"

enum {
    MAX_RUNS = 1000,
    MAX_COUNT = 10000000
};

struct request {
    struct allocation_request alloc;
    long runs;
    const char *name, *second, *second_name, *directory, *vary;
    struct sweep sweep;
    bool same_ranks, json;
    char **command;
    wordexp_t second_words;
};

/* weft-light's data fits in the first-level cache. */
static const struct program references[TRIAL_MAX_PARTNERS] = {
    {.name = "weft-light", .kernel = "cache-capacity", .size = "16K", .class = CLASS_COMPUTE},
    {.name = "weft-heavy", .kernel = "stream", .class = CLASS_MEMORY},
};

static bool is_launcher(const char *program)
{
    static const char *const launchers[] = {"srun", "mpirun", "mpiexec", "sbatch"};
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
        if (strcmp(basename(program), launchers[i]) == 0)
            return true;
    return false;
}

static int check_command(char *const *command, const char **name, struct errmsg *err)
{
    if (is_launcher(command[0]))
        return error_set(err, "the trial launches the tasks itself; give the command without %s",
                         command[0]);
    if (command[0][0] == '-')
        return error_set(err, "'%.64s' is not a command", command[0]);
    *name = *name ? *name : basename(command[0]);
    if (!**name || strcasecmp(*name, "idle") == 0 || strlen(*name) >= PROFILE_NAME_BYTES)
        return error_set(
            err, "'%.64s' cannot name a job in the table; give another with --name or --with-name",
            *name);
    return 0;
}

static int check_second(struct request *request, struct errmsg *err)
{
    if (wordexp(request->second, &request->second_words, WRDE_NOCMD) != 0)
        return error_set(err,
                         "--with: '%.64s' is not a plain command; for a shell's syntax, give "
                         "\"sh -c '...'\"",
                         request->second);
    char *const *words = request->second_words.we_wordv;
    if (request->second_words.we_wordc == 0)
        return error_set(err, "--with: the command is empty");
    if (check_command(words, &request->second_name, err) < 0)
        return -1;
    if (strcmp(request->name, request->second_name) != 0)
        return 0;
    /* A job may be tried beside itself, but two different ones must not share a profile. */
    size_t i = 0;
    while (words[i] && request->command[i] && strcmp(words[i], request->command[i]) == 0)
        i++;
    if (words[i] || request->command[i])
        return error_set(err, "both commands are named %s; give --name or --with-name",
                         request->name);
    return 0;
}

static int check_request(struct request *request, struct errmsg *err)
{
    long nodes = request->alloc.nodes;
    if (!request->command[0])
        return error_set(err, "expected COMMAND");
    request->alloc.is_for_sweep = request->vary;
    if (request->vary && (request->second || request->same_ranks))
        return error_set(err, "--vary tries no layouts, so --with and --same-ranks do not apply");
    if (request->vary && sweep_parse(&request->sweep, request->vary, err) < 0)
        return -1;
    if (!request->vary && nodes > 1 && nodes % 2 != 0)
        return error_set(err, "--nodes: %ld is odd, and a compact run takes half of them", nodes);
    if (request->second_name && !request->second)
        return error_set(err, "--with-name requires --with");
    if (check_command(request->command, &request->name, err) < 0)
        return -1;
    return request->second ? check_second(request, err) : 0;
}

static void add_partners(struct trial *trial, const struct request *request)
{
    if (request->second) {
        trial->partners[trial->partner_count++] =
            (struct program){.name = request->second_name,
                             .command = (const char *const *)request->second_words.we_wordv};
        return;
    }
    memcpy(trial->partners, references, sizeof references);
    trial->partner_count = ARRAY_LENGTH(references);
}

/* Unlike page_present(), this prints first, so that a full disk does not lose the measurements. */
static int present(const struct trial *trial, bool json, struct errmsg *err)
{
    struct trial_result result;
    trial_evaluate(trial, &result);
    if ((!json && page_write(NULL, trial_describe, &result, err) < 0) ||
        trial_save(&result, json, err) < 0)
        return -1;
    return page_write(trial_path(trial, "trial.html").text, trial_describe, &result, err);
}

static int run_sweep(struct request *request, struct trial *trial)
{
    struct errmsg err;
    int status = sweep_run(&request->sweep, trial, &err) < 0 ? output_failure(&err) : STATUS_OK;
    if (trial->logs > 0 && sweep_present(&request->sweep, request->json, &err) < 0)
        status = output_failure(&err);
    return status;
}

static int run_trial(struct request *request, int argc, char **argv)
{
    struct errmsg err;
    struct trial trial = {
        .runs = request->runs,
        .job = {.name = request->name, .command = (const char *const *)request->command}};
    if (allocation_enter(&request->alloc, argc, argv, &err) < 0 ||
        allocation_inspect(&trial.alloc, &request->alloc, &err) < 0)
        return output_failure(&err);
    char directory[64];
    snprintf(directory, sizeof directory, "weft-trial-%s", trial.alloc.job_id);
    for (int i = 2; !request->directory && access(directory, F_OK) == 0; i++)
        snprintf(directory, sizeof directory, "weft-trial-%s.%d", trial.alloc.job_id, i);
    trial.directory = request->directory ? request->directory : directory;
    if (request->vary)
        return run_sweep(request, &trial);
    trial.tries_halved = !request->same_ranks && trial.alloc.tasks > 1;
    add_partners(&trial, request);

    int status = trial_run(&trial, &err) < 0 ? output_failure(&err) : STATUS_OK;
    if (trial.job.compact.seconds.count > 0 && present(&trial, request->json, &err) < 0)
        status = output_failure(&err);
    trial_clear(&trial);
    return status;
}

static int run(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--meter") == 0)
        return meter_serve();
    struct request request = {.alloc.cores_per_task = 1, .runs = 5};
    const struct arg args[] = {
        {"nodes", "N", "nodes to use; a compact run takes half (2, or the job's)",
         .whole = &request.alloc.nodes, .min = 1, .max = MAX_COUNT},
        {"ntasks", "T", "ranks (as many as fill half of the cores)", .whole = &request.alloc.tasks,
         .min = 1, .max = MAX_COUNT},
        {"cores-per-task", "C", "cores for each rank (1)", .whole = &request.alloc.cores_per_task,
         .min = 1, .max = MAX_COUNT},
        {"runs", "R", "timed runs in each layout (5)", .whole = &request.runs, .min = 1,
         .max = MAX_RUNS},
        {"with", "'COMMAND'", "the partner (a light and a heavy kernel)", .text = &request.second},
        {"name", "NAME", "the job's name in Slurm (the command's)", .text = &request.name},
        {"with-name", "NAME", "the partner's name in Slurm (its command's)",
         .text = &request.second_name},
        {"vary", "NAME=A,B,...", "instead, try these values of a variable, or of ntasks",
         .text = &request.vary},
        {"same-ranks", NULL, "do not try half of the ranks", .flag = &request.same_ranks},
        {"mpi", "TYPE", "srun's --mpi (the one that the command's MPI uses)",
         .text = &request.alloc.mpi},
        {"partition", "NAME", "the partition, for salloc", .text = &request.alloc.partition},
        {"time", "LIMIT", "the time limit, for salloc", .text = &request.alloc.time_limit},
        {"dir", "DIR", "for the results and logs (weft-trial-JOBID)", .text = &request.directory},
        JSON_ARG(&request.json),
        {0},
    };
    const struct usage usage = {
        .command = "trial",
        .operands = "COMMAND [ARGUMENT...]",
        .about =
            "Runs COMMAND under srun compact, spread and striped, several times each, and says\n"
            "which to use. Outside a job, it first asks for whole nodes:\n"
            "  weft trial --nodes 4 lmp -in in.melt",
        .args = args,
        .max_operands = -1,
        .runs_command = true,
    };
    request.command = argv + args_parse(&usage, argc, argv);

    struct errmsg err;
    int status = STATUS_USAGE;
    if (check_request(&request, &err) < 0)
        output_note("%s; see 'weft trial --help'", err.text);
    else
        status = run_trial(&request, argc, argv);
    wordfree(&request.second_words);
    sweep_clear(&request.sweep);
    return status;
}

const struct command command_trial = {"trial", "try a command compact, spread and striped", run};
