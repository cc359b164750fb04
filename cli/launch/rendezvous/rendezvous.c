#include "cli/launch/rendezvous/rendezvous.h"

#include <stdlib.h>

#include "cli/launch/launch_env.h"
#include "cli/launch/rendezvous/pmi.h"
#include "cli/launch/rendezvous/pmix.h"
#include "cli/launch/rendezvous/shared_file.h"

struct shk_rendezvous {
  pid_t keeper; /* of the file; 0 if there is none */
};

/* Naming a folder is also the way around a launcher whose store misbehaves. */
static bool may_use_launcher(shk_env_t env) {
  return shk_env_get(env, "SHAKEDOWN_RENDEZVOUS_DIR") == NULL;
}

static shk_status_t publish(const shk_placement_t *placement, shk_env_t env, char *invitation,
                            int64_t deadline_ns, pid_t *keeper, shk_error_t *error) {
  /* First, since the PMIx exchange sets a variable and so leaves `env` stale. */
  shk_beacon_t beacon;
  shk_beacon_locate(placement, env, &beacon);
  bool through_pmix = false;
  if (may_use_launcher(env)) {
    const shk_status_t status = shk_pmi_exchange(placement, env, deadline_ns, invitation, error);
    if (status != SHK_ERR_UNAVAILABLE) {
      return status;
    }
    through_pmix = shk_pmix_exchange(placement, deadline_ns, invitation) == SHK_OK;
  }
  /* The file as well as PMIx, for a node that cannot load the library. */
  const shk_status_t status = shk_beacon_start(&beacon, invitation, keeper, error);
  return through_pmix ? SHK_OK : status;
}

shk_status_t shk_rendezvous_publish(const shk_placement_t *placement, shk_env_t env,
                                    const char *invitation, int64_t deadline_ns,
                                    shk_rendezvous_t **out, shk_error_t *error) {
  *out = NULL;
  if (!shk_invitation_is_valid(invitation)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the invitation cannot be published");
  }
  char copy[SHK_INVITATION_SIZE];
  (void)shk_copy_text(copy, sizeof copy, invitation);
  shk_rendezvous_t *rendezvous = calloc(1, sizeof *rendezvous);
  if (rendezvous == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const shk_status_t status = placement->ranks == 1 ? SHK_OK
                                                    : publish(placement, env, copy, deadline_ns,
                                                              &rendezvous->keeper, error);
  if (status != SHK_OK) {
    free(rendezvous);
    return status;
  }
  *out = rendezvous;
  return SHK_OK;
}

shk_status_t shk_rendezvous_fetch(const shk_placement_t *placement, shk_env_t env,
                                  int64_t deadline_ns, char *buffer, size_t size,
                                  shk_error_t *error) {
  shk_beacon_t beacon;
  shk_beacon_locate(placement, env, &beacon);
  char invitation[SHK_INVITATION_SIZE] = "";
  shk_status_t status = SHK_ERR_UNAVAILABLE;
  if (may_use_launcher(env)) {
    status = shk_pmi_exchange(placement, env, deadline_ns, invitation, error);
    if (status == SHK_ERR_UNAVAILABLE) {
      status = shk_pmix_exchange(placement, deadline_ns, invitation);
    }
  }
  if (status == SHK_ERR_UNAVAILABLE) {
    status = shk_beacon_await(&beacon, deadline_ns, invitation, error);
  }
  if (status == SHK_OK &&
      (!shk_invitation_is_valid(invitation) || !shk_copy_text(buffer, size, invitation))) {
    return SHK_FAIL(error, SHK_ERR_CORRUPT, "what rank 0 published is no invitation");
  }
  return status;
}

void shk_rendezvous_withdraw(shk_rendezvous_t *rendezvous) {
  if (rendezvous != NULL && rendezvous->keeper > 0) {
    shk_beacon_stop(rendezvous->keeper);
  }
  free(rendezvous);
}
