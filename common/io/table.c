#include "common/io/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/io/lines.h"
#include "common/io/numeral.h"
#include "common/util/array.h"

#define BLANKS " \t"
#define ABSENT (-1)

/* A blank stands for any run of blanks and tabs. */
static const char separators[] = ",;\t| ";

struct table {
    struct lines *lines;
    char *name;
    const struct table_column *columns;
    int places[TABLE_MAX_COLUMNS]; /* for each wanted column, its cell or ABSENT */
    char *header;                  /* the line as it stood; NULL if the file has none */
    int width;                     /* cells in a row, without empty ones at the end */
    char separator;
    bool quoting;
    bool row_waiting; /* the search for a header ended on a row of data */
    struct numeral_style style;

    long line;
    int cell_count;
    const char *cells[TABLE_MAX_COLUMNS];
    char store[LINES_MAX_BYTES + 2];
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

/* Cutting a line into cells */

static bool is_padding(const struct table *table, char c)
{
    return c == ' ' || (c == '\t' && table->separator != '\t');
}

static const char *skip_padding(const struct table *table, const char *text)
{
    while (is_padding(table, *text))
        text++;
    return text;
}

static bool ends_cell(const struct table *table, char c)
{
    return c == '\0' || c == table->separator || (c == '\t' && table->separator == ' ');
}

/* Copies what follows an opening quote, and moves both pointers on. */
static int copy_quoted(struct table *table, const char **text, char **out, struct errmsg *err)
{
    const char *in = *text + 1;
    while (*in != '"' || in[1] == '"') {
        if (*out >= table->store + LINES_MAX_BYTES)
            return error_set(err, "a quotation mark is not closed within the limit of 1 MiB");
        if (*in) {
            *(*out)++ = *in;
            in += *in == '"' ? 2 : 1;
            continue;
        }
        /* Only in data may a cell go on in the next line: a title may hold a stray mark. */
        int status = table->width ? lines_next(table->lines, &in, err) : 0;
        if (status <= 0)
            return status < 0 ? -1 : error_set(err, "a quotation mark is never closed");
        *(*out)++ = '\n';
    }
    *text = table->separator == ' ' ? in + 1 : skip_padding(table, in + 1);
    if (!ends_cell(table, **text))
        return error_set(err, "text follows a closing quotation mark");
    return 0;
}

static int split(struct table *table, const char *text, struct errmsg *err)
{
    char *out = table->store;
    const char *limit = table->store + sizeof table->store - 1;
    for (table->cell_count = 0;; text++) {
        if (table->cell_count == TABLE_MAX_COLUMNS)
            return error_set(err, "there are more than %d columns", TABLE_MAX_COLUMNS);
        char *cell = out;
        text = skip_padding(table, text);
        if (*text == '"' && table->quoting && copy_quoted(table, &text, &out, err) < 0)
            return -1;
        while (out < limit && !ends_cell(table, *text))
            *out++ = *text++;
        if (out >= limit)
            return error_set(err, "the row is longer than the limit of 1 MiB");
        while (out > cell && (out[-1] == ' ' || out[-1] == '\t'))
            out--;
        *out++ = '\0';
        table->cells[table->cell_count++] = skip_padding(table, cell);
        if (*text == '\0')
            return 0;
    }
}

static int filled_width(const struct table *table)
{
    int width = table->cell_count;
    while (width > 0 && table->cells[width - 1][0] == '\0')
        width--;
    return width;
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
    for (int i = from; i < table->cell_count; i++)
        if (cell_is_named(table->cells[i], name))
            return i;
    return ABSENT;
}

/* Takes the cells for a header. Returns how many wanted columns it has, and names in *lacking the
 * first required one that it has not. */
static int place_by_name(struct table *table, const char **lacking)
{
    int found = 0;
    *lacking = NULL;
    for (int i = 0; table->columns[i].name; i++) {
        const struct table_column *column = &table->columns[i];
        table->places[i] = find_cell(table, column->name, 0);
        if (table->places[i] == ABSENT)
            table->places[i] = find_cell(table, column->alias, 0);
        if (table->places[i] != ABSENT)
            found++;
        else if (!column->optional && !*lacking)
            *lacking = column->name;
    }
    return found;
}

/* Takes the cells for data, if they are all numbers and reach every position. */
static bool place_by_position(struct table *table)
{
    int width = filled_width(table), needed = 0;
    for (int i = 0; i < width; i++) {
        const char *cell = table->cells[i];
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
        const char *cell = table->cells[table->places[i]];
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
    const char *lacking;
};

/* Tries each separator. Returns whether the line is the header or the first row of numbers. */
static bool starts_table(struct table *table, const char *text, struct near_miss *nearest)
{
    for (const char *separator = separators; *separator; separator++) {
        table->separator = *separator;
        /* sacct quotes nothing, and a job's name may start with a quotation mark. */
        table->quoting = *separator != '|' || *text == '"';
        if (split(table, text, NULL) < 0)
            continue;
        /* A title that happens to use the columns' names is not a header. */
        bool prose = *separator == ' ' && strpbrk(text, ",;:");
        const char *lacking = NULL;
        int found = prose ? 0 : place_by_name(table, &lacking);
        if (found > 0 && !lacking)
            return true;
        if (found > nearest->found)
            *nearest = (struct near_miss){found, table->line, lacking};
        if ((table->row_waiting = place_by_position(table)))
            return true;
    }
    return false;
}

static int refuse_headless(struct table *table, const struct near_miss *nearest, struct errmsg *err)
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
    return table_refuse(table, err, "the column '%s' is missing; expected %s", nearest->lacking,
                        names);
}

static int next_line(struct table *table, const char **text, struct errmsg *err)
{
    int status = lines_next(table->lines, text, err);
    if (status != 0)
        table->line = lines_number(table->lines);
    return status < 0 ? locate_error(table, err) : status;
}

static bool allows_headless(const struct table *table)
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
        if (*first == '\0' || (*first == ';' && allows_headless(table)))
            continue;
        /* NumPy and gnuplot users write the header as a comment. */
        bool comment = first[0] == '#' && first[1] == ' ';
        if (starts_table(table, comment ? first + 2 : text, &nearest)) {
            if (comment && table->row_waiting) {
                table->row_waiting = false;
                continue;
            }
            table->width = filled_width(table);
            table->style.semicolons = table->separator == ';';
            if (table->row_waiting)
                return 0;
            table->header = strdup(text);
            return table->header ? check_header(table, err) : error_set(err, "out of memory");
        }
        /* Were a damaged first row taken for a title, it would be lost without a word. */
        if (allows_headless(table) && isdigit((unsigned char)*first) && strstr(first, " -1"))
            return table_refuse(table, err, "the row is cut short, or is not all numbers");
        titles += *first != '#' && *first != ';';
        if (nearest.line == 0)
            nearest.line = table->line;
    }
    return status < 0 ? -1 : refuse_headless(table, &nearest, err);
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
    if (first[0] == '#' && (first[1] == ' ' || !strchr(first, table->separator)))
        return true;
    if (first[0] == ';' && (table->separator != ';' || !table->header))
        return true;
    return (strstr(first, "---") && first[strspn(first, "-:|+" BLANKS)] == '\0') ||
           strcmp(first, "```") == 0 || (table->header && strcmp(text, table->header) == 0);
}

/* A label in a column that nobody reads would let a row of totals pass for data. */
static bool is_total(const struct table *table)
{
    static const char *const labels[] = {"total", "totals", "sum", "average", "mean", NULL};
    for (int i = 0; table->columns[i].name; i++)
        if (table->places[i] == 0)
            return false;
    return table->separator != '|' && is_among(table->cells[0], labels);
}

int table_next(struct table *table, struct errmsg *err)
{
    if (table->row_waiting) {
        table->row_waiting = false;
        return 1;
    }
    const char *text;
    int status;
    while ((status = next_line(table, &text, err)) > 0) {
        if (is_decoration(table, text))
            continue;
        if (split(table, text, err) < 0)
            return locate_error(table, err);
        int filled = filled_width(table);
        if (filled == 0)
            continue;
        if (filled > table->width || table->cell_count < table->width)
            return table_refuse(table, err, "expected %d cells, but found %d", table->width,
                                filled > table->width ? filled : table->cell_count);
        if (is_total(table))
            return table_refuse(table, err, "'%s' seems to start a row of totals; remove it",
                                table->cells[0]);
        return 1;
    }
    return status;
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

/* Looking past apostrophes lets a text that starts with one come back unchanged too. */
static bool is_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@\t\r\n", *text);
}

const char *table_text(const struct table *table, int column)
{
    if (!table_has_column(table, column))
        return "";
    const char *text = table->cells[table->places[column]];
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
