/* Attributes for the definitions in libweft.so. */
#ifndef WEFT_PMPI_CORE_ATTRIBUTES_H
#define WEFT_PMPI_CORE_ATTRIBUTES_H

/* Exports a symbol, such as weft_* or an interposed sched_yield. It can be called in any process
 * that has the preload, whether or not MPI ever starts there. */
#define WEFT_EXPORT __attribute__((visibility("default")))

/* Thread-local storage that costs one instruction to reach. Keep it to a few words. */
#define WEFT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#endif
