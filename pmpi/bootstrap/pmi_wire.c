/* Version 1 sends lines: "cmd=get key=k\n". Version 2 sends a length of six characters and then the
 * fields: "18    cmd=kvs-get;key=k;". */
#include "pmpi/bootstrap/pmi_wire.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define LENGTH_BYTES 6
#define MESSAGE_BYTES 2048

static bool equals(const char *data, size_t bytes, const char *text)
{
    return bytes == strlen(text) && memcmp(data, text, bytes) == 0;
}

int pmi_wire_barrier_version(const char *request, size_t bytes)
{
    if (equals(request, bytes, "cmd=barrier_in\n"))
        return 1;
    if (bytes > LENGTH_BYTES &&
        equals(request + LENGTH_BYTES, bytes - LENGTH_BYTES, "cmd=kvs-fence;"))
        return 2;
    return 0;
}

/* After a call on the socket has failed. MPI may have made it non-blocking. */
static bool may_retry(int fd, short event)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

bool pmi_wire_send(int fd, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t sent = send(fd, data + done, bytes - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (!may_retry(fd, POLLOUT))
            return false;
    }
    return true;
}

static bool is_whole(int version, const char *reply, size_t bytes)
{
    if (version == 1)
        return bytes > 0 && reply[bytes - 1] == '\n';
    return bytes > LENGTH_BYTES && bytes - LENGTH_BYTES >= strtoul(reply, NULL, 10);
}

/* Nothing else is outstanding, so all that arrives is the reply. */
static bool receive(const struct pmi_wire *wire, char reply[MESSAGE_BYTES])
{
    for (size_t done = 0; !is_whole(wire->version, reply, done);) {
        ssize_t bytes = recv(wire->fd, reply + done, MESSAGE_BYTES - 1 - done, 0);
        if (bytes == 0 || (bytes < 0 && !may_retry(wire->fd, POLLIN)))
            return false;
        done += bytes > 0 ? (size_t)bytes : 0;
        reply[done] = '\0';
    }
    return true;
}

/* Copies the value of a field other than the first. */
static bool read_field(int version, const char *reply, const char *name, char value[PMI_NAME_BYTES])
{
    char start[32];
    snprintf(start, sizeof start, "%c%s=", version == 1 ? ' ' : ';', name);
    const char *found = strstr(reply, start);
    if (!found)
        return false;
    found += strlen(start);
    int length = (int)strcspn(found, version == 1 ? " \n" : ";");
    return snprintf(value, PMI_NAME_BYTES, "%.*s", length, found) < PMI_NAME_BYTES;
}

/* Sends a request whose fields are separated by spaces, and reads `field` of the reply unless it is
 * NULL. */
__attribute__((format(printf, 4, 5))) static bool
ask(const struct pmi_wire *wire, const char *field, char *value, const char *format, ...)
{
    char fields[MESSAGE_BYTES / 2], message[MESSAGE_BYTES], code[PMI_NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fields, sizeof fields, format, arguments);
    va_end(arguments);
    if (wire->version == 1) {
        snprintf(message, sizeof message, "%s\n", fields);
    } else {
        for (char *space = fields; (space = strchr(space, ' '));)
            *space = ';';
        snprintf(message, sizeof message, "%-*zu%s;", LENGTH_BYTES, strlen(fields) + 1, fields);
    }
    if (!pmi_wire_send(wire->fd, message, strlen(message)) || !receive(wire, message))
        return false;
    if (read_field(wire->version, message, "rc", code) && strcmp(code, "0") != 0)
        return false;
    return !field || read_field(wire->version, message, field, value);
}

bool pmi_wire_ask_job(struct pmi_wire *wire)
{
    return wire->version == 1 ? ask(wire, "kvsname", wire->job, "cmd=get_my_kvsname")
                              : ask(wire, "jobid", wire->job, "cmd=job-getid");
}

bool pmi_wire_put(const struct pmi_wire *wire, const char *key, const char *value)
{
    return wire->version == 1
               ? ask(wire, NULL, NULL, "cmd=put kvsname=%s key=%s value=%s", wire->job, key, value)
               : ask(wire, NULL, NULL, "cmd=kvs-put key=%s value=%s", key, value);
}

bool pmi_wire_holds(const struct pmi_wire *wire, const char *key, const char *value)
{
    char found[PMI_NAME_BYTES];
    bool is_there =
        wire->version == 1
            ? ask(wire, "value", found, "cmd=get kvsname=%s key=%s", wire->job, key)
            : ask(wire, "value", found, "cmd=kvs-get jobid=%s srcid=-1 key=%s", wire->job, key);
    return is_there && strcmp(found, value) == 0;
}
