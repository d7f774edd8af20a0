#include "cli/lib/site/plugstack.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void note_line(struct plugstack *stack, const char *line)
{
    const char *word = strchrnul(line, ' ');
    struct conf_text named;
    word += *word == ' ';
    snprintf(named.text, PATH_MAX, "%.*s", (int)strcspn(word, " "), word);
    if (strcmp(basename(named.text), "weft.so") == 0 && stack->line_count++ == 0) {
        stack->plugin = named;
        snprintf(stack->line.text, PATH_MAX, "%s", line);
    }
}

int plugstack_read(struct plugstack *stack, const struct conf *slurm, const char *slurm_path,
                   struct errmsg *err)
{
    struct conf_text named = conf_value(slurm, "PlugStackConfig");
    *stack = (struct plugstack){
        .path = conf_path_beside(slurm_path, named.text[0] ? named.text : "plugstack.conf"),
        .config = node_config_defaults()};
    struct conf file = {0};
    int status = access(stack->path.text, F_OK) == 0 ? conf_read(&file, stack->path.text, err) : 0;
    for (size_t i = 0; i < file.lines.count; i++)
        note_line(stack, file.lines.items[i]);
    conf_clear(&file);

    /* The plugin's arguments follow "optional PATH". */
    stack->words = stack->line;
    char *rest = stack->words.text, *word;
    for (int i = 0; (word = strsep(&rest, " ")); i++)
        if (i >= 2)
            node_config_apply(&stack->config, word, NULL);
    return status;
}
