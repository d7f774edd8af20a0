#include "cli/cmd/trial/meter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/lib/command.h"
#include "cli/lib/slurm_energy.h"
#include "common/util/clock.h"
#include "node/power/rapl/energy.h"

enum {
    TIMEOUT_S = 30
};

/* Each line of input gets the answer "NODE JOULES", or "NODE REASON". */
int meter_serve(void)
{
    struct errmsg err;
    struct energy_meter *meter = energy_meter_open("/sys", &err);
    const char *node = getenv("SLURM_NODEID");
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        double joules = meter ? energy_meter_joules(meter, ENERGY_ALL_PACKAGES) : NAN;
        printf("%s ", node ? node : "0");
        if (isfinite(joules))
            printf("%.6f\n", joules);
        else
            puts(meter ? "failed to read an energy counter" : err.text);
    }
    energy_meter_close(meter);
    return STATUS_OK;
}

/* Returns the step's input and output, or NULL. */
static FILE *start_step(struct meter *meter, struct step *step, const struct allocation *alloc,
                        enum step_kind kind, const char *const command[])
{
    /* A socket can time out, and can be written to without the risk of SIGPIPE. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_format(&meter->reason, "cannot create a socket: %s", strerror(errno));
        return NULL;
    }
    struct timeval timeout = {.tv_sec = TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    error_format(&meter->reason, "out of memory");
    FILE *answers = NULL;
    if (step_start(step, alloc, kind, "none", command, (int[]){ends[1], ends[1], -1},
                   &meter->reason) < 0 ||
        !(answers = fdopen(ends[0], "r")))
        close(ends[0]);
    close(ends[1]);
    return answers;
}

static bool start_slurm_meter(struct meter *meter, const struct allocation *alloc)
{
    const char *command[] = {"sh", "-c", "echo $SLURM_JOB_ID.$SLURM_STEP_ID; exec cat", NULL};
    meter->answers = start_step(meter, &meter->step, alloc, STEP_EACH_NODE, command);
    meter->compact_answers =
        start_step(meter, &meter->compact_step, alloc, STEP_EACH_COMPACT_NODE, command);
    if (meter->answers && fscanf(meter->answers, "%47s", meter->step_id) == 1 &&
        meter->compact_answers &&
        fscanf(meter->compact_answers, "%47s", meter->compact_step_id) == 1 &&
        !isnan(meter_read(meter).joules))
        return true;
    meter_stop(meter);
    return false;
}

void meter_start(struct meter *meter, const struct allocation *alloc)
{
    *meter = (struct meter){.nodes = alloc->nodes};
    if (alloc->nodes == 1 && !alloc->is_for_sweep) {
        error_format(&meter->reason,
                     "on one node, a compact run's power cannot be measured separately");
        return;
    }
    if (slurm_energy_is_gathered() && start_slurm_meter(meter, alloc))
        return;
    const char *command[] = {alloc->weft, "trial", "--meter", NULL};
    meter->answers = start_step(meter, &meter->step, alloc, STEP_EACH_NODE, command);
    meter_read(meter);
}

static int add_answer(struct meter *meter, struct meter_reading *reading)
{
    char line[sizeof meter->reason.text], *text, *end;
    if (!fgets(line, sizeof line, meter->answers))
        return error_set(&meter->reason, "the nodes' energy meters did not respond");
    line[strcspn(line, "\n")] = '\0';
    long node = strtol(line, &text, 10);
    double joules = strtod(text, &end);
    if (end == text || *end)
        return error_set(&meter->reason, "%s", text + strspn(text, " "));
    reading->joules += joules;
    reading->compact_joules += node < meter->nodes / 2 ? joules : 0;
    return 0;
}

struct meter_reading meter_read(struct meter *meter)
{
    struct meter_reading reading = {.seconds = clock_monotonic_s()};
    if (meter->compact_answers) {
        error_format(&meter->reason, "sstat gave no energy");
        reading.joules = slurm_energy_of_step(meter->step_id, true);
        reading.compact_joules = slurm_energy_of_step(meter->compact_step_id, true);
        return reading;
    }
    int status = meter->answers ? 0 : -1;
    if (status == 0 && send(fileno(meter->answers), "\n", 1, MSG_NOSIGNAL) < 0)
        status = error_set(&meter->reason, "the nodes' energy meters have exited");
    for (long node = 0; status == 0 && node < meter->nodes; node++)
        status = add_answer(meter, &reading);
    if (status == 0)
        return reading;
    meter_stop(meter);
    return (struct meter_reading){NAN, NAN, NAN};
}

void meter_stop(struct meter *meter)
{
    if (meter->answers)
        fclose(meter->answers);
    if (meter->compact_answers)
        fclose(meter->compact_answers);
    meter->answers = meter->compact_answers = NULL;
    step_stop(&meter->compact_step);
    step_stop(&meter->step);
}
