/* Chooses the provider and the rails from all that libfabric offers. Pure: it does no I/O. */
#ifndef TRANSPORT_FABRIC_SELECTION_H
#define TRANSPORT_FABRIC_SELECTION_H

#include "transport/ip.h"
#include "transport/rdma/rails.h"

SHK_BEGIN_DECLS

/* One way to use one NIC. A NIC has several: one for each provider and address. */
typedef struct {
  char provider[64];
  shk_rail_t rail;
  shk_scope_t scope;
  bool management; /* the control connection uses this NIC */
  bool is_roce;    /* verbs over Ethernet */
  void *entry;     /* libfabric's */
} shk_candidate_t;

typedef struct {
  const shk_candidate_t *candidates;
  size_t candidate_count;
  const shk_rdma_rails_t *rdma; /* the choice among the ports that the kernel lists */
  const char *filter;           /* FI_PROVIDER, which libfabric has applied already, or NULL */
} shk_offer_t;

typedef struct {
  uint32_t count; /* 0 if every port of the fabric is down */
  bool is_rdma;
  const shk_candidate_t *rails[SHK_MAX_RAILS]; /* of one provider, sorted by name */
  char unused_hardware[256];
  char left_out[256]; /* the RDMA devices of a node that has no fabric */
} shk_selection_t;

/* The kinds of RDMA port that the provider which the user named, if any, can use. */
uint32_t shk_select_kinds(const shk_transport_config_t *config, const char *filter);

/* The working rail that the kernel has under this name, or NULL. */
const shk_rail_t *shk_select_find_port(const shk_rdma_rails_t *rdma, const char *device);

/* SHK_ERR_UNAVAILABLE, saying what there is instead, if the provider or every named rail is
 * missing. */
shk_status_t shk_select_rails(const shk_transport_config_t *config, const shk_offer_t *offer,
                              shk_selection_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
