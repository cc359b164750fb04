#include "transport/fabric/providers.h"

#include <string.h>
#include <strings.h>

/* ofi_rxm may hold megabytes for each peer, and shm takes at most 256 of them. */
static const shk_provider_t providers[] = {
    {"cxi", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"efa", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"opx", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"psm2", 4096, SHK_MEDIUM_RDMA, .by_default = true},
    {"verbs;ofi_rxm", 64, SHK_MEDIUM_RDMA, .by_default = true, .can_sleep = true},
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

bool shk_provider_answers_to(const char *name, const char *wanted) {
  const size_t length = strlen(wanted);
  return strncasecmp(name, wanted, length) == 0 && (name[length] == '\0' || name[length] == ';');
}
