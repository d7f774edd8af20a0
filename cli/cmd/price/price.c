/* weft price: what one slowed run costs. */
#include <float.h>
#include <math.h>

#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/json.h"
#include "model/interference/price.h"

static int run(int argc, char **argv)
{
    double cores = 0;
    double hours = 0;
    double performance = 0;
    double rate = 1;
    bool json = false;
    struct arg args[] = {
        {"cores", "C", "cores that the job held", .required = true, .number = &cores},
        {"hours", "T", "hours that it ran beside its partner", .required = true, .number = &hours},
        {"performance", "P", "its speed, where 1 is that with the other lane idle",
         .required = true, .number = &performance},
        {"rate", "L", "price of a core-hour (default 1)", .number = &rate},
        JSON_ARG(&json),
        {0},
    };
    for (struct arg *arg = args; arg->number; arg++) {
        arg->min = -DBL_MAX;
        arg->max = DBL_MAX;
    }
    const struct usage usage = {
        .command = "price",
        .about = "Prices a run that a partner slowed: L x C x T x P x P.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    for (const struct arg *arg = args; arg->number; arg++) {
        if (*arg->number <= 0) {
            output_note("--%s: %g is not above zero", arg->name, *arg->number);
            return STATUS_USAGE;
        }
    }

    double price = rate * price_of_run(cores, hours, performance);
    double usual = rate * price_of_run(cores, hours, 1);
    if (!isnormal(price) || !isnormal(usual)) {
        output_note("the price comes to %g; check --cores, --hours, --performance and --rate",
                    isnormal(price) ? usual : price);
        return STATUS_USAGE;
    }
    if (json) {
        json_object *result = json_object_new_object();
        json_put_number(result, "price", price);
        json_put_number(result, "usual_price", usual);
        json_put_number(result, "price_alone", usual * performance);
        output_json(result);
    } else {
        printf("Price:        %.10g\n", price);
        printf("Usual price:  %.10g (for the hours that it ran)\n", usual);
        printf("Price alone:  %.10g (for the hours that it would have taken)\n",
               usual * performance);
    }
    return STATUS_OK;
}

const struct command command_price = {"price", "price a run that a partner slowed", run};
