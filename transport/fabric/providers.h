/* What libfabric does not say about its providers. */
#ifndef TRANSPORT_FABRIC_PROVIDERS_H
#define TRANSPORT_FABRIC_PROVIDERS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_MEDIUM_RDMA,
  SHK_MEDIUM_EITHER, /* RDMA on a NIC that has it, else IP */
  SHK_MEDIUM_IP,
  SHK_MEDIUM_MEMORY,
} shk_medium_t;

typedef struct {
  const char *name;
  size_t crowd; /* the number of peers that make an endpoint worth reopening */
  shk_medium_t medium;
  bool by_default; /* else it is used only when named */
  bool can_sleep;  /* its completion queue waits without spinning */
  bool uses_tcp;
} shk_provider_t;

/* The provider's row, or a cautious one. Rows come in order of preference: lower is better. */
const shk_provider_t *shk_provider_find(const char *name);

/* Whether a user who says `wanted` may mean `name`, as "verbs" means "verbs;ofi_rxm". */
bool shk_provider_answers_to(const char *name, const char *wanted);

SHK_END_DECLS

#endif
