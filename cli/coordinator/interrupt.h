/* Ctrl-C and SIGTERM ask the coordinator to save what it has and stop. A second Ctrl-C ends it. */
#ifndef CLI_COORDINATOR_INTERRUPT_H
#define CLI_COORDINATOR_INTERRUPT_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

void shk_interrupt_catch(void);
bool shk_interrupted(void);

SHK_END_DECLS

#endif
