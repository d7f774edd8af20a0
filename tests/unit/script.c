#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "model/sched/script.h"
#include "model/sched/script_check.h"

/* `-N2 --ntasks-per-node=EACH --mem=8000` on nodes of 8 cores. */
static int check(const char *text, long each, struct script_verdict *verdict, struct errmsg *err)
{
    struct script_job job = {.script = text,
                             .written = {2, 2, 2 * each, each, .memory_per_node_mb = 8000},
                             .lanes = {4, 4, 4, 0}};
    job.shape = job.written;
    shape_double(&job.shape);
    job.written_job = written_job_of(&job.written, 4, 8, 1);
    return script_check(&job, verdict, err);
}

static void arithmetic_is_followed(void **state)
{
    (void)state;
    struct script_variables variables = {0};
    script_set_variable(&variables, "N", 3);
    const char *const twelve[] = {"12",
                                  "$((N*4))",
                                  "$(( $N * (1 + 3) ))",
                                  "$[${N}*4]",
                                  "`expr $N * 4`",
                                  "$(echo $N*4 | bc)",
                                  "$((${N:-1} * 5 - 6 / 2))"};
    const char *const unknown[] = {"",
                                   "N",
                                   "$M",
                                   "$((N/0))",
                                   "1-2",
                                   "$(nproc)",
                                   "$((N",
                                   "$N$N",
                                   "$((1-N))",
                                   "99999999999999999999",
                                   "$((2000000000*2000000000))"};
    for (size_t i = 0; i < ARRAY_LENGTH(twelve); i++)
        assert_int_equal(script_value(&variables, twelve[i]), 12);
    for (size_t i = 0; i < ARRAY_LENGTH(unknown); i++)
        assert_int_equal(script_value(&variables, unknown[i]), SCRIPT_UNKNOWN);
}

static void ordinary_scripts_are_plain(void **state)
{
    (void)state;
    const char *const scripts[] = {
        "#!/bin/bash\n#SBATCH -N2 --ntasks-per-node=8\nmodule load mpi\nsrun ./a.out -N 100 -n 3\n",
        "echo \"Running on $SLURM_NNODES nodes; use mpirun -ppn 8\"\nmpirun -np $SLURM_NTASKS ./a",
        "# mpirun -npernode 8 ./old\r\ntime srun --mpi pmix -n 16 \\\r\n  ./new\r\n",
        "export OMP_NUM_THREADS=1; mpiexec --mca pml ucx --bind-to core ./a > srun.log",
        "exec sleep 600",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scripts); i++) {
        struct script_verdict verdict;
        assert_int_equal(check(scripts[i], 8, &verdict, NULL), 0);
        assert_true(verdict.is_plain);
    }
}

/* These work on lanes, or may, but are not striped unasked. */
static void signs_of_geometry_are_not_plain(void **state)
{
    (void)state;
    const char *const scripts[] = {
        "srun -N2 -n16 ./a",
        "srun --ntasks-per-node=8 ./a",
        "srun -n1 ./prepare",
        "srun -n 4 -c 4 ./a",
        "srun -n $(cat count) ./a",
        "srun -N $SLURM_NNODES -n $SLURM_NNODES cp input /tmp",
        "mpirun -np $((SLURM_NNODES * SLURM_NTASKS_PER_NODE)) ./a",
        "mpirun -ppn $SLURM_NTASKS_PER_NODE ./a",
        "mpirun -np 16 -ppn 4 ./a",
        "mpirun -hostfile hosts -ppn 8 ./a",
        "scontrol show hostnames $SLURM_JOB_NODELIST > hosts",
        "make -j $SLURM_CPUS_ON_NODE",
        "echo $((SLURM_NNODES * 8)) > ranks",
        "#!/usr/bin/python3\nnodes = int(os.environ['SLURM_JOB_NUM_NODES'])",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scripts); i++) {
        struct script_verdict verdict;
        assert_int_equal(check(scripts[i], 8, &verdict, NULL), 0);
        assert_false(verdict.is_plain);
    }
}

static void a_step_that_would_differ_is_named(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"cd work\n\nmpirun -npernode 8 ./a", "line 3 of the script: it puts 8 ranks on a node"},
        {"mpiexec.hydra -ppn 4 ./a", "16 ranks instead of 8"},
        {"/opt/bin/mpirun -x A --map-by ppr:4:node:pe=2 ./a", "16 ranks instead of 8"},
        {"mpirun --map-by ppr:2:socket ./a", "by the size of a whole node"},
        {"RUN=\"mpirun -ppn 8\"\n$RUN ./a", "line 1 "},
        {"NP=`expr $SLURM_JOB_NUM_NODES \\* 8`\nmpirun -np ${NP} ./a", "32 tasks instead of 16"},
        {"cat <<END\nit's\nEND\nout=$(srun -n$((SLURM_NNODES*4)) ./a)", "line 4 "},
        {"test -e x || srun -n1 -c8 ./a", "a task of 8 CPUs does not fit a lane"},
        {"srun -J x --ntasks 5 -c 3 ./a", "5 tasks do not fit 4 lanes of 1"},
    };
    struct script_verdict verdict;
    struct errmsg err;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(check(cases[i][0], 8, &verdict, &err), -1);
        assert_non_null(strstr(err.text, cases[i][1]));
    }
    assert_int_equal(check("mpirun -ppn $SLURM_NTASKS_PER_NODE ./a", 7, &verdict, &err), -1);
    assert_non_null(strstr(err.text, "which is not set"));
}

static void the_neediest_step_decides_the_memory(void **state)
{
    (void)state;
    const struct {
        const char *script;
        long memory_mb;
    } cases[] = {
        {"srun ./a", 4000}, {"srun ./a; srun -n1 ./b", 8000}, {"srun -n1 --mem=5G ./b", 5120}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct script_verdict verdict;
        assert_int_equal(check(cases[i].script, 8, &verdict, NULL), 0);
        assert_int_equal(verdict.memory_per_node_mb, cases[i].memory_mb);
    }
}

/* Any text is read to its end, and one that is too long is not read. */
static void any_text_is_survived(void **state)
{
    (void)state;
    static const char *const pieces[] = {"srun ",
                                         "mpirun ",
                                         "-n",
                                         "-N ",
                                         "--mem=",
                                         "--mca ",
                                         "--map-by ",
                                         "ppr:",
                                         ":",
                                         "$(",
                                         "$((",
                                         "${",
                                         ")",
                                         "}",
                                         "`",
                                         "'",
                                         "\"",
                                         "\\",
                                         "\n",
                                         " ",
                                         "#",
                                         "=",
                                         "-",
                                         "*",
                                         "/",
                                         "0",
                                         "7",
                                         "G",
                                         "SLURM_NNODES",
                                         "2147483647",
                                         "\xff",
                                         "-c",
                                         "--gpus=",
                                         "x"};
    char *text = calloc(SCRIPT_MAX_BYTES + 64, 1);
    struct script_verdict verdict;
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        char *end = text;
        for (int i = round % 100 ? 20 : 3000; i > 0; i--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % ARRAY_LENGTH(pieces)]);
        struct errmsg err;
        if (check(text, 8, &verdict, &err) < 0)
            assert_non_null(strstr(err.text, "of the script: "));
    }
    memset(text, ' ', SCRIPT_MAX_BYTES + 1);
    assert_int_equal(check(text, 8, &verdict, NULL), 0);
    assert_false(verdict.is_plain);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_is_followed),
        cmocka_unit_test(ordinary_scripts_are_plain),
        cmocka_unit_test(signs_of_geometry_are_not_plain),
        cmocka_unit_test(a_step_that_would_differ_is_named),
        cmocka_unit_test(the_neediest_step_decides_the_memory),
        cmocka_unit_test(any_text_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
