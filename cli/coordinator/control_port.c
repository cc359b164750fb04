#include "cli/coordinator/control_port.h"

#include <string.h>

#include "cli/launch/token_file.h"
#include "transport/control/addresses.h"

#define COORDINATOR "SHAKEDOWN_COORDINATOR"

bool shk_control_is_by_hand(const shk_placement_t *placement) {
  return strcmp(placement->launcher, "manual") == 0;
}

static const char *chosen_address(const shk_where_t *where) {
  return where->control_address == NULL || where->control_address[0] == '\0'
             ? NULL
             : where->control_address;
}

static shk_status_t read_place(const shk_where_t *where, shk_contact_t *contact,
                               shk_error_t *error) {
  const bool as_hccl_demo = where->comm_id != NULL;
  const char *place = as_hccl_demo ? where->comm_id : shk_env_get(shk_env_process(), COORDINATOR);
  shk_status_t status = shk_contact_set_address(contact, place == NULL ? "" : place, error);
  const char *address = chosen_address(where);
  const bool other_address = address != NULL && strcmp(address, contact->hosts) != 0;
  const bool other_port = where->control_port != 0 && where->control_port != contact->port;
  if (status == SHK_OK && (other_address || other_port)) {
    status = SHK_FAIL(error, SHK_ERR_INVALID,
                      "it says %s, and --control-%s differs; leave the option out", place,
                      other_address ? "address" : "port");
  }
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", as_hccl_demo ? "HCCL_COMM_ID" : COORDINATOR);
  }
  return status;
}

shk_status_t shk_control_read_by_hand(const shk_where_t *where, shk_contact_t *contact,
                                      shk_error_t *error) {
  SHK_TRY(read_place(where, contact, error));
  const char *token_file = shk_env_get(shk_env_process(), SHK_TOKEN_FILE_VARIABLE);
  if (token_file == NULL && where->comm_id != NULL) {
    return shk_token_file_of_home(shk_env_get(shk_env_process(), "HOME"), &contact->token, error);
  }
  const shk_status_t status =
      token_file == NULL
          ? SHK_FAIL(error, SHK_ERR_INVALID, "it must be set along with " COORDINATOR)
          : shk_token_file_read(token_file, &contact->token, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, SHK_TOKEN_FILE_VARIABLE);
  }
  return status;
}

static shk_status_t choose_address(const shk_where_t *where, bool single_host,
                                   shk_contact_t *contact, shk_error_t *error) {
  shk_address_owner_t owner = SHK_ADDRESS_OWN;
  SHK_TRY(shk_addresses_choose(where->control_address, contact, &owner, error));
  if (!single_host && owner == SHK_ADDRESS_LOOPBACK) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "other nodes cannot reach this machine at %s",
                    where->control_address);
  }
  if (!single_host && owner == SHK_ADDRESS_FOREIGN && where->control_port == 0) {
    return SHK_FAIL(
        error, SHK_ERR_INVALID,
        "%s is not this machine; if it forwards a port to this one, give --control-port",
        where->control_address);
  }
  return SHK_OK;
}

shk_status_t shk_control_locate(const shk_settings_t *settings, const shk_placement_t *placement,
                                shk_contact_t *contact, shk_error_t *error) {
  const shk_where_t *where = &settings->where;
  if (shk_control_is_by_hand(placement)) {
    return read_place(where, contact, error);
  }
  contact->port = (uint16_t)where->control_port;
  if (chosen_address(where) != NULL) {
    const shk_status_t status = choose_address(where, placement->single_host, contact, error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "%s",
                       shk_settings_source(settings, (const void *)&where->control_address).text);
      return status;
    }
  } else if (!placement->single_host) {
    return shk_addresses_list(settings->rails == NULL ? "" : settings->rails, contact, error);
  }
  if (placement->single_host) {
    shk_format(contact->hosts, sizeof contact->hosts, "127.0.0.1");
  }
  return SHK_OK;
}

uint32_t shk_control_launcher_files(const shk_settings_t *settings,
                                    const shk_placement_t *placement) {
  if (placement->kind == SHK_PLACEMENT_JOINED || strcmp(placement->launcher, "srun") == 0) {
    return 0;
  }
  /* A pipe from each ssh or local rank, and two to each ssh that holds a copy. */
  const uint32_t copies = settings->where.stage ? shk_hostlist_count(placement->hosts) : 0;
  return (strcmp(placement->launcher, "mpirun") == 0 ? 0 : placement->ranks) + (2 * copies);
}
