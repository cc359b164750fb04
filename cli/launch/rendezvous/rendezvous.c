#include "cli/launch/rendezvous/rendezvous.h"

#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/launch/launch_env.h"
#include "cli/launch/rendezvous/pmi.h"
#include "cli/launch/rendezvous/pmix.h"
#include "cli/launch/rendezvous/shared_file.h"

struct shk_rendezvous {
  pid_t writer; /* of the file; 0 if there is none */
};

/* Naming a folder is also the way around a launcher whose store misbehaves. */
static bool may_use_launcher(shk_env_t env) {
  return shk_env_get(env, "SHAKEDOWN_RENDEZVOUS_DIR") == NULL;
}

/* The launcher counts processes, each of which may stand for several ranks. */
static shk_placement_t as_launched(const shk_placement_t *placement) {
  shk_placement_t processes = *placement;
  processes.rank /= SHK_MAX(placement->ranks_per_process, 1U);
  processes.ranks /= SHK_MAX(placement->ranks_per_process, 1U);
  return processes;
}

static shk_status_t publish(const shk_placement_t *placement, shk_env_t env, char *contact,
                            int64_t deadline_ns, pid_t *writer, shk_error_t *error) {
  /* First, since the PMIx exchange sets a variable and so leaves `env` stale. */
  shk_rendezvous_file_t location;
  shk_rendezvous_file_locate(placement, env, &location);
  bool through_pmix = false;
  if (may_use_launcher(env)) {
    const shk_status_t status = shk_pmi_exchange(placement, env, deadline_ns, contact, error);
    if (status != SHK_ERR_UNAVAILABLE) {
      return status;
    }
    through_pmix = shk_pmix_exchange(placement, deadline_ns, contact) == SHK_OK;
  }
  /* The file as well as PMIx, for a node that cannot load the library. */
  const shk_status_t status = shk_rendezvous_file_start(&location, contact, writer, error);
  return through_pmix ? SHK_OK : status;
}

shk_status_t shk_rendezvous_publish(const shk_placement_t *placement, shk_env_t env,
                                    const char *contact, int64_t deadline_ns,
                                    shk_rendezvous_t **out, shk_error_t *error) {
  *out = NULL;
  if (!shk_contact_is_valid(contact)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the coordinator's address cannot be published");
  }
  char copy[SHK_CONTACT_SIZE];
  (void)shk_copy_text(copy, sizeof copy, contact);
  pid_t writer = 0;
  const shk_placement_t processes = as_launched(placement);
  if (processes.ranks > 1) {
    SHK_TRY(publish(&processes, env, copy, deadline_ns, &writer, error));
  }
  *out = shk_allocate(1, sizeof **out);
  (*out)->writer = writer;
  return SHK_OK;
}

shk_status_t shk_rendezvous_fetch(const shk_placement_t *placement, shk_env_t env,
                                  int64_t deadline_ns, char *buffer, size_t size,
                                  shk_error_t *error) {
  const shk_placement_t processes = as_launched(placement);
  shk_rendezvous_file_t location;
  shk_rendezvous_file_locate(&processes, env, &location);
  char contact[SHK_CONTACT_SIZE] = "";
  shk_status_t status = SHK_ERR_UNAVAILABLE;
  if (may_use_launcher(env)) {
    status = shk_pmi_exchange(&processes, env, deadline_ns, contact, error);
    if (status == SHK_ERR_UNAVAILABLE) {
      status = shk_pmix_exchange(&processes, deadline_ns, contact);
    }
  }
  if (status == SHK_ERR_UNAVAILABLE) {
    status = shk_rendezvous_file_await(&location, deadline_ns, contact, error);
  }
  if (status == SHK_OK &&
      (!shk_contact_is_valid(contact) || !shk_copy_text(buffer, size, contact))) {
    return SHK_FAIL(error, SHK_ERR_CORRUPT, "what rank 0 published is no contact address");
  }
  return status;
}

void shk_rendezvous_withdraw(shk_rendezvous_t *rendezvous) {
  if (rendezvous != NULL && rendezvous->writer > 0) {
    shk_rendezvous_file_stop(rendezvous->writer);
  }
  free(rendezvous);
}
