/* A crash of ours ends with exit status 3 and the reason, whatever the node's health. */
#ifndef CLI_PROCESS_CRASH_H
#define CLI_PROCESS_CRASH_H

#include <signal.h>

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* From now on a crash, or the end of the CPU time, prints why and exits. It leaves no core file:
 * writing one stops a rank's heartbeats for as long as a dead node would. Call it on the main
 * thread. */
void shk_crash_catch(void);

/* A crash then stores its signal there, in place of printing, and wakes the parent with SIGCHLD. */
void shk_crash_store_in(volatile sig_atomic_t *number);

/* "crashed with SIGSEGV", or NULL for a signal that is no crash. */
const char *shk_crash_phrase(int number);

SHK_END_DECLS

#endif
