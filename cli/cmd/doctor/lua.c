/* Checks the site's cli_filter.lua and job_submit.lua, and the site table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cmd/doctor/doctor.h"
#include "common/io/file.h"
#include "model/submit/site_table.h"

#define SCRIPT_MAX_BYTES ((size_t)4 << 20)
#define TABLE_MAX_AGE_S (2L * 86400)

/* The first quoted text after `start`, in a line that is no comment; or "". */
static struct conf_text quoted_after(const char *script, const char *start, const char *ending,
                                     const char **rest)
{
    struct conf_text found = {""};
    for (const char *at = script; at && (at = strstr(at, start)); at++) {
        const char *line = at, *quote = at + strcspn(at, "\"'\n");
        while (line > script && line[-1] != '\n')
            line--;
        if (memmem(line, (size_t)(at - line), "--", 2) || !*quote || *quote == '\n')
            continue;
        snprintf(found.text, sizeof found.text, "%.*s", (int)strcspn(quote + 1, "\"'\n"),
                 quote + 1);
        *rest = quote;
        if (strstr(found.text, ending))
            return found;
    }
    return (struct conf_text){""};
}

static void check_table(struct doctor *doctor, const char *script)
{
    const char *rest;
    struct conf_text named = quoted_after(script, "weft_site_table", "/", &rest);
    const char *path = named.text[0] ? named.text : SITE_TABLE_PATH;
    struct errmsg err;
    struct stat status;
    char *text = file_read(path, SITE_TABLE_MAX_BYTES, &(size_t){0}, &err);
    struct site_table *table = text ? site_table_parse(text, &err) : NULL;
    /* Only the controller's host needs the table. */
    bool is_controller = access(conf_value(&doctor->slurm, "StateSaveLocation").text, F_OK) == 0;
    if (!table && is_controller)
        finding_fix(
            doctor_find(doctor, GRADE_FAILURE, PAIRING, "cannot read %s: %s", path, err.text),
            "weft site-table --output %s", path);
    else if (table && stat(path, &status) == 0 && time(NULL) - status.st_mtime > TABLE_MAX_AGE_S)
        finding_fix(doctor_find(doctor, GRADE_WARNING, PAIRING, "%s is over two days old", path),
                    "systemctl enable --now weft-site-table.timer");
    site_table_destroy(table);
    free(text);
}

static bool check_script(struct doctor *doctor, const char *name, const char *function)
{
    char own[64];
    const char *rest = NULL;
    snprintf(own, sizeof own, "weft/lua/%s", name);
    struct conf_text path = conf_path_beside(doctor->conf_path, name);
    char *script = file_read(path.text, SCRIPT_MAX_BYTES, &(size_t){0}, NULL);
    struct conf_text loaded = quoted_after(script, "dofile", own, &rest);
    if (loaded.text[0] && access(loaded.text, R_OK) < 0)
        finding_fix(doctor_find(doctor, GRADE_FAILURE, PAIRING, "%s loads %s, which is missing",
                                path.text, loaded.text),
                    "apt install weft-lua");
    if (loaded.text[0] && strstr(rest, function))
        finding_fix(
            doctor_find(doctor, GRADE_FAILURE, PAIRING,
                        "%s defines its own function after Weft's lines, and so replaces Weft's",
                        path.text),
            "%s: move Weft's two lines to the end", name);
    if (loaded.text[0] && strcmp(name, "job_submit.lua") == 0)
        check_table(doctor, script);
    free(script);
    return loaded.text[0];
}

bool check_lua_scripts(struct doctor *doctor)
{
    bool filters = check_script(doctor, "cli_filter.lua", "function slurm_cli_pre_submit");
    bool admits = check_script(doctor, "job_submit.lua", "function slurm_job_submit");
    if (admits && !filters)
        finding_fix(
            doctor_find(
                doctor, GRADE_WARNING, PAIRING,
                "cli_filter.lua does not load Weft's, so jobs from this host are not reshaped"),
            "cli_filter.lua: add the two lines from doc/lua.md");
    return filters || admits;
}
