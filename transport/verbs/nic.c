#include "transport/verbs/nic.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum {
  HOP_LIMIT = 255,
  ROUTABLE_GID_INDEX = 1,
  /* 268 ms, so that a lost packet stalls a round trip for as long as over TCP, and a dead peer is
   * given up after 2 s. perftest's 67 ms is less than a long message takes on a congested link. */
  ACK_TIMEOUT = 16,
  RETRIES = 7,
  RNR_TIMER = 12,  /* 0.64 ms */
  RNR_RETRIES = 7, /* means for ever: the caller's own deadline ends the wait */
};

shk_status_t shk_verbs_failed(const char *call, shk_error_t *error) {
  const int number = errno;
  shk_error_set_errno(error, "%s", call);
  if (number == ENOMEM) {
    shk_error_prefix(error, "cannot pin more memory (see ulimit -l)");
    return SHK_ERR_NO_MEMORY;
  }
  return number == ETIMEDOUT || number == EHOSTUNREACH || number == ENETUNREACH ? SHK_ERR_PEER
                                                                                : SHK_ERR_SYSTEM;
}

static shk_status_t open_device(shk_verbs_nic_t *nic, const char *name, shk_error_t *error) {
  const shk_libibverbs_t *library = nic->library;
  struct ibv_device **devices = library->ibv_get_device_list(NULL);
  shk_status_t status = SHK_FAIL(
      error, SHK_ERR_UNAVAILABLE,
      "%s has no driver for it; install rdma-core's, as in ibverbs-providers", library->file.path);
  for (size_t i = 0; devices != NULL && devices[i] != NULL; i++) {
    if (strcmp(library->ibv_get_device_name(devices[i]), name) == 0) {
      nic->context = library->ibv_open_device(devices[i]);
      status = nic->context != NULL ? SHK_OK : SHK_FAIL_ERRNO(error, "ibv_open_device");
    }
  }
  if (devices != NULL) {
    library->ibv_free_device_list(devices);
  }
  return status;
}

/* 0 for an entry that is empty. */
static uint16_t read_pkey(const shk_verbs_nic_t *nic, int index) {
  __be16 pkey = 0;
  const bool read = nic->library->ibv_query_pkey(nic->context, nic->port, index, &pkey) == 0;
  return read && be16toh(pkey) != SHK_VERBS_FULL_MEMBER ? be16toh(pkey) : 0;
}

/* Two limited members of a partition cannot talk, and clouds put such an entry first. */
static shk_status_t choose_partition(shk_verbs_nic_t *nic, int table_length, int asked,
                                     uint32_t preferred, shk_error_t *error) {
  uint32_t *chosen = &nic->location.pkey;
  const int end = asked >= 0 ? SHK_MIN(asked + 1, table_length) : table_length;
  for (int index = SHK_MAX(asked, 0); index < end && (*chosen == 0 || *chosen != preferred);
       index++) {
    const uint32_t key = read_pkey(nic, index);
    if ((asked >= 0 || key > SHK_VERBS_FULL_MEMBER) && (*chosen == 0 || key == preferred)) {
      *chosen = key;
      nic->pkey_index = (uint16_t)index;
    }
  }
  if (*chosen != 0) {
    return SHK_OK;
  }
  if (asked >= 0) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "--pkey-index (or NCCL_IB_PKEY): the port has no partition at index %d", asked);
  }
  return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                  "the port is a full member of no partition; see the subnet manager's "
                  "partitions.conf, or give --pkey-index");
}

/* Behind an InfiniBand router a port has a second GID. Its prefix holds the floating LID by which
 * other subnets reach the port, and then the number of its own subnet. */
static uint16_t floating_lid(const union ibv_gid *gid) {
  return (uint16_t)(be64toh(gid->global.subnet_prefix) >> 16U);
}

static uint64_t subnet_of(const union ibv_gid *gid) {
  return be64toh(gid->global.subnet_prefix) & ~UINT64_C(0xffff0000);
}

static shk_status_t read_location(shk_verbs_nic_t *nic, int asked_pkey, uint32_t preferred_pkey,
                                  shk_error_t *error) {
  const shk_libibverbs_t *library = nic->library;
  struct ibv_port_attr port = {0};
  SHK_TRY(shk_verbs_check("ibv_query_port",
                          library->ibv_query_port(nic->context, nic->port, (void *)&port), error));
  if (port.state != IBV_PORT_ACTIVE && port.state != IBV_PORT_ACTIVE_DEFER) {
    return SHK_FAIL(error, SHK_ERR_PEER, "the port is no longer active");
  }
  if (port.max_msg_sz < SHK_VERBS_FRAGMENT_BYTES) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "its messages have at most %u bytes; try --transport fabric", port.max_msg_sz);
  }
  nic->location = (shk_verbs_location_t){.lid = port.lid,
                                         .mtu = port.active_mtu,
                                         .is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET,
                                         .requires_grh = (port.flags & IBV_QPF_GRH_REQUIRED) != 0};
  union ibv_gid routable = {0};
  if (!nic->location.is_roce && port.gid_tbl_len > ROUTABLE_GID_INDEX &&
      library->ibv_query_gid(nic->context, nic->port, ROUTABLE_GID_INDEX, &routable) == 0 &&
      floating_lid(&routable) != 0) {
    nic->gid_index = ROUTABLE_GID_INDEX;
  }
  if (library->ibv_query_gid(nic->context, nic->port, nic->gid_index, &nic->location.gid) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot read GID %u", nic->gid_index);
  }
  return choose_partition(nic, port.pkey_tbl_len, asked_pkey, preferred_pkey, error);
}

shk_status_t shk_verbs_nic_open(const shk_libibverbs_t *library, const shk_rdma_rail_t *rail,
                                const shk_rdma_options_t *options, uint32_t preferred_pkey,
                                shk_verbs_nic_t *nic, shk_error_t *error) {
  *nic = (shk_verbs_nic_t){.library = library,
                           .port = (uint8_t)rail->port,
                           .gid_index = (uint8_t)rail->gid_index,
                           .strict_ordering = options->strict_ordering,
                           .traffic_class = (uint8_t)SHK_MAX(options->traffic_class, 0),
                           .service_level = (uint8_t)SHK_MAX(options->service_level, 0)};
  SHK_TRY(open_device(nic, rail->device, error));
  SHK_TRY(read_location(nic, options->pkey_index, preferred_pkey, error));
  nic->domain = library->ibv_alloc_pd(nic->context);
  return nic->domain != NULL ? SHK_OK : SHK_FAIL_ERRNO(error, "ibv_alloc_pd");
}

shk_status_t shk_verbs_nic_create_cq(shk_verbs_nic_t *nic, uint64_t entries, bool may_sleep,
                                     shk_error_t *error) {
  const shk_libibverbs_t *library = nic->library;
  struct ibv_device_attr limits = {0};
  SHK_TRY(
      shk_verbs_check("ibv_query_device", library->ibv_query_device(nic->context, &limits), error));
  if (entries > (uint64_t)limits.max_cqe) {
    return SHK_FAIL(error, SHK_ERR_NO_MEMORY,
                    "so many peers need a completion queue of %" PRIu64
                    " entries, and the NIC's limit is %d",
                    entries, limits.max_cqe);
  }
  if (may_sleep) {
    nic->channel = library->ibv_create_comp_channel(nic->context);
    if (nic->channel == NULL || fcntl(nic->channel->fd, F_SETFL, O_NONBLOCK) != 0) {
      return SHK_FAIL_ERRNO(error, "ibv_create_comp_channel");
    }
  }
  nic->completions = library->ibv_create_cq(nic->context, (int)entries, NULL, nic->channel, 0);
  return nic->completions != NULL ? SHK_OK : shk_verbs_failed("ibv_create_cq", error);
}

void shk_verbs_nic_close(shk_verbs_nic_t *nic) {
  if (nic->completions != NULL) {
    (void)nic->library->ibv_destroy_cq(nic->completions);
  }
  if (nic->channel != NULL) {
    (void)nic->library->ibv_destroy_comp_channel(nic->channel);
  }
  if (nic->domain != NULL) {
    (void)nic->library->ibv_dealloc_pd(nic->domain);
  }
  if (nic->context != NULL) {
    (void)nic->library->ibv_close_device(nic->context);
  }
}

struct ibv_ah_attr shk_verbs_route(const shk_verbs_nic_t *nic, const shk_verbs_location_t *to) {
  const shk_verbs_location_t *from = &nic->location;
  struct ibv_ah_attr route = {
      .dlid = (uint16_t)to->lid, .sl = nic->service_level, .port_num = nic->port};
  const bool crosses_router = !from->is_roce && subnet_of(&from->gid) != subnet_of(&to->gid);
  if (crosses_router && floating_lid(&to->gid) != 0) {
    route.dlid = floating_lid(&to->gid);
  }
  if (from->is_roce || from->requires_grh || to->requires_grh || crosses_router) {
    route.is_global = 1;
    route.grh = (struct ibv_global_route){.dgid = to->gid,
                                          .sgid_index = nic->gid_index,
                                          .hop_limit = HOP_LIMIT,
                                          .traffic_class = nic->traffic_class};
  }
  return route;
}

static shk_status_t modify(const shk_verbs_nic_t *nic, struct ibv_qp *qp,
                           struct ibv_qp_attr attributes, int mask, shk_error_t *error) {
  return shk_verbs_check("ibv_modify_qp",
                         nic->library->ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask), error);
}

shk_status_t shk_verbs_qp_create(const shk_verbs_nic_t *nic, shk_verbs_queue_sizes_t *sizes,
                                 struct ibv_qp **out, shk_error_t *error) {
  /* No call tells how much a NIC can send inline, so ask for less until it agrees. */
  for (;; sizes->inline_bytes /= 2) {
    struct ibv_qp_init_attr wanted = {.send_cq = nic->completions,
                                      .recv_cq = nic->completions,
                                      .cap = {.max_send_wr = sizes->sends,
                                              .max_recv_wr = sizes->receives,
                                              .max_send_sge = 1,
                                              .max_recv_sge = 1,
                                              .max_inline_data = sizes->inline_bytes},
                                      .qp_type = sizes->type};
    *out = nic->library->ibv_create_qp(nic->domain, &wanted);
    if (*out != NULL) {
      break;
    }
    if (sizes->inline_bytes == 0) {
      return shk_verbs_failed("ibv_create_qp", error);
    }
  }
  const bool is_ud = sizes->type == IBV_QPT_UD;
  const struct ibv_qp_attr initial = {
      .qp_state = IBV_QPS_INIT,
      .pkey_index = nic->pkey_index,
      .port_num = nic->port,
      .qkey = SHK_VERBS_QKEY,
      .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ};
  SHK_TRY(modify(nic, *out, initial,
                 IBV_QP_PKEY_INDEX | IBV_QP_PORT | (is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS),
                 error));
  if (!is_ud) {
    return SHK_OK;
  }
  SHK_TRY(modify(nic, *out, (struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, 0, error));
  return modify(nic, *out, (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_SQ_PSN, error);
}

shk_status_t shk_verbs_qp_connect(const shk_verbs_nic_t *nic, struct ibv_qp *qp,
                                  const shk_verbs_remote_qp_t *remote, shk_error_t *error) {
  const struct ibv_qp_attr receiving = {
      .qp_state = IBV_QPS_RTR,
      .path_mtu = (enum ibv_mtu)SHK_MIN(nic->location.mtu, remote->location->mtu),
      .dest_qp_num = remote->number,
      .rq_psn = remote->receive_psn,
      .max_dest_rd_atomic = 1,
      .min_rnr_timer = RNR_TIMER,
      .ah_attr = shk_verbs_route(nic, remote->location)};
  SHK_TRY(modify(nic, qp, receiving,
                 IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                 error));
  const struct ibv_qp_attr sending = {.qp_state = IBV_QPS_RTS,
                                      .timeout = ACK_TIMEOUT,
                                      .retry_cnt = RETRIES,
                                      .rnr_retry = RNR_RETRIES,
                                      .sq_psn = remote->send_psn,
                                      .max_rd_atomic = 1};
  return modify(nic, qp, sending,
                IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                    IBV_QP_MAX_QP_RD_ATOMIC,
                error);
}

shk_status_t shk_verbs_post_receive(struct ibv_qp *qp, uint64_t work_id,
                                    const struct ibv_mr *region, size_t offset, uint32_t length,
                                    shk_error_t *error) {
  struct ibv_sge span = {0};
  struct ibv_recv_wr work = {.wr_id = work_id, .sg_list = &span};
  if (region != NULL) {
    span = (struct ibv_sge){(uintptr_t)region->addr + offset, length, region->lkey};
    work.num_sge = 1;
  }
  struct ibv_recv_wr *refused = NULL;
  return shk_verbs_check("ibv_post_recv", ibv_post_recv(qp, &work, &refused), error);
}

shk_status_t shk_verbs_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, shk_error_t *error) {
  struct ibv_send_wr *refused = NULL;
  return shk_verbs_check("ibv_post_send", ibv_post_send(qp, work, &refused), error);
}

bool shk_verbs_qp_destroy(const shk_verbs_nic_t *nic, struct ibv_qp *qp) {
  return qp == NULL || nic->library->ibv_destroy_qp(qp) == 0;
}
