/* --version. */
#ifndef CLI_ABOUT_ABOUT_H
#define CLI_ABOUT_ABOUT_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Adds "shakedown VERSION", what was built in, and what is found here. Each library is loaded in a
 * child process, all at once, so one that hangs or crashes costs only its own line. */
void shk_about(shk_text_t *out);

SHK_END_DECLS

#endif
