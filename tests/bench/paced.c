/* Usage: paced BOARD PROGRAM NODES SECONDS ALONE BESIDE...
 *
 * A batch job that sleeps for as long as a program would run on the nodes that Slurm has given it.
 * PROGRAM is its number, from 0. As written, on NODES nodes, it takes SECONDS. On more nodes it has
 * the speed-up of its worst partner: BESIDE for each program in turn, or ALONE if it has none.
 *
 * Jobs find their partners in the file BOARD, which they all map. At the end the job prints a line
 * with its id, layout, start, end and nodes, and posts a summary as slurmstepd would.
 */
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MAX_NODES 256
#define TICK_S 0.1
#define FIRST_BESIDE 6 /* in argv */

/* For each node, the programs of its two jobs, counted from 1, or 0. A compact job takes both. */
static atomic_int (*board)[2];

static struct {
    int node, slot;
} held[MAX_NODES];
static int held_count;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        errx(1, "%s is not set; run this as a batch job", name);
    return value;
}

static void map_board(const char *path)
{
    size_t size = (MAX_NODES + 1) * sizeof *board;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
        err(1, "failed to open %s", path);
    board = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        err(1, "failed to map %s", path);
    close(fd);
}

/* Reads a list such as n[1-3,7]. */
static void list_nodes(const char *list)
{
    for (char *next = strpbrk(list, "123456789"); next; next = strpbrk(next, "123456789")) {
        long first = strtol(next, &next, 10);
        long last = *next == '-' ? strtol(next + 1, &next, 10) : first;
        for (long node = first; node <= last; node++) {
            if (node > MAX_NODES || held_count == MAX_NODES)
                errx(1, "invalid node list %s", list);
            held[held_count++].node = (int)node;
        }
    }
}

static bool take_slot(int node, int slot, int program)
{
    int empty = 0;
    return atomic_compare_exchange_strong(&board[node][slot], &empty, program + 1);
}

static void enter(int program, bool striped)
{
    for (int i = 0; i < held_count; i++) {
        int node = held[i].node;
        held[i].slot = !take_slot(node, 0, program);
        if (held[i].slot ? !striped || !take_slot(node, 1, program)
                         : !striped && !take_slot(node, 1, program))
            errx(1, "the cores of n%d are in use by another job", node);
    }
}

static void leave(bool striped)
{
    for (int i = 0; i < held_count; i++) {
        if (!striped)
            board[held[i].node][1] = 0;
        board[held[i].node][held[i].slot] = 0;
    }
}

static double speed_on_lane(char **beside)
{
    double speed = INFINITY;
    for (int i = 0; i < held_count; i++) {
        int partner = board[held[i].node][!held[i].slot];
        if (partner)
            speed = fmin(speed, strtod(beside[partner - 1], NULL));
    }
    return isinf(speed) ? strtod(beside[-1], NULL) : speed;
}

/* The work is counted by the clock, so other load on the machine does not slow it. */
static void work(double left_s, double time_s, bool striped, char **beside)
{
    while (left_s > 0) {
        double speed = striped ? speed_on_lane(beside) : 1, before_s = time_s;
        usleep((useconds_t)(1e6 * (striped ? fmin(TICK_S, left_s / speed) : left_s)));
        time_s = now_s();
        left_s -= speed * (time_s - before_s);
    }
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_BESIDE)
        errx(2, "usage: paced BOARD PROGRAM NODES SECONDS ALONE BESIDE...");
    const char *job = variable("SLURM_JOB_ID"), *nodes = variable("SLURM_JOB_NODELIST");
    int program = (int)strtol(argv[2], NULL, 10);
    double compact_s = strtod(argv[4], NULL), start_s = now_s();
    map_board(argv[1]);
    list_nodes(nodes);
    bool striped = held_count > strtol(argv[3], NULL, 10);

    enter(program, striped);
    work(compact_s, start_s, striped, argv + FIRST_BESIDE);
    leave(striped);

    double end_s = now_s();
    printf("%s %s %.3f %.3f", job, striped ? "stripe" : "compact", start_s, end_s);
    for (int i = 0; i < held_count; i++)
        printf(" %d", held[i].node);
    printf("\n");
    fflush(stdout);

    char summary[256];
    snprintf(summary, sizeof summary,
             "AdminComment=weft_summary=1,ranks:4,wall_s:%g,mpi_s:0,slack_s:0,instructions:%g",
             end_s - start_s, compact_s * 1e9);
    execlp("scontrol", "scontrol", "update", "job", job, summary, (char *)NULL);
    err(1, "failed to run scontrol");
}
