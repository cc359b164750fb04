/* Parts of the command that repeats a finding. */
#ifndef CLI_COORDINATOR_RETEST_H
#define CLI_COORDINATOR_RETEST_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Appends " --NAME VALUE", quoted for a shell if need be. */
void shk_retest_add_option(const char *name, const char *value, shk_text_t *command);

/* Appends those of the options that the user set. `names` ends with NULL. */
void shk_retest_carry(const shk_settings_t *settings, const char *const *names,
                      shk_text_t *command);

/* Appends --stage and the control address and port: what the run needed to start, a retest needs.
 */
void shk_retest_add_launch(const shk_settings_t *settings, shk_text_t *command);

/* Appends the options that put a retest on these nodes. */
void shk_retest_add_place(const shk_run_t *run, const uint32_t *nodes, uint32_t count,
                          shk_text_t *command);

SHK_END_DECLS

#endif
