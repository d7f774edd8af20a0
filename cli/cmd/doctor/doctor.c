/* weft doctor: checks an installation, and says how to fix what is wrong. */
#include <stdio.h>

#include "cli/cmd/doctor/doctor.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "common/util/array.h"

static const char *const grade_names[GRADE_COUNT] = {"ok", "note", "warning", "failure"};

static void run_checks(struct doctor *doctor)
{
    struct errmsg err;
    if (conf_read(&doctor->slurm, doctor->conf_path, &err) < 0) {
        doctor->subject = "slurm.conf";
        finding_fix(doctor_find(doctor, GRADE_FAILURE, "everything but libweft.so", "%s", err.text),
                    "weft doctor --conf /path/to/slurm.conf");
    } else {
        setenv("SLURM_CONF", doctor->conf_path, 1);
        check_versions(doctor);
        check_plugins(doctor);
        check_scheduling(doctor);
        check_memory_defaults(doctor);
        check_cgroups(doctor);
        check_pmix(doctor);
        check_running(doctor);
    }
    check_machine(doctor);
}

static void print_line(const char *grade, const char *subject, const char *label, const char *text)
{
    printf("%-8s%-12s%s", grade, subject, label);
    output_text(stdout, text);
    putchar('\n');
}

static void print_text(const struct doctor *doctor, const size_t counts[GRADE_COUNT])
{
    for (size_t i = 0; i < doctor->findings.count; i++) {
        const struct finding *finding = &doctor->findings.items[i];
        print_line(grade_names[finding->grade], finding->subject, "", finding->text);
        if (finding->affects) {
            print_line("", "", "  affects: ", finding->affects);
            print_line("", "", "  fix:     ", finding->fix);
        }
    }
    for (int grade = GRADE_FAILURE; grade > GRADE_OK; grade--)
        printf("%s%zu %s%s", grade == GRADE_FAILURE ? "\n" : ", ", counts[grade],
               grade_names[grade], PLURAL(counts[grade]));
    putchar('\n');
}

static void print_json(const struct doctor *doctor, const size_t counts[GRADE_COUNT])
{
    json_object *result = json_object_new_object();
    json_put_count(result, "failures", counts[GRADE_FAILURE]);
    json_put_count(result, "warnings", counts[GRADE_WARNING]);
    json_object *list = json_put_array(result, "findings");
    for (size_t i = 0; i < doctor->findings.count; i++) {
        const struct finding *finding = &doctor->findings.items[i];
        json_object *entry = json_append_object(list);
        json_put_text(entry, "grade", grade_names[finding->grade]);
        json_put_text(entry, "subject", finding->subject);
        json_put_text(entry, "text", finding->text);
        json_put_text(entry, "affects", finding->affects);
        json_put_text(entry, "mend", finding->affects ? finding->fix : NULL);
    }
    output_json(result);
}

static int run(int argc, char **argv)
{
    struct doctor doctor = {.sysfs = "/sys"};
    bool json = false;
    const struct arg args[] = {
        {"conf", "FILE", "slurm.conf (default: $SLURM_CONF, or the usual places)",
         .text = &doctor.conf_path},
        {"sysfs", "DIR", "where sysfs is mounted (default /sys)", .text = &doctor.sysfs},
        JSON_ARG(&json),
        {0},
    };
    const struct usage usage = {
        .command = "doctor",
        .about = "Checks this host's installation of Weft, and says how to fix what is wrong.",
        .args = args,
    };
    args_parse(&usage, argc, argv);

    struct conf_text usual = doctor.conf_path ? (struct conf_text){""} : conf_find(true);
    if (!doctor.conf_path)
        doctor.conf_path = usual.text;
    run_checks(&doctor);
    size_t counts[GRADE_COUNT] = {0};
    for (size_t i = 0; i < doctor.findings.count; i++)
        counts[doctor.findings.items[i].grade]++;
    if (doctor.out_of_memory)
        output_note("cannot finish the check: out of memory");
    else
        (json ? print_json : print_text)(&doctor, counts);
    free(doctor.findings.items);
    conf_clear(&doctor.slurm);
    return counts[GRADE_FAILURE] || doctor.out_of_memory ? STATUS_FAILED : STATUS_OK;
}

const struct command command_doctor = {"doctor", "check an installation", run};
