#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <zlib.h>

#include "common/io/lines.h"
#include "common/io/table.h"
#include "common/util/array.h"

enum {
    NAME,
    SECONDS
};
static const struct table_column named[] = {
    {.name = "name", .alias = "job"}, {.name = "seconds", .unit = "s"}, {0}};
static const struct table_column placed[] = {
    {.name = "name", .position = 1}, {.name = "seconds", .position = 3}, {0}};

/* The rows as "name=seconds;...", or the error without the file's name. */
static const char *read_bytes(const struct table_column *columns, const void *bytes, size_t size)
{
    static struct errmsg result;
    char path[32];
    int fd = memfd_create("table", 0);
    assert_int_equal(write(fd, bytes, size), size);
    snprintf(path, sizeof path, "/dev/fd/%d", fd);

    result.text[0] = '\0';
    struct table *table = table_open(path, columns, &result);
    int status = table ? 1 : -1;
    double seconds;
    while (status > 0 && (status = table_next(table, &result)) > 0) {
        if (table_number(table, SECONDS, -1e6, 1e6, &seconds, &result) < 0)
            status = -1;
        else
            error_format(&result, "%s%s=%g;", result.text, table_text(table, NAME), seconds);
    }
    table_close(table);
    close(fd);
    return status < 0 ? strstr(result.text, ": ") + 2 : result.text;
}

static const char *read_text(const char *text)
{
    return read_bytes(named, text, strlen(text));
}

static void a_table_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    const char *texts[] = {
        "name,seconds\na,1.5\nb,2\n",
        "name,seconds\r\na,1.5\r\nb,2",
        "name,seconds\ra,1.5\rb,2\r",
        "\xEF\xBB\xBFName , SECONDS (s)\n a , 1.5 \n\n  \nb,2e0\n,\n",
        "seconds,note,job,\n1.5,\"x,\ny\",a,\n2,,b,\n",
        "sep=;\nname;seconds\na;1,5\nb;2\n;\n",
        "\"name\",\"seconds\"\n\"a\",\"1,5\"\n\"b\",\"2\"\n",
        "name\tnote\tseconds\na\t\t1,5\nb\tx y\t2\n",
        "Name|Note|Seconds\na|\"x|1.5\nb||2\n",
        "| name | seconds |\n|---|--:|\n| a | 1.5 |\n| b | 2 |\n",
        "# name  seconds\n  a   1.5\n# later\nb\t2 \n",
        "Timings: name and seconds\n\"Exported,today\n\nname,seconds\na,1.5\nb,2\n",
        "```\nname,seconds\na,1.5\n\xEF\xBB\xBFname,seconds\nb,2\n```\n",
        ";name;seconds\n;a;1.5\n1;b;2\n",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_string_equal(read_text(texts[i]), "a=1.5;b=2;");
}

static void what_is_ambiguous_or_damaged_is_refused_with_its_line(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"", "there is nothing to read"},
        {"a,1\n", "line 1: expected a header with the columns name, seconds"},
        {"title\nname,time\n", "line 2: the column 'seconds' is missing"},
        {"name,seconds,Seconds\n", "line 1: two columns are named 'seconds'"},
        {"name,seconds [ms]\n", "line 1: the column 'seconds [ms]' must be in the unit 's'"},
        {"name,seconds\na,1,5\n", "line 2: expected 2 cells, but found 3"},
        {"name,seconds\r\n\r\na\r\n", "line 3: expected 2 cells, but found 1"},
        {"name,seconds\na,\"1,234\"\n", "line 2: column seconds: '1,234' may have"},
        {"name;seconds\na;1,5\nb;1.234\n", "line 3: column seconds: '1.234' has a point"},
        {"name;seconds\na;1.234,5\n", "thousands separators"},
        {"name,seconds\na,\n", "line 2: column seconds: the cell is empty"},
        {"name,seconds\na,nan\n", "'nan' is not a finite number"},
        {"name,seconds\na,1e7\n", "is not between"},
        {"name,seconds\n\"a,1\nb,2\n", "line 2: a quotation mark is never closed"},
        {"name,seconds\n\"a\"b,1\n", "line 2: text follows a closing quotation mark"},
        {"id,name,seconds\n1,a,1\nTotal,,1\n", "line 3: 'Total' seems to start a row of totals"},
        {"PK\3\4", "save the table as CSV"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_contains(read_text(cases[i][0]), cases[i][1]);
    assert_contains(read_bytes(named, "name,seconds\na\0,1\n", 18), "line 2: there is a NUL");
}

static void rows_of_numbers_need_no_header_where_columns_have_positions(void **state)
{
    (void)state;
    const char *trace = "; name seconds\n;\n  7  -1 1,5\n; note\n8\t-1  2\n";
    assert_string_equal(read_bytes(placed, trace, strlen(trace)), "7=1.5;8=2;");
    trace = "7 -1 x\n8 -1 2\n";
    assert_contains(read_bytes(placed, trace, strlen(trace)), "line 1: the row is truncated");
    trace = "seconds|name\n3|a\n";
    assert_string_equal(read_bytes(placed, trace, strlen(trace)), "a=3;");
}

static void utf16_is_read_with_or_without_a_mark(void **state)
{
    (void)state;
    uint16_t text[] = u"\uFEFFname\tseconds\r\n\u00E9\U0001F600\t1\r\n";
    const char *expected = "\xC3\xA9\xF0\x9F\x98\x80=1;";
    for (int order = 0; order < 2; order++) {
        assert_string_equal(read_bytes(named, text, sizeof text - 2), expected);
        assert_string_equal(read_bytes(named, text + 1, sizeof text - 4), expected);
        for (size_t i = 0; i < ARRAY_LENGTH(text); i++)
            text[i] = __builtin_bswap16(text[i]);
    }
}

static void utf16_is_read_across_chunks_unless_it_is_damaged(void **state)
{
    (void)state;
    static uint16_t text[100000] = u"name,seconds,note\na,1,";
    size_t length = 22;
    text[length++] = 'x'; /* so that a chunk ends inside a surrogate pair */
    while (length + 2 <= ARRAY_LENGTH(text)) {
        text[length++] = 0xD83D;
        text[length++] = 0xDE00;
    }
    assert_string_equal(read_bytes(named, text, 2 * length), "a=1;");
    assert_string_equal(read_bytes(named, text, 2 * length + 1), "a=1;");
    assert_contains(read_bytes(named, text, 2 * length - 2), "line 2: its UTF-16 text is damaged");
    text[length / 2] = 'x';
    assert_contains(read_bytes(named, text, 2 * length), "line 2: its UTF-16 text is damaged");
}

static void gzip_is_read_unless_it_is_truncated(void **state)
{
    (void)state;
    unsigned char packed[256];
    int fd = memfd_create("packed", 0);
    gzFile file = gzdopen(dup(fd), "wb");
    gzputs(file, "name,seconds\na,1\n");
    gzclose(file);
    size_t size = (size_t)pread(fd, packed, sizeof packed, 0);
    close(fd);
    assert_string_equal(read_bytes(named, packed, size), "a=1;");
    assert_contains(read_bytes(named, packed, size - 6), "truncated");
}

static void lines_are_counted_across_chunks_and_limited_in_length(void **state)
{
    (void)state;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("name,seconds \r\n", out);
    for (int i = 0; i < 100000; i++)
        fputs("\r\n", out);
    for (size_t i = 0; i <= LINES_MAX_BYTES; i++)
        putc('x', out);
    fclose(out);
    assert_contains(read_bytes(named, text, size), "line 100002: the line is longer than");
    free(text);
}

/* Reads a gzip file of a header and `count` copies of `piece`. Returns its rows, or the error. */
static const char *read_repeated(const char *header, const char *piece, long count)
{
    static struct errmsg result;
    static char block[1 << 16];
    long in_block = (long)(sizeof block / strlen(piece)), rows = 0;
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = piece[i % strlen(piece)];
    int fd = memfd_create("table", 0);
    gzFile file = gzdopen(dup(fd), "wb");
    gzputs(file, header);
    for (; count > 0; count -= in_block)
        gzfwrite(block, strlen(piece), (size_t)MIN(count, in_block), file);
    gzclose(file);

    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    struct table *table = table_open(path, named, &result);
    int status = -1;
    while (table && (status = table_next(table, &result)) > 0)
        rows++;
    if (status == 0)
        error_format(&result, "%ld rows", rows);
    table_close(table);
    close(fd);
    return result.text;
}

static void lines_that_are_skipped_have_a_limit_that_grows_with_the_rows(void **state)
{
    (void)state;
    const char *header = "name,seconds\n";
    const char *skipped[] = {"\n", "# note\n", ",\n", "---\n", header};
    for (size_t i = 0; i < ARRAY_LENGTH(skipped); i++) {
        long count = TABLE_MAX_SKIPPED_BYTES / (long)strlen(skipped[i]) + 2;
        assert_contains(read_repeated(header, skipped[i], count), "4 MiB of blank lines");
    }
    assert_contains(read_repeated("", "\n", 5000000), "4 MiB of blank lines");
    assert_string_equal(read_repeated(header, "a long name,1\n# a comment\n\n", 400000),
                        "400000 rows");

    char padded[4096];
    snprintf(padded, sizeof padded, "a,%4000d\n", 1);
    assert_contains(read_repeated(header, padded, 17000), "expands over 200 times");
}

static void written_cells_come_back_and_are_never_formulas(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"plain", "plain"}, {"=1+1", "'=1+1"}, {"@a;b", "\"'@a;b\""},
        {"'-x", "''-x"},    {"'tis", "'tis"},  {"a\"b\nc", "\"a\"\"b\nc\""},
        {"# a", "\"# a\""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char cell[32], text[64], expected[64];
        FILE *out = fmemopen(cell, sizeof cell, "w");
        table_write_cell(out, cases[i][0]);
        fclose(out);
        assert_string_equal(cell, cases[i][1]);
        snprintf(text, sizeof text, "name,seconds\n%s,1\n", cell);
        snprintf(expected, sizeof expected, "%s=1;", cases[i][0]);
        assert_string_equal(read_text(text), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(what_is_ambiguous_or_damaged_is_refused_with_its_line),
        cmocka_unit_test(rows_of_numbers_need_no_header_where_columns_have_positions),
        cmocka_unit_test(utf16_is_read_with_or_without_a_mark),
        cmocka_unit_test(utf16_is_read_across_chunks_unless_it_is_damaged),
        cmocka_unit_test(gzip_is_read_unless_it_is_truncated),
        cmocka_unit_test(lines_are_counted_across_chunks_and_limited_in_length),
        cmocka_unit_test(lines_that_are_skipped_have_a_limit_that_grows_with_the_rows),
        cmocka_unit_test(written_cells_come_back_and_are_never_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
