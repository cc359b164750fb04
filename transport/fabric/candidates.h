/* Everything that libfabric offers on this node, in the form that selection.h takes. */
#ifndef TRANSPORT_FABRIC_CANDIDATES_H
#define TRANSPORT_FABRIC_CANDIDATES_H

#include "transport/fabric/loader.h"
#include "transport/fabric/selection.h"

typedef struct {
  shk_candidate_t *items; /* each owns its entry */
  size_t count;
  size_t capacity;
} shk_candidates_t;

/* `out` starts from {0}, and must be freed even after a failure. */
shk_status_t shk_candidates_find(const shk_libfabric_t *library, const char *management_address,
                                 shk_candidates_t *out, shk_error_t *error);
void shk_candidates_free(const shk_libfabric_t *library, shk_candidates_t *candidates);

#endif
