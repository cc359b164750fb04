/* The token of ranks that are started by hand, with no launcher to carry one. */
#ifndef CLI_LAUNCH_TOKEN_FILE_H
#define CLI_LAUNCH_TOKEN_FILE_H

#include "transport/control/token.h"

SHK_BEGIN_DECLS

#define SHK_TOKEN_FILE_VARIABLE "SHAKEDOWN_TOKEN_FILE"
#define SHK_HOME_TOKEN ".config/shakedown/token"
#define SHK_TOKEN_ADVICE                                                          \
  "copy rank 0's token file to every node: the one that " SHK_TOKEN_FILE_VARIABLE \
  " names, "                                                                      \
  "or else ~/" SHK_HOME_TOKEN

/* Reads a file that the user has named. */
shk_status_t shk_token_file_read(const char *path, shk_token_t *token, shk_error_t *error);

/* Reads the user's own file, and makes it if there is none. Any number of ranks may call this at
 * once, on any nodes. `home` may be NULL. The error says what to do. */
shk_status_t shk_token_file_of_home(const char *home, shk_token_t *token, shk_error_t *error);

SHK_END_DECLS

#endif
