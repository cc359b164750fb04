/* Queue pairs and their states. */
#include <errno.h>
#include <stdlib.h>

#include "transport/mock/verbs/double.h"
#include "transport/mock/verbs/network.h"

/* The attributes of each step, as in ibv_modify_qp(3) and the kernel's table. */
static const struct {
  enum ibv_qp_type type;
  enum ibv_qp_state from, to;
  unsigned required, optional;
} steps[] = {
    {IBV_QPT_UD, IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0},
    {IBV_QPT_UD, IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {IBV_QPT_UD, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_QKEY},
    {IBV_QPT_RC, IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
     0},
    {IBV_QPT_RC, IBV_QPS_INIT, IBV_QPS_RTR,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
         IBV_QP_MIN_RNR_TIMER,
     IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {IBV_QPT_RC, IBV_QPS_RTR, IBV_QPS_RTS,
     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
     IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER},
};

qp_t *shk_ibv_find_qp(uint32_t number) {
  EACH(qp_t, qp, QP) {
    if (qp->qp.qp_num == number) {
      return qp;
    }
  }
  return NULL;
}

/* As mlx5 lays them out: a send has room for the largest header, in blocks of 64 bytes. */
static size_t queue_bytes(const struct ibv_qp_init_attr *init) {
  const struct ibv_qp_cap *cap = &init->cap;
  const size_t data = SHK_MAX(16 * cap->max_send_sge, cap->max_inline_data + 4);
  const size_t send = data + (init->qp_type == IBV_QPT_UD ? 64 : 192);
  const size_t receive = shk_ibv_ring_bytes(SHK_MAX(cap->max_recv_sge, 1), 16);
  return shk_ibv_ring_bytes(cap->max_send_wr, (send + 63) / 64 * 64) +
         shk_ibv_ring_bytes(cap->max_recv_wr, receive);
}

static queue_t make_queue(uint32_t size) {
  return (queue_t){.slots = shk_ibv_allocate(size * sizeof(work_t)), .size = size};
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr) {
  LOCK();
  const struct ibv_qp_init_attr *init = qp_init_attr;
  (void)shk_ibv_check(PD, pd);
  const nic_t *nic = shk_ibv_nic(pd->context);
  REQUIRE((init->qp_type == IBV_QPT_RC || init->qp_type == IBV_QPT_UD) && init->srq == NULL,
          "the double has only RC and UD, and no shared receive queues");
  REQUIRE(SHK_MAX(init->cap.max_send_wr, init->cap.max_recv_wr) <= nic->max_qp_wr &&
              SHK_MAX(init->cap.max_send_sge, init->cap.max_recv_sge) <= MAX_SGE,
          "a queue must be within max_qp_wr and max_sge");
  /* No call tells the inline limit, so a program may find it by trying. */
  if (init->cap.max_inline_data > nic->max_inline) {
    errno = EINVAL;
    return NULL;
  }
  if (!shk_ibv_pin(nic, queue_bytes(init))) {
    return NULL;
  }
  qp_t *qp = shk_ibv_create(QP, sizeof(*qp), pd, shk_ibv_check(CQ, init->send_cq),
                            shk_ibv_check(CQ, init->recv_cq));
  REQUIRE(init->send_cq->context == pd->context && init->recv_cq->context == pd->context,
          "the completion queue belongs to another device context");
  qp->qp = (struct ibv_qp){.context = pd->context,
                           .qp_context = init->qp_context,
                           .pd = pd,
                           .send_cq = init->send_cq,
                           .recv_cq = init->recv_cq,
                           .qp_type = init->qp_type};
  qp->attr.cap = init->cap;
  qp->signals_all = init->sq_sig_all != 0;
  qp->pinned_bytes = queue_bytes(init);
  qp->sends = make_queue(init->cap.max_send_wr);
  qp->receives = make_queue(init->cap.max_recv_wr);
  shk_ibv_attach(qp);
  return &qp->qp;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
  LOCK();
  qp_t *pair = shk_ibv_check(QP, qp);
  shk_ibv_detach(pair);
  shk_ibv_unpin(pair->pinned_bytes);
  for (uint32_t i = 0; i < pair->sends.size; i++) {
    free(pair->sends.slots[i].inline_data);
  }
  free(pair->sends.slots);
  free(pair->receives.slots);
  shk_ibv_destroy(pair);
  return 0;
}

static void check_mask(const qp_t *qp, enum ibv_qp_state to, unsigned mask) {
  unsigned required = IBV_QP_STATE;
  unsigned optional = 0;
  bool is_allowed =
      to == IBV_QPS_RESET || (to == IBV_QPS_ERR && qp->attr.qp_state != IBV_QPS_RESET);
  for (size_t i = 0; i < SHK_COUNT_OF(steps); i++) {
    if (steps[i].type == qp->qp.qp_type && steps[i].from == qp->attr.qp_state &&
        steps[i].to == to) {
      is_allowed = true;
      required |= steps[i].required;
      optional = steps[i].optional;
    }
  }
  REQUIRE(is_allowed, "a queue pair cannot go from state %d to %d", qp->attr.qp_state, to);
  REQUIRE((required & ~mask) == 0, "state %d needs attributes %#x", to, required & ~mask);
  REQUIRE((mask & ~(required | optional)) == 0, "state %d does not take attributes %#x", to,
          mask & ~(required | optional));
}

static void take_attributes(struct ibv_qp_attr *own, const struct ibv_qp_attr *given,
                            unsigned mask) {
#define TAKE(flag, field, most)                                  \
  own->field = (mask & (flag)) != 0 ? given->field : own->field; \
  REQUIRE((uint64_t)own->field <= (most), #field " is out of range")
  TAKE(IBV_QP_STATE, qp_state, IBV_QPS_ERR);
  TAKE(IBV_QP_PORT, port_num, MAX_PORTS);
  TAKE(IBV_QP_PKEY_INDEX, pkey_index, MAX_PKEYS - 1);
  TAKE(IBV_QP_QKEY, qkey, INT32_MAX); /* the top bit is for privileged processes */
  TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags, 2 * IBV_ACCESS_REMOTE_ATOMIC - 1);
  TAKE(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_4096);
  TAKE(IBV_QP_DEST_QPN, dest_qp_num, MAX_24_BITS);
  TAKE(IBV_QP_RQ_PSN, rq_psn, MAX_24_BITS);
  TAKE(IBV_QP_SQ_PSN, sq_psn, MAX_24_BITS);
  TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, MAX_READS);
  TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, MAX_READS);
  TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 31);
  TAKE(IBV_QP_TIMEOUT, timeout, 31);
  TAKE(IBV_QP_RETRY_CNT, retry_cnt, 7);
  TAKE(IBV_QP_RNR_RETRY, rnr_retry, 7);
}

static void set_path(qp_t *qp, const struct ibv_ah_attr *to) {
  const port_t *port = shk_ibv_port(qp->qp.context, qp->attr.port_num);
  shk_ibv_check_address(qp->qp.context, to);
  REQUIRE(to->port_num == qp->attr.port_num, "the path must leave by the queue pair's port");
  REQUIRE(qp->attr.path_mtu >= IBV_MTU_256 && qp->attr.path_mtu <= port->attr.active_mtu,
          "path_mtu must be within the port's active_mtu");
  qp->attr.ah_attr = *to;
  uint32_t paths = 0;
  EACH(qp_t, other, QP) {
    const struct ibv_ah_attr *path = &other->attr.ah_attr;
    paths += other->qp.context == qp->qp.context && path->port_num == to->port_num &&
             path->dlid == to->dlid &&
             memcmp(path->grh.dgid.raw, to->grh.dgid.raw, sizeof(to->grh.dgid.raw)) == 0;
  }
  qp->is_slow = paths == shk_ibv_nic(qp->qp.context)->slow_path;
  shk_ibv_log_route(qp, to);
}

/* Work is dropped with no completions. */
static void reset(qp_t *qp) {
  qp->attr = (struct ibv_qp_attr){.cap = qp->attr.cap};
  qp->sends.freed = qp->sends.executed = qp->sends.posted;
  qp->receives.freed = qp->receives.executed = qp->receives.posted;
  qp->sent_bytes = qp->retries = qp->rnr_retries = 0;
  qp->is_paced = qp->awaits_reply = false;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask) {
  LOCK();
  qp_t *pair = shk_ibv_check(QP, qp);
  const unsigned mask = (unsigned)attr_mask;
  check_mask(pair, attr->qp_state, mask);
  take_attributes(&pair->attr, attr, mask);
  qp->state = attr->qp_state;
  if ((mask & IBV_QP_PKEY_INDEX) != 0) {
    REQUIRE(attr->pkey_index < shk_ibv_port(qp->context, pair->attr.port_num)->attr.pkey_tbl_len,
            "pkey_index is beyond the port's table");
  }
  if ((mask & IBV_QP_AV) != 0) {
    set_path(pair, &attr->ah_attr);
  }
  if (qp->state == IBV_QPS_ERR) {
    shk_ibv_enter_error_state(pair);
  } else if (qp->state == IBV_QPS_RESET) {
    reset(pair);
  }
  return 0;
}
