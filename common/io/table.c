#include "common/io/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/io/cells.h"
#include "common/io/numeral.h"
#include "common/util/array.h"

#define BLANKS " \t"
#define ABSENT (-1)

static const char separators[] = ",;\t| ";

struct table {
    struct lines *lines;
    char *name;
    const struct table_column *columns;
    int places[CELLS_MAX]; /* for each wanted column, its cell or ABSENT */
    char *header;          /* the original line; NULL if the file has none */
    int width;             /* cells in a row, without empty ones at the end */
    int header_count;      /* with them */
    bool row_pending;      /* the search for a header ended on a row of data */
    size_t *ragged_rows;   /* NULL if they are refused */
    struct numeral_style style;

    long line;
    long line_bytes;    /* of the latest line */
    long skipped_bytes; /* less those of the rows */
    struct cells row;
};

int table_refuse(const struct table *table, struct errmsg *err, const char *format, ...)
{
    struct errmsg cause;
    va_list args;
    va_start(args, format);
    vsnprintf(cause.text, sizeof cause.text, format, args);
    va_end(args);
    return error_set(err, "%s: line %ld: %s", table->name, table->line, cause.text);
}

static int locate_error(const struct table *table, struct errmsg *err)
{
    return error_wrap(err, "%s: line %ld", table->name, table->line);
}

static bool is_among(const char *text, const char *const words[])
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

/* Finding the header */

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || (c & 0x80);
}

static bool cell_is_named(const char *cell, const char *name)
{
    for (; name; cell++, name++) {
        while (*cell && !strchr("([", *cell) && !is_name_character(*cell))
            cell++;
        while (*name && !is_name_character(*name))
            name++;
        if (!*name)
            return !is_name_character(*cell);
        if (tolower((unsigned char)*cell) != tolower((unsigned char)*name))
            break;
    }
    return false;
}

static int find_cell(const struct table *table, const char *name, int from)
{
    for (int i = from; i < table->row.count; i++)
        if (cell_is_named(table->row.items[i], name))
            return i;
    return ABSENT;
}

/* Tries the row as a header. Returns how many wanted columns it has, and sets *missing to the first
 * required one that it lacks. */
static int place_by_name(struct table *table, const char **missing)
{
    int found = 0;
    *missing = NULL;
    for (int i = 0; table->columns[i].name; i++) {
        const struct table_column *column = &table->columns[i];
        table->places[i] = find_cell(table, column->name, 0);
        if (table->places[i] == ABSENT)
            table->places[i] = find_cell(table, column->alias, 0);
        if (table->places[i] != ABSENT)
            found++;
        else if (!column->optional && !*missing)
            *missing = column->name;
    }
    return found;
}

/* Accepts the row as data if it is all numbers, and has a cell at every position. */
static bool place_by_position(struct table *table)
{
    int width = cells_filled_width(&table->row), needed = 0;
    for (int i = 0; i < width; i++) {
        const char *cell = table->row.items[i];
        if (!strpbrk(cell, "0123456789") || cell[strspn(cell, "0123456789+-.,eE")])
            return false;
    }
    for (int i = 0; table->columns[i].name; i++) {
        table->places[i] = table->columns[i].position - 1;
        needed = MAX(needed, table->columns[i].position);
    }
    return needed > 0 && width >= needed;
}

static int check_header(const struct table *table, struct errmsg *err)
{
    for (int i = 0; table->columns[i].name; i++) {
        if (table->places[i] == ABSENT)
            continue;
        const struct table_column *column = &table->columns[i];
        const char *cell = table->row.items[table->places[i]];
        const char *name = cell_is_named(cell, column->name) ? column->name : column->alias;
        if (find_cell(table, name, table->places[i] + 1) != ABSENT)
            return table_refuse(table, err, "two columns are named '%s'", name);
        const char *unit = strpbrk(cell, "([");
        if (unit && column->unit && !cell_is_named(unit + 1, column->unit))
            return table_refuse(table, err, "the column '%.64s' must be in the unit '%s'", cell,
                                column->unit);
    }
    return 0;
}

/* The line that came nearest to being the header, for the message when none is. */
struct near_miss {
    int found;
    long line;
    const char *missing;
};

/* Tries each separator. Returns whether the line is the header or the first row of numbers. */
static bool starts_table(struct table *table, const char *text, struct near_miss *nearest)
{
    for (const char *separator = separators; *separator; separator++) {
        table->row.separator = *separator;
        /* sacct quotes nothing, and a job's name may start with a quotation mark. */
        table->row.quoting = *separator != '|' || *text == '"';
        /* A title may have a stray quotation mark, so no cell continues in the next line. */
        if (cells_split(&table->row, text, NULL, NULL) < 0)
            continue;
        /* A title that happens to use the columns' names is not a header. */
        bool prose = *separator == ' ' && strpbrk(text, ",;:");
        const char *missing = NULL;
        int found = prose ? 0 : place_by_name(table, &missing);
        if (found > 0 && !missing)
            return true;
        if (found > nearest->found)
            *nearest = (struct near_miss){found, table->line, missing};
        if ((table->row_pending = place_by_position(table)))
            return true;
    }
    return false;
}

static int refuse_missing_header(struct table *table, const struct near_miss *nearest,
                                 struct errmsg *err)
{
    char names[256] = "";
    for (const struct table_column *column = table->columns; column->name; column++) {
        size_t used = strlen(names);
        if (!column->optional)
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", column->name);
    }
    if (nearest->line == 0)
        return error_set(err, "%s: there is nothing to read; expected the columns %s", table->name,
                         names);
    table->line = nearest->line;
    if (nearest->found == 0)
        return table_refuse(table, err, "expected a header with the columns %s", names);
    return table_refuse(table, err, "the column '%s' is missing; expected %s", nearest->missing,
                        names);
}

static int next_line(struct table *table, const char **text, struct errmsg *err)
{
    if (table->skipped_bytes > TABLE_MAX_SKIPPED_BYTES) {
        table_refuse(table, err, "there are over %ld MiB of blank lines and comments",
                     TABLE_MAX_SKIPPED_BYTES >> 20);
        return -1;
    }
    int status = lines_next(table->lines, text, err);
    if (status != 0)
        table->line = lines_number(table->lines);
    /* A line counts as skipped until it proves to be a row. */
    table->line_bytes = status > 0 ? (long)strlen(*text) + 1 : 0;
    table->skipped_bytes += table->line_bytes;
    return status < 0 ? locate_error(table, err) : status;
}

static bool header_is_optional(const struct table *table)
{
    for (const struct table_column *column = table->columns; column->name; column++)
        if (column->position > 0)
            return true;
    return false;
}

static int find_header(struct table *table, struct errmsg *err)
{
    struct near_miss nearest = {0};
    const char *text;
    int status = 0;
    for (int titles = 0;
         titles <= TABLE_MAX_TITLE_LINES && (status = next_line(table, &text, err)) > 0;) {
        const char *first = text + strspn(text, BLANKS);
        if (*first == '\0' || (*first == ';' && header_is_optional(table)))
            continue;
        /* NumPy and gnuplot users write the header as a comment. */
        bool comment = first[0] == '#' && first[1] == ' ';
        if (starts_table(table, comment ? first + 2 : text, &nearest)) {
            if (comment && table->row_pending) {
                table->row_pending = false;
                continue;
            }
            table->width = cells_filled_width(&table->row);
            table->header_count = table->row.count;
            table->style.semicolons = table->row.separator == ';';
            if (table->row_pending)
                return 0;
            table->header = strdup(text);
            return table->header ? check_header(table, err) : error_set(err, "out of memory");
        }
        /* A damaged first row must not be silently skipped as a title. */
        if (header_is_optional(table) && isdigit((unsigned char)*first) && strstr(first, " -1"))
            return table_refuse(table, err, "the row is truncated, or is not all numbers");
        titles += *first != '#' && *first != ';';
        if (nearest.line == 0)
            nearest.line = table->line;
    }
    return status < 0 ? -1 : refuse_missing_header(table, &nearest, err);
}

struct table *table_open(const char *path, const struct table_column *columns, struct errmsg *err)
{
    struct table *table = calloc(1, sizeof *table);
    if (!table || !(table->name = strdup(strcmp(path, "-") == 0 ? "standard input" : path))) {
        error_format(err, "out of memory");
    } else if (!(table->lines = lines_open(path, err))) {
        error_prepend(err, "cannot read %s", table->name);
    } else {
        table->columns = columns;
        if (find_header(table, err) == 0)
            return table;
    }
    table_close(table);
    return NULL;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    lines_close(table->lines);
    free(table->header);
    free(table->name);
    free(table);
}

/* Rows */

/* Comments, rules, code fences, and the header again where files were joined. */
static bool is_decoration(const struct table *table, const char *text)
{
    const char *first = text + strspn(text, BLANKS);
    if (isdigit((unsigned char)*first))
        return false;
    if (first[0] == '#' && (first[1] == ' ' || !strchr(first, table->row.separator)))
        return true;
    if (first[0] == ';' && (table->row.separator != ';' || !table->header))
        return true;
    return (strstr(first, "---") && first[strspn(first, "-:|+" BLANKS)] == '\0') ||
           strcmp(first, "```") == 0 || (table->header && strcmp(text, table->header) == 0);
}

/* If the first column is not read, nothing else would tell a row of totals from data. */
static bool is_total(const struct table *table)
{
    static const char *const labels[] = {"total", "totals", "sum", "average", "mean", NULL};
    for (int i = 0; table->columns[i].name; i++)
        if (table->places[i] == 0)
            return false;
    return table->row.separator != '|' && is_among(table->row.items[0], labels);
}

int table_next(struct table *table, struct errmsg *err)
{
    if (table->row_pending) {
        table->row_pending = false;
        return 1;
    }
    const char *text;
    int status;
    while ((status = next_line(table, &text, err)) > 0) {
        if (is_decoration(table, text))
            continue;
        if (cells_split(&table->row, text, table->width ? table->lines : NULL, err) < 0)
            return locate_error(table, err);
        int filled = cells_filled_width(&table->row);
        if (filled == 0)
            continue;
        bool ragged = filled > table->width || table->row.count < table->width;
        if (table->ragged_rows && (ragged || table->row.count > table->header_count)) {
            ++*table->ragged_rows;
            continue;
        }
        if (ragged)
            return table_refuse(table, err, "expected %d cells, but found %d", table->width,
                                filled > table->width ? filled : table->row.count);
        if (is_total(table))
            return table_refuse(table, err, "'%s' seems to start a row of totals; remove it",
                                table->row.items[0]);
        table->skipped_bytes -= 2 * table->line_bytes;
        return 1;
    }
    return status;
}

void table_skip_ragged_rows(struct table *table, size_t *count)
{
    if (table->row.separator == '|' && !table->row.quoting)
        table->ragged_rows = count;
}

bool table_has_header(const struct table *table)
{
    return table->header != NULL;
}

bool table_has_column(const struct table *table, int column)
{
    return table->places[column] != ABSENT;
}

long table_line(const struct table *table)
{
    return table->line;
}

const char *table_name(const struct table *table)
{
    return table->name;
}

/* Cells */

/* Skips apostrophes, so that a text which starts with one also reads back unchanged. */
static bool is_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@\t\r\n", *text);
}

const char *table_text(const struct table *table, int column)
{
    if (!table_has_column(table, column))
        return "";
    const char *text = table->row.items[table->places[column]];
    return *text == '\'' && is_formula(text) ? text + 1 : text;
}

bool table_is_missing(const struct table *table, int column)
{
    static const char *const words[] = {"", "-", "na", "n/a", "#n/a", "nan", "null", NULL};
    const char *text = table_text(table, column);
    return !isdigit((unsigned char)*text) && is_among(text, words);
}

static int refuse_cell(const struct table *table, int column, struct errmsg *err)
{
    if (*table_text(table, column) == '\0')
        error_format(err, "the cell is empty");
    error_prepend(err, "column %s", table->columns[column].name);
    return locate_error(table, err);
}

int table_number(struct table *table, int column, double min, double max, double *value,
                 struct errmsg *err)
{
    if (numeral_read(&table->style, table_text(table, column), min, max, value, err) < 0)
        return refuse_cell(table, column, err);
    return 0;
}

int table_whole(struct table *table, int column, long min, long max, long *value,
                struct errmsg *err)
{
    if (numeral_read_whole(&table->style, table_text(table, column), min, max, value, err) < 0)
        return refuse_cell(table, column, err);
    return 0;
}

void table_write_cell(FILE *out, const char *text)
{
    /* Semicolons and tabs are quoted too, since some spreadsheets split at them. */
    bool quoted = *text == '#' || strpbrk(text, ",;\"\t\r\n");
    if (quoted)
        putc('"', out);
    if (is_formula(text))
        putc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', out);
        putc(*text, out);
    }
    if (quoted)
        putc('"', out);
}
