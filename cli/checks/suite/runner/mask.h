/* The variables by which a scheduler, a container or the user has hidden some accelerators. */
#ifndef CLI_CHECKS_SUITE_RUNNER_MASK_H
#define CLI_CHECKS_SUITE_RUNNER_MASK_H

#include "cli/checks/suite/runner/accelerators.h"

SHK_BEGIN_DECLS

/* A vendor's variables. All but the first may be NULL. */
typedef struct {
  const char *variable;  /* the one that we set */
  const char *alias;     /* stands for it when it is not set */
  const char *runtime;   /* applies first; the others index into what it leaves */
  const char *container; /* likewise, but the container runtime has applied it */
  bool keeps_names;      /* the variable takes fixed numbers, and not indexes */
} shk_mask_variables_t;

/* Narrows `names` and `count` to what the masks allow, in their order, and fills in `masks`. */
void shk_mask_apply(const shk_mask_variables_t *variables, shk_env_t env,
                    shk_accelerators_t *accelerators);

SHK_END_DECLS

#endif
