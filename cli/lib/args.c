#include "cli/lib/args.h"

#include <assert.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/util/parse.h"

enum {
    MAX_ARGS = 32,
    FIRST_CODE = 256, /* above every short option */
    HELP_COLUMN = 26
};

static void print_help(const struct usage *usage)
{
    printf("Usage: weft %s [OPTION...]%s%s\n\n%s\n\n", usage->command, usage->operands ? " " : "",
           usage->operands ? usage->operands : "", usage->about);
    for (const struct arg *arg = usage->args; arg->name; arg++) {
        int width = printf("  --%s", arg->name);
        if (arg->value_name)
            width += printf(arg->bare ? "[=%s]" : " %s", arg->value_name);
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s%s\n", HELP_COLUMN - width, "", arg->help, arg->required ? " (required)" : "");
    }
}

static int store(const struct arg *arg, const char *value, struct errmsg *err)
{
    if (arg->whole)
        return parse_long(value, (long)arg->min, (long)arg->max, arg->whole, err);
    if (arg->number)
        return parse_double(value, arg->min, arg->max, arg->number, err);
    if (arg->choice)
        return parse_choice(value, arg->choices, arg->choice, err);
    if (arg->text)
        *arg->text = value;
    else
        *arg->flag = true;
    return 0;
}

static int describe_options(const struct arg *args, struct option *options)
{
    int count = 0;
    for (; args[count].name; count++) {
        assert(count < MAX_ARGS);
        const struct arg *arg = &args[count];
        int takes = arg->flag ? no_argument : arg->bare ? optional_argument : required_argument;
        options[count] = (struct option){arg->name, takes, NULL, FIRST_CODE + count};
    }
    options[count] = (struct option){"help", no_argument, NULL, 'h'};
    return count;
}

static int read_options(const struct usage *usage, int argc, char **argv, struct errmsg *err)
{
    struct option options[MAX_ARGS + 2] = {0};
    bool given[MAX_ARGS] = {0};
    int count = describe_options(usage->args, options);
    const char *letters = usage->runs_command ? "+:h" : ":h";

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == 'h') {
            print_help(usage);
            exit(STATUS_OK);
        }
        if (code == ':')
            return error_set(err, "%s requires a value", argv[optind - 1]);
        if (code == '?' && optopt >= FIRST_CODE)
            return error_set(err, "--%s takes no value", usage->args[optopt - FIRST_CODE].name);
        if (code == '?' && optopt)
            return error_set(err, "'-%c' is not an option", optopt);
        if (code == '?')
            return error_set(err, "'%.64s' is not an option", argv[optind - 1]);
        const struct arg *arg = &usage->args[code - FIRST_CODE];
        if (store(arg, optarg ? optarg : arg->bare, err) < 0)
            return error_wrap(err, "--%s", arg->name);
        given[code - FIRST_CODE] = true;
    }
    for (int i = 0; i < count; i++)
        if (usage->args[i].required && !given[i])
            return error_set(err, "--%s is required", usage->args[i].name);

    if (argc - optind < usage->min_operands)
        return error_set(err, "expected %s", usage->operands);
    if (usage->max_operands >= 0 && argc - optind > usage->max_operands)
        return error_set(err, "unexpected argument '%.64s'", argv[optind + usage->max_operands]);
    return optind;
}

int args_parse(const struct usage *usage, int argc, char **argv)
{
    struct errmsg err;
    int first_operand = read_options(usage, argc, argv, &err);
    if (first_operand < 0) {
        output_note("%s; see 'weft %s --help'", err.text, usage->command);
        exit(STATUS_USAGE);
    }
    return first_operand;
}
