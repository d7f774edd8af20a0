/* Usage: awkward SCENARIO [NUMBER]
 *
 * Programs that are legal, or at least common, and that an interposer could break. Most need two
 * ranks. Each checks its own results.
 */
#include <assert.h>
#include <dlfcn.h>
#include <locale.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define THREADS 3

static int rank, size;
static long number = 1;
static char *program;

static void begin(int level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    assert(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static void sum_ones(MPI_Comm comm, long times)
{
    int members, sum;
    MPI_Comm_size(comm, &members);
    for (long i = 0; i < times; i++) {
        MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
        assert(sum == members);
    }
}

static void plain(void)
{
    begin(MPI_THREAD_SINGLE);
    sum_ones(WORLD, number);
    MPI_Finalize();
}

static void *thread_main(void *comm)
{
    sum_ones(*(MPI_Comm *)comm, 10);
    for (long i = 0; i < number; i++)
        MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, *(MPI_Comm *)comm);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    MPI_Comm comms[THREADS];
    begin(MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, thread_main, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
    MPI_Finalize();
}

static void *free_type_on_cue(void *type)
{
    MPI_Recv(NULL, 0, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(type);
    MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
    return NULL;
}

/* A second thread of rank 0 frees a datatype while the first is in a call that uses it. */
static void freed_type(void)
{
    int out[2] = {3, 4}, in[2] = {0};
    begin(MPI_THREAD_MULTIPLE);
    if (rank == 0) {
        pthread_t helper;
        MPI_Datatype pair;
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        pthread_create(&helper, NULL, free_type_on_cue, &pair);
        MPI_Sendrecv(out, 1, pair, 1, 0, in, 2, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        pthread_join(helper, NULL);
    } else {
        MPI_Recv(in, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(in, 2, MPI_INT, 0, 0, WORLD);
    }
    assert(in[0] == 3 && in[1] == 4);
    MPI_Finalize();
}

/* Rank 1 comes to the broadcast only once rank 0 has left it, and has a wildcard receive posted
 * throughout. A barrier in front of the call would hang, and a stray message would be caught. */
static void unsynchronised(void)
{
    int value = 7, caught = 0;
    MPI_Request request;
    begin(MPI_THREAD_SINGLE);
    if (rank == 0) {
        sum_ones(WORLD, 20);
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
        MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Irecv(&caught, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
        sum_ones(WORLD, 20);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
        assert(caught == 7);
    }
    MPI_Finalize();
}

/* Rank 1 makes one barrier that bypasses any preload. */
static void unseen(void)
{
    Dl_info info;
    begin(MPI_THREAD_SINGLE);
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &info);
    int (*bare_barrier)(MPI_Comm) = dlsym(dlopen(info.dli_fname, RTLD_LAZY), "PMPI_Barrier");
    (rank == 1 ? bare_barrier : MPI_Barrier)(WORLD);
    sum_ones(WORLD, 100);
    MPI_Finalize();
}

static int say_goodbye(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
}

/* Rank 1 waits for a message that rank 0 sends from inside MPI_Finalize. */
static void farewell(void)
{
    int key;
    begin(MPI_THREAD_SINGLE);
    if (rank == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else {
        MPI_Recv(&key, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

static void assert_class(int result, int expected)
{
    int class;
    MPI_Error_class(result, &class);
    assert(class == expected);
}

static void errors(void)
{
    int two[2] = {0};
    begin(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; i++) {
        assert_class(MPI_Send(two, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
        assert_class(MPI_Send(two, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
        assert_class(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
        if (rank == 0)
            MPI_Send(two, 2, MPI_INT, 1, 0, WORLD);
        else
            assert_class(MPI_Recv(two, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE),
                         MPI_ERR_TRUNCATE);
        sum_ones(WORLD, 1);
    }
    MPI_Finalize();
}

/* Changes what a library might rely on, and forks a child that calls exit(). */
static void restless(void)
{
    begin(MPI_THREAD_SINGLE);
    assert(setlocale(LC_ALL, ""));
    if (chdir("/") < 0 || setenv("WEFT_REPORT", "/dev/null", 1) < 0)
        abort();
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        abort();
    sum_ones(WORLD, 3);
    MPI_Finalize();
}

static void spawn(void)
{
    MPI_Comm other, both;
    begin(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 2, MPI_INFO_NULL, 0, WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, is_child, &both);
    sum_ones(both, 4);
    sum_ones(WORLD, is_child ? 2 : 1);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
}

static void session(void)
{
#ifdef MPI_SESSION_NULL
    MPI_Session own;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "awkward", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    sum_ones(comm, 5);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&own);
#endif
}

static long peak_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kib = strtol(line + strlen("VmHWM:"), NULL, 10);
    if (status)
        fclose(status);
    return kib;
}

#define FOUR(statement) statement statement statement statement
#define SIXTY_FOUR(statement) FOUR(FOUR(FOUR(statement)))

/* Has 4,096 call sites, keeps NUMBER communicators, and drops as many. Prints its peak memory. */
static void sprawl(void)
{
    begin(MPI_THREAD_SINGLE);
    SIXTY_FOUR(SIXTY_FOUR(MPI_Barrier(MPI_COMM_SELF);))
    for (long i = 0; i < 2 * number; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        sum_ones(comm, 40);
        if (i % 2)
            MPI_Comm_free(&comm);
    }
    MPI_Finalize();
    if (rank == 0)
        printf("%ld\n", peak_kib());
}

/* Rank 1 is left in MPI_Recv, and each rank leaves its pid in a file. */
static void get_stuck(void)
{
    char name[32];
    sum_ones(WORLD, 3);
    snprintf(name, sizeof name, "pid.%d", rank);
    FILE *file = fopen(name, "w");
    assert(file);
    fprintf(file, "%d\n", (int)getpid());
    fclose(file);
    if (rank == 1)
        MPI_Recv(name, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void hang(void)
{
    begin(MPI_THREAD_SINGLE);
    get_stuck();
    for (int s = 0; s < 300; s++)
        sleep(1);
}

static void abort_job(void)
{
    begin(MPI_THREAD_SINGLE);
    get_stuck();
    MPI_Abort(WORLD, 42);
}

static void quit(void)
{
    begin(MPI_THREAD_SINGLE);
    sum_ones(WORLD, 3);
    exit(43);
}

static void (*earlier_handler)(int);

static void chain(int signal_number)
{
    if (earlier_handler != SIG_DFL && earlier_handler != SIG_IGN)
        earlier_handler(signal_number);
}

/* Survives signals by ignoring one before MPI starts, and handling one afterwards. */
static void handlers(void)
{
    signal(SIGHUP, SIG_IGN);
    begin(MPI_THREAD_SINGLE);
    earlier_handler = signal(SIGTERM, chain);
    raise(SIGHUP);
    raise(SIGTERM);
    sum_ones(WORLD, 1);
    MPI_Finalize();
    if (signal(SIGXCPU, SIG_DFL) != SIG_DFL || signal(SIGTERM, SIG_DFL) != chain)
        abort();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"plain", plain},       {"threads", threads}, {"unsynchronised", unsynchronised},
        {"farewell", farewell}, {"errors", errors},   {"restless", restless},
        {"spawn", spawn},       {"session", session}, {"sprawl", sprawl},
        {"hang", hang},         {"abort", abort_job}, {"quit", quit},
        {"handlers", handlers}, {"unseen", unseen},   {"freed_type", freed_type},
    };
    program = argv[0];
    if (argc > 2)
        number = strtol(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    fputs("usage: awkward SCENARIO [NUMBER]\n", stderr);
    return 2;
}
