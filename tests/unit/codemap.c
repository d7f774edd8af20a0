/* Which addresses count as inside MPI. */
#include "tests/unit/unit.h"

#include "node/proc/codemap.h"

static char maps[] =
    "1000-2000 r-xp 00000000 08:01 11 /home/a/libmpi tests/solver\n"
    "3000-4000 r--p 00000000 08:01 12 /usr/lib/libmpi.so.40.30.4\n"
    "4000-5000 r-xp 00001000 08:01 12 /usr/lib/libmpi.so.40.30.4\n"
    "5000-6000 r-xp 00000000 08:01 13 /usr/lib/libopenblas.so.0\n"
    "6000-7000 r-xp 00000000 08:01 14 /usr/lib/openmpi3/mca_btl_vader.so (deleted)\n"
    "not a mapping\n"
    "7000-8000 r-xp 00000000 08:01 15 /usr/lib/libc.so.6\n"
    "8000-9000 rwxp 00000000 00:00 0\n"
    "9000-a000 r-xp 00000000 00:00 0  [vdso]\n"
    "a000-b000 r-xp 00000000 08:01 16 /usr/lib/libgomp.so.1\n"
    "b000-c000 r-xp 00000000 08:01 17 /usr/lib/libcuda.so.550\n"
    "c000-d000 r-xp 00000000 08:01 18 /opt/intel/libverbs-fi.so\n"
    "d000-e000 r-xp 00000000 08:01 19 /usr/lib/libompl.so.1\n";

static void code_is_known_by_the_name_of_its_library(void **state)
{
    (void)state;
    static struct codemap map;
    FILE *text = fmemopen(maps, strlen(maps), "r");
    assert_non_null(text);
    codemap_read(&map, text);
    fclose(text);

    const struct {
        uint64_t address;
        enum code_kind kind;
    } cases[] = {{0x1800, CODE_APPLICATION}, {0x3fff, CODE_APPLICATION}, {0x4000, CODE_MPI},
                 {0x4fff, CODE_MPI},         {0x5000, CODE_APPLICATION}, {0x6800, CODE_MPI},
                 {0x7800, CODE_EITHER},      {0x8800, CODE_APPLICATION}, {0x9800, CODE_EITHER},
                 {0xa800, CODE_MPI},         {0xb800, CODE_MPI},         {0xc800, CODE_MPI},
                 {0xd800, CODE_APPLICATION}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(codemap_find(&map, cases[i].address), cases[i].kind);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(code_is_known_by_the_name_of_its_library)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
