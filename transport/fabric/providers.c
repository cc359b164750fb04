#include "transport/fabric/providers.h"

#include <string.h>
#include <strings.h>

#include "core/base/text.h"

/* ofi_rxm may hold megabytes for each peer, and shm takes at most 256 of them. */
static const shk_provider_t providers[] = {
    {"cxi", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"efa", 4096, SHK_MEDIUM_RDMA, .by_default = true, .pins_pools = true,
     .needs_event_queue = true, .may_bypass_gpudirect = true},
    {"opx", 4096, SHK_MEDIUM_RDMA, .by_default = true, .maps_addresses = true,
     .unit_variable = "FI_OPX_HFI_SELECT"},
    {"psm2", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"verbs;ofi_rxm", 64, SHK_MEDIUM_RDMA, .by_default = true, .can_sleep = true,
     .pins_pools = true},
    {"psm3", 1024, SHK_MEDIUM_EITHER, .by_default = true},
    {"shm", 128, SHK_MEDIUM_MEMORY, .by_default = true},
    {"tcp", 512, SHK_MEDIUM_IP, .by_default = true, .can_sleep = true, .uses_tcp = true},
    {"tcp;ofi_rxm", 64, SHK_MEDIUM_IP, .by_default = true, .can_sleep = true, .uses_tcp = true},
    {"net", 512, SHK_MEDIUM_IP, .can_sleep = true, .uses_tcp = true},
    {"sockets", 64, SHK_MEDIUM_IP, .can_sleep = true, .uses_tcp = true},
    {"sm2", 128, SHK_MEDIUM_MEMORY, .by_default = false},
    {"", 64, SHK_MEDIUM_EITHER, .by_default = false},
};

const shk_provider_t *shk_provider_find(const char *name) {
  size_t row = 0;
  while (row + 1 < SHK_COUNT_OF(providers) && strcmp(providers[row].name, name) != 0) {
    row++;
  }
  return &providers[row];
}

/* efa adds the endpoint's type. opx has said hfi1, then ib0, and at last hfi1_0. */
void shk_provider_name_nic(const char *provider, const char *domain, char *name, size_t size) {
  const char *suffix = strrchr(domain, '-');
  if (suffix != NULL && strcmp(suffix, "-rdm") == 0) {
    shk_format(name, size, "%.*s", (int)(suffix - domain), domain);
  } else if (strcmp(provider, "opx") == 0 && strchr(domain, '_') == NULL) {
    shk_format(name, size, "hfi1_%s", strncmp(domain, "ib", 2) == 0 ? domain + 2 : "0");
  } else {
    (void)shk_copy_text(name, size, domain);
  }
}

bool shk_provider_answers_to(const char *name, const char *wanted) {
  const size_t length = strlen(wanted);
  return strncasecmp(name, wanted, length) == 0 && (name[length] == '\0' || name[length] == ';');
}
