#include "model/sched/script_value.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 16
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

/* Returns `count` if there is no such variable. */
static int find_variable(const struct script_variables *variables, const char *name, size_t length)
{
    int at = 0;
    while (at < variables->count && !is_word(name, length, variables->list[at].name))
        at++;
    return at;
}

void script_set_variable(struct script_variables *variables, const char *name, long value)
{
    int at = find_variable(variables, name, strlen(name));
    if (at == variables->count) {
        if (value == SCRIPT_UNKNOWN || at == SCRIPT_MAX_VARIABLES ||
            strlen(name) >= sizeof variables->list[0].name)
            return;
        snprintf(variables->list[variables->count++].name, sizeof variables->list[0].name, "%s",
                 name);
    }
    variables->list[at].value = value;
}

/* What has been read within one pair of brackets: `sum` + `term`, and then `pending`, an operator.
 */
struct expression {
    long sum, term;
    char pending; /* 0 after an operand */
};

static const struct expression empty = {.pending = '+'};

static bool add_operand(struct expression *expression, long operand)
{
    if (operand < 0 || operand > INT_MAX)
        return false;
    switch (expression->pending) {
    case '+':
    case '-':
        expression->sum += expression->term;
        expression->term = expression->pending == '+' ? operand : -operand;
        break;
    case '*':
        expression->term *= operand;
        break;
    case '/':
        if (operand == 0)
            return false;
        expression->term /= operand;
        break;
    default:
        return false;
    }
    expression->pending = 0;
    return labs(expression->term) <= INT_MAX;
}

static long result(const struct expression *expression)
{
    long value = expression->sum + expression->term;
    return expression->pending || value < 0 || value > INT_MAX ? SCRIPT_UNKNOWN : value;
}

/* A name without a dollar is a variable only inside brackets. */
static bool add_name(struct expression *expression, const struct script_variables *variables,
                     const char *name, size_t length, bool may_be_variable)
{
    if (strspn(name, "0123456789") == length)
        return add_operand(expression, strtol(name, NULL, 10));
    if (is_word(name, length, "expr") || is_word(name, length, "echo") ||
        is_word(name, length, "bc"))
        return true;
    int at = find_variable(variables, name, length);
    return may_be_variable && at < variables->count &&
           add_operand(expression, variables->list[at].value);
}

long script_value(const struct script_variables *variables, const char *word)
{
    struct expression stack[MAX_DEPTH] = {empty};
    int depth = 0;
    for (const char *at = word; *at; at++) {
        size_t length = strspn(at, NAME_CHARACTERS);
        bool valid = true;
        if (length > 0) {
            valid = add_name(&stack[depth], variables, at, length,
                             depth > 0 || (at > word && at[-1] == '$'));
            at += length - 1;
        } else if (strchr("([{", *at)) {
            if (++depth == MAX_DEPTH)
                return SCRIPT_UNKNOWN;
            stack[depth] = empty;
        } else if (strchr(")]}", *at)) {
            if (--depth < 0)
                return SCRIPT_UNKNOWN;
            valid = add_operand(&stack[depth], result(&stack[depth + 1]));
        } else if (strchr("+-*/", *at)) {
            valid = !stack[depth].pending && (depth > 0 || word[0] == '`');
            stack[depth].pending = *at;
        } else if (at[0] == ':' && at[1] == '-' && strchr(at, '}')) {
            at = strchr(at, '}') - 1;
        } else {
            valid = isspace((unsigned char)*at) || strchr("$`|", *at);
        }
        if (!valid)
            return SCRIPT_UNKNOWN;
    }
    return depth == 0 ? result(stack) : SCRIPT_UNKNOWN;
}
