/* A simulation, and an analysis that reads its frames from memory while it runs.
 *
 *     srun -n8 --slack=sleep ./insitu simulate /dev/shm/frames.$SLURM_JOB_ID 100 &
 *     srun -n1 --scavenge ./insitu analyse /dev/shm/frames.$SLURM_JOB_ID 100
 *
 * The frames pass through a mapped file, or with -DWITH_ADIOS2 through ADIOS2's BP5 engine. The
 * simulation never waits for the analysis, which may get little time, so every frame is kept. Both
 * print the sum of all frames. The guide balance.md has the commands that build it.
 */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>

#define CELLS 4096
#define WAVES 64
#define POLL_US 1000
#define PATIENCE_S 600

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "insitu: cannot %s\n", what);
        exit(1);
    }
}

#ifdef WITH_ADIOS2
#include <adios2_c.h>

struct stream {
    adios2_io *io;
    adios2_engine *engine;
};

static struct stream stream_open(const char *path, long frames, bool writes)
{
    (void)frames;
    struct stream stream = {adios2_declare_io(adios2_init_serial(), "frames"), NULL};

    adios2_set_engine(stream.io, "BP5");
    adios2_set_parameter(stream.io, "OpenTimeoutSecs", "600");
    if (writes)
        adios2_define_variable(stream.io, "field", adios2_type_double, 1, (size_t[]){CELLS},
                               (size_t[]){0}, (size_t[]){CELLS}, adios2_constant_dims_true);
    stream.engine = adios2_open(stream.io, path, writes ? adios2_mode_write : adios2_mode_read);
    require(stream.engine, "open the frames");
    return stream;
}

static void stream_write(struct stream *stream, long frame, const double *field)
{
    (void)frame;
    adios2_step_status status;

    require(adios2_begin_step(stream->engine, adios2_step_mode_append, -1, &status) == 0 &&
                adios2_put_by_name(stream->engine, "field", field, adios2_mode_sync) == 0 &&
                adios2_end_step(stream->engine) == 0,
            "write a frame");
}

static void stream_read(struct stream *stream, long frame, double *field)
{
    (void)frame;
    adios2_step_status status;

    require(adios2_begin_step(stream->engine, adios2_step_mode_read, PATIENCE_S, &status) == 0 &&
                status == adios2_step_status_ok &&
                adios2_get_by_name(stream->engine, "field", field, adios2_mode_sync) == 0 &&
                adios2_end_step(stream->engine) == 0,
            "read a frame");
}

static void stream_close(struct stream *stream)
{
    adios2_close(stream->engine);
}
#else
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

struct stream {
    struct {
        atomic_long written;
        double fields[][CELLS];
    } * shared;
};

/* Whichever side comes first creates the file. */
static struct stream stream_open(const char *path, long frames, bool writes)
{
    (void)writes;
    struct stream stream;
    size_t bytes = sizeof *stream.shared + (size_t)frames * sizeof *stream.shared->fields;
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);

    require(fd >= 0 && posix_fallocate(fd, 0, (off_t)bytes) == 0, "create the frames");
    stream.shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(stream.shared != MAP_FAILED, "map the frames");
    close(fd);
    return stream;
}

static void stream_write(struct stream *stream, long frame, const double *field)
{
    memcpy(stream->shared->fields[frame], field, sizeof *stream->shared->fields);
    stream->shared->written = frame + 1;
}

static void stream_read(struct stream *stream, long frame, double *field)
{
    for (long polls = 0; stream->shared->written <= frame; polls++) {
        require(polls < PATIENCE_S * 1000000L / POLL_US, "read a frame");
        usleep(POLL_US);
    }
    memcpy(field, stream->shared->fields[frame], sizeof *stream->shared->fields);
}

static void stream_close(struct stream *stream)
{
    (void)stream;
}
#endif

static double sum_of(const double *field)
{
    double sum = 0;

    for (int cell = 0; cell < CELLS; cell++)
        sum += field[cell];
    return sum;
}

/* Rank 0 has three times as many waves as any other, so the others wait. */
static void simulate(const char *path, long frames)
{
    static double field[CELLS];
    struct stream stream = {0};
    double total = 0;
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        stream = stream_open(path, frames, true);
    for (long frame = 0; frame < frames; frame++) {
        memset(field, 0, sizeof field);
        for (int wave = 1; wave <= (rank == 0 ? 3 : 1) * WAVES; wave++)
            for (int cell = 0; cell < CELLS; cell++)
                field[cell] += sin(wave * (cell * 1e-3 + (double)frame * 1e-2)) / wave;
        MPI_Allreduce(MPI_IN_PLACE, field, CELLS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        total += sum_of(field);
        if (rank == 0)
            stream_write(&stream, frame, field);
    }
    if (rank == 0) {
        stream_close(&stream);
        printf("sum %.12g\n", total);
    }
    MPI_Finalize();
}

/* Finds the strongest wave of each frame. */
static void analyse(const char *path, long frames)
{
    static double field[CELLS];
    struct stream stream = stream_open(path, frames, false);
    double total = 0, strongest = 0;

    for (long frame = 0; frame < frames; frame++) {
        stream_read(&stream, frame, field);
        total += sum_of(field);
        for (int wave = 1; wave <= WAVES; wave++) {
            double amplitude = 0;

            for (int cell = 0; cell < CELLS; cell++)
                amplitude += field[cell] * sin(wave * cell * 1e-3) / CELLS;
            strongest = fmax(strongest, fabs(amplitude));
        }
    }
    stream_close(&stream);
    printf("sum %.12g\nstrongest wave %.6f\n", total, strongest);
}

int main(int argc, char **argv)
{
    long frames = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    bool simulates = frames > 0 && strcmp(argv[1], "simulate") == 0;

    if (frames < 1 || frames > 1000000 || (!simulates && strcmp(argv[1], "analyse") != 0)) {
        fputs("usage: insitu simulate|analyse PATH FRAMES\n", stderr);
        return 2;
    }
    (simulates ? simulate : analyse)(argv[2], frames);
    return 0;
}
