/* weft profiles: what the controller has learned of applications, and changes to it. */
#include <limits.h>
#include <string.h>

#include "cli/cmd/profiles/exchange.h"
#include "cli/cmd/profiles/request.h"
#include "cli/cmd/profiles/user.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "cli/lib/scontrol.h"
#include "common/util/array.h"
#include "store/store.h"

static int list(const struct profiles_request *request, struct errmsg *err)
{
    return page_present(request->output, selection_list, selection_print_json, &request->selection,
                        err);
}

static int explain(const struct profiles_request *request, struct errmsg *err)
{
    struct selection selection = request->selection;
    selection.with_history = true;
    return page_present(request->output, selection_explain, selection_print_json, &selection, err);
}

static int export(const struct profiles_request *request, struct errmsg *err)
{
    if (request->output.json)
        return list(request, err);
    exchange_write(&request->selection, stdout);
    return 0;
}

static const struct verb {
    const char *name;
    int (*act)(const struct profiles_request *request, struct errmsg *err);
    const char *operand; /* the required one, or NULL if a name is optional */
    const char *done;    /* the verb's past tense; NULL if it changes nothing */
    bool adds;           /* it requires neither an existing store nor a matching profile */
} verbs[] = {
    {"list", list, NULL, NULL, false},
    {"explain", explain, "NAME", NULL, false},
    {"export", export, NULL, NULL, false},
    {"pin", profiles_pin, "NAME", "pinned", true},
    {"unpin", profiles_unpin, "NAME", "unpinned", false},
    {"forget", profiles_forget, "NAME", "forgot", false},
    {"import", profiles_import, "FILE", "imported", true},
};

static int find_store(const char *given, char path[PATH_MAX], struct errmsg *err)
{
    given = given ? given : getenv("WEFT_STORE");
    if (given && *given)
        return snprintf(path, PATH_MAX, "%s", given) < PATH_MAX
                   ? 0
                   : error_set(err, "the store's path is too long");
    if (scontrol_config("StateSaveLocation", path, PATH_MAX - sizeof STORE_FILE_NAME, err) < 0)
        return error_wrap(err, "cannot find the profile store without --store");
    strncat(path, "/" STORE_FILE_NAME, PATH_MAX - 1 - strlen(path));
    return 0;
}

static int by_key(const void *a, const void *b)
{
    const struct profile_key *first = &(*(const struct profile *const *)a)->key;
    const struct profile_key *second = &(*(const struct profile *const *)b)->key;
    int order = strcmp(first->name, second->name);
    if (order != 0)
        return order;
    if (first->uid != second->uid)
        return first->uid < second->uid ? -1 : 1;
    return first->size < second->size ? -1 : 1;
}

static int select_profiles(struct profiles_request *request, struct errmsg *err)
{
    struct selection *selection = &request->selection;
    const struct profile_key *wanted = &request->key;
    for (int i = 0; i < profiles_count(selection->profiles); i++) {
        const struct profile *profile = profiles_at(selection->profiles, i);
        bool matches = (!request->operand || strcmp(profile->key.name, wanted->name) == 0) &&
                       (!request->names_user || profile->key.uid == wanted->uid) &&
                       (wanted->size == PROFILE_ANY_SIZE || profile->key.size == wanted->size);
        if (matches && !vector_push(&selection->chosen, profile))
            return error_set(err, "out of memory");
    }
    if (selection->chosen.count > 1)
        qsort(selection->chosen.items, selection->chosen.count, sizeof(struct profile *), by_key);
    return 0;
}

static int report_change(const struct verb *verb, int count, bool json)
{
    if (json) {
        json_object *result = json_object_new_object();
        json_put_count(result, "changed", (size_t)count);
        output_json(result);
    } else {
        printf("%s %d profile%s\n", verb->done, count, PLURAL(count));
    }
    return 0;
}

/* The input is read and the profiles are fitted before the transaction starts, because it blocks
 * the controller's writes. */
static int run_verb(const struct verb *verb, struct profiles_request *request,
                    struct profiles *profiles, struct errmsg *err)
{
    if (verb->act == profiles_import &&
        exchange_read(request->operand, &request->key, request->imported, err) < 0)
        return -1;
    request->selection.profiles = profiles;
    if (store_file_connect(request->file, verb->adds, err) < 0 ||
        store_file_load(request->file, profiles, err) < 0 || select_profiles(request, err) < 0)
        return -1;
    if (verb->operand && !verb->adds && request->selection.chosen.count == 0)
        return error_set(err, "no profile of '%s' matches; see 'weft profiles list'",
                         request->key.name);
    if (!verb->done)
        return verb->act(request, err);

    if (store_file_begin(request->file, err) < 0)
        return -1;
    int count = verb->act(request, err);
    if (store_file_end(request->file, MIN(count, 0), err) < 0)
        return -1;
    return report_change(verb, count, request->output.json);
}

static int run_on_store(const struct verb *verb, struct profiles_request *request,
                        const char *store, struct errmsg *err)
{
    char path[PATH_MAX];
    if (find_store(store, path, err) < 0)
        return -1;
    struct profiles *profiles = profiles_create();
    request->imported = profiles_create();
    request->file = store_file_create(path);
    int status = profiles && request->imported && request->file
                     ? run_verb(verb, request, profiles, err)
                     : error_set(err, "out of memory");
    free(request->selection.chosen.items);
    store_file_destroy(request->file);
    profiles_destroy(request->imported);
    profiles_destroy(profiles);
    return status;
}

static const struct verb *find_verb(const char *name, const struct profiles_request *request,
                                    struct errmsg *err)
{
    const struct verb *verb = verbs;
    while (verb < verbs + ARRAY_LENGTH(verbs) && strcmp(verb->name, name) != 0)
        verb++;
    if (verb == verbs + ARRAY_LENGTH(verbs))
        error_format(err, "'%.64s' is not a verb", name);
    else if (verb->operand && (!request->operand || !*request->operand))
        error_format(err, "%s requires a %s", verb->name, verb->operand);
    else if (verb->act != profiles_pin && !override_is_blank(&request->override))
        error_format(err, "--class, --gain, --sensitivity and --pressure are valid only with pin");
    else
        return verb;
    return NULL;
}

static int run(int argc, char **argv)
{
    struct profiles_request request = {.override = override_blank()};
    struct override *given = &request.override;
    const char *store = NULL, *user = NULL;
    long size = PROFILE_ANY_SIZE;
    int class = CLASS_UNKNOWN;
    const struct arg args[] = {
        {"store", "FILE", "the store (default: $WEFT_STORE, or the controller's)", .text = &store},
        {"user", "USER", "only this user's profiles", .text = &user},
        {"size", "CPUS", "only profiles of jobs with this many CPUs", .whole = &size, .min = 1,
         .max = UINT32_MAX},
        {"class", "CLASS", "pin as compute, memory or network", .choice = &class,
         .choices = job_class_names},
        {"gain", "G", "pin the speed-up beside an idle lane", .number = &given->gain,
         .min = SPEEDUP_MIN, .max = SPEEDUP_MAX},
        {"sensitivity", "S", "pin how much a partner's pressure slows it",
         .number = &given->sensitivity, .max = TRAIT_MAX},
        {"pressure", "P", "pin the pressure: 0 is compute-only, 1 is STREAM",
         .number = &given->pressure, .max = TRAIT_MAX},
        JSON_ARG(&request.output.json),
        {0},
    };
    const struct usage usage = {
        .command = "profiles",
        .operands = "[VERB [NAME|FILE]]",
        .about = "Shows and changes what the controller knows of applications.\n\n"
                 "  list [NAME]     one line for each profile (the default)\n"
                 "  explain NAME    its traits, their sources, its partners and its runs\n"
                 "  pin NAME        freeze the given traits, or else the current ones\n"
                 "  unpin NAME      resume learning from runs\n"
                 "  forget NAME     remove the profile and its runs\n"
                 "  import FILE     read exported profiles, or measured speed-ups\n"
                 "  export [NAME]   print profiles as CSV",
        .args = args,
        .max_operands = 2,
    };
    int first = args_parse(&usage, argc, argv);
    given->class = class;
    request.operand = first + 1 < argc ? argv[first + 1] : NULL;
    request.names_user = user != NULL;
    request.key =
        profile_key_make(PROFILE_ANY_USER, request.operand ? request.operand : "", (uint32_t)size);

    struct errmsg err;
    const struct verb *verb = find_verb(first < argc ? argv[first] : "list", &request, &err);
    if (!verb || (user && user_parse(user, &request.key.uid, &err) < 0)) {
        output_note("%s; see 'weft profiles --help'", err.text);
        return STATUS_USAGE;
    }
    return run_on_store(verb, &request, store, &err) < 0 ? output_failure(&err) : STATUS_OK;
}

const struct command command_profiles = {"profiles",
                                         "show and change what is known of applications", run};
