/* The arguments of `weft profiles`, and the verbs that change the store. */
#ifndef WEFT_CLI_CMD_PROFILES_REQUEST_H
#define WEFT_CLI_CMD_PROFILES_REQUEST_H

#include "cli/cmd/profiles/view.h"
#include "store/store_file.h"

struct profiles_request {
    const char *operand;    /* a name or a file; may be NULL */
    struct profile_key key; /* with any user and any size where none was given */
    bool names_user;
    struct override override;
    struct page_options output;

    struct store_file *file;
    struct selection selection; /* the stored profiles that match the key */
    struct profiles *imported;
};

/* Each runs inside one transaction, and returns how many profiles it changed, or -1. */
int profiles_pin(const struct profiles_request *request, struct errmsg *err);
int profiles_unpin(const struct profiles_request *request, struct errmsg *err);
int profiles_forget(const struct profiles_request *request, struct errmsg *err);
int profiles_import(const struct profiles_request *request, struct errmsg *err);

#endif
