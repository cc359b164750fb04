/* One port of an RDMA device, opened: how it is addressed, and the queue pairs on it. */
#ifndef TRANSPORT_VERBS_NIC_H
#define TRANSPORT_VERBS_NIC_H

#include <errno.h>

#include "transport/rdma/rails.h"
#include "transport/verbs/library.h"

SHK_BEGIN_DECLS

enum {
  SHK_VERBS_FULL_MEMBER = 0x8000, /* a bit of a partition key */
  SHK_VERBS_QKEY = 0x53484b44,
  /* Soft-RoCE's longest message. It is the same on every NIC, since both ends must fragment
   * alike. */
  SHK_VERBS_FRAGMENT_BYTES = 8 << 20,
};

/* What another port must know to send to this one. */
typedef struct {
  union ibv_gid gid;
  uint32_t lid;
  uint32_t mtu; /* enum ibv_mtu */
  uint32_t pkey;
  bool is_roce;
  bool requires_grh;
} shk_verbs_location_t;

typedef struct {
  const shk_libibverbs_t *library;
  struct ibv_context *context;
  struct ibv_pd *domain;
  struct ibv_comp_channel *channel; /* NULL if waits never sleep */
  struct ibv_cq *completions;       /* of all its queue pairs */
  shk_verbs_location_t location;
  uint8_t port;
  uint8_t gid_index;
  uint16_t pkey_index;
  uint8_t traffic_class;
  uint8_t service_level;
  bool strict_ordering;
} shk_verbs_nic_t;

typedef struct {
  enum ibv_qp_type type; /* IBV_QPT_RC or IBV_QPT_UD */
  uint32_t sends;
  uint32_t receives;
  uint32_t inline_bytes; /* wanted; lowered to what the NIC grants */
} shk_verbs_queue_sizes_t;

/* Close it after a failure too. */
shk_status_t shk_verbs_nic_open(const shk_libibverbs_t *library, const shk_rdma_rail_t *rail,
                                const shk_rdma_options_t *options, uint32_t preferred_pkey,
                                shk_verbs_nic_t *nic, shk_error_t *error);
shk_status_t shk_verbs_nic_create_cq(shk_verbs_nic_t *nic, uint64_t entries, bool may_sleep,
                                     shk_error_t *error);

/* Destroy its queue pairs, address handles and memory regions first. */
void shk_verbs_nic_close(shk_verbs_nic_t *nic);

struct ibv_ah_attr shk_verbs_route(const shk_verbs_nic_t *nic, const shk_verbs_location_t *to);

/* A UD queue pair comes ready to send, and an RC one ready to take receives. Destroy whatever is
 * left in *out, after a failure too. */
shk_status_t shk_verbs_qp_create(const shk_verbs_nic_t *nic, shk_verbs_queue_sizes_t *sizes,
                                 struct ibv_qp **out, shk_error_t *error);

typedef struct {
  const shk_verbs_location_t *location;
  uint32_t number;
  uint32_t send_psn;
  uint32_t receive_psn;
} shk_verbs_remote_qp_t;

/* Makes an RC queue pair ready to send. */
shk_status_t shk_verbs_qp_connect(const shk_verbs_nic_t *nic, struct ibv_qp *qp,
                                  const shk_verbs_remote_qp_t *remote, shk_error_t *error);

/* A receive of `length` bytes at `offset` in the region; with no region, of none. */
shk_status_t shk_verbs_post_receive(struct ibv_qp *qp, uint64_t work_id,
                                    const struct ibv_mr *region, size_t offset, uint32_t length,
                                    shk_error_t *error);
shk_status_t shk_verbs_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, shk_error_t *error);

/* False if the NIC may still be using it. Accepts NULL. */
bool shk_verbs_qp_destroy(const shk_verbs_nic_t *nic, struct ibv_qp *qp);

/* The failure of a call that left its reason in errno. */
shk_status_t shk_verbs_failed(const char *call, shk_error_t *error);

/* For a call that returns 0 or its reason. */
static inline shk_status_t shk_verbs_check(const char *call, int result, shk_error_t *error) {
  if (result == 0) {
    return SHK_OK;
  }
  errno = result > 0 ? result : errno;
  return shk_verbs_failed(call, error);
}

SHK_END_DECLS

#endif
