/* Choosing the provider and the rails from all that libfabric offers. It touches nothing outside.
 */
#ifndef TRANSPORT_FABRIC_SELECTION_H
#define TRANSPORT_FABRIC_SELECTION_H

#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_LEAST_PINNED_MIB = 64 };

/* Better ones first. */
typedef enum {
  SHK_SCOPE_IPV4,
  SHK_SCOPE_IPV6,
  SHK_SCOPE_NO_IP,
  SHK_SCOPE_LINK_LOCAL,
  SHK_SCOPE_LOOPBACK_IPV4,
  SHK_SCOPE_LOOPBACK_IPV6,
} shk_scope_t;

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
  char name[SHK_RAIL_NAME_SIZE];
  bool active; /* a port of it is up */
} shk_rdma_device_t;

typedef struct {
  const shk_candidate_t *candidates;
  size_t candidate_count;
  const shk_rdma_device_t *devices; /* as the kernel lists them */
  size_t device_count;
  const char *filter;   /* FI_PROVIDER, which libfabric has applied already, or NULL */
  bool pins_too_little; /* this process may not lock SHK_LEAST_PINNED_MIB */
} shk_offer_t;

typedef struct {
  uint32_t count;
  const shk_candidate_t *rails[SHK_MAX_RAILS]; /* of one provider, sorted by name */
  char unused_hardware[256];
} shk_selection_t;

/* SHK_ERR_UNAVAILABLE, saying what there is instead, if the provider or every named rail is
 * missing, or if the provider could not pin its buffers. */
shk_status_t shk_select_rails(const shk_transport_config_t *config, const shk_offer_t *offer,
                              shk_selection_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
