#include "model/submit/filtered.h"

#include <string.h>

/* At most one of these follows the encoded request. */
static const char written[] = ";written=", undoubled[] = ";undoubled", uncounted[] = ";uncounted";

void filtered_encode(const struct filtered *filtered, char text[FILTERED_TEXT_BYTES])
{
    request_encode(&filtered->request, text);
    char *end = text + strlen(text);
    if (filtered->filtering == FILTERED_FOR_CONTROLLER)
        memcpy(end, undoubled, sizeof undoubled);
    else if (filtered->filtering == FILTERED_WITHOUT_COUNT)
        memcpy(end, uncounted, sizeof uncounted);
    else if (filtered->doubled)
        shape_format(&filtered->written, stpcpy(end, written));
}

int filtered_decode(struct filtered *filtered, const char *text, struct errmsg *err)
{
    const char *shape = strstr(text, written);
    *filtered = (struct filtered){.filtering = strstr(text, undoubled)   ? FILTERED_FOR_CONTROLLER
                                               : strstr(text, uncounted) ? FILTERED_WITHOUT_COUNT
                                                                         : FILTERED};
    filtered->doubled = shape && shape_parse(shape + strlen(written), &filtered->written);
    return request_decode(&filtered->request, text, err);
}
