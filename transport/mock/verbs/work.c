/* Posting sends and receives. */
#include <stdlib.h>

#include "core/base/clock.h"
#include "transport/mock/verbs/double.h"
#include "transport/mock/verbs/network.h"

work_t *shk_ibv_slot(const queue_t *queue, uint64_t index) {
  return &queue->slots[index % queue->size];
}

void shk_ibv_enter_error_state(qp_t *qp) {
  queue_t *const queues[] = {&qp->sends, &qp->receives};
  qp->attr.qp_state = IBV_QPS_ERR;
  for (size_t i = 0; i < 2; i++) {
    while (queues[i]->executed < queues[i]->posted) {
      shk_ibv_complete(qp, queues[i], (struct ibv_wc){.status = IBV_WC_WR_FLUSH_ERR}, false);
    }
  }
}

static bool uses_key(const queue_t *queue, uint32_t lkey) {
  for (uint64_t i = queue->executed; i < queue->posted; i++) {
    const work_t *work = shk_ibv_slot(queue, i);
    for (int k = 0; work->inline_data == NULL && k < work->wr.num_sge; k++) {
      if (work->sges[k].lkey == lkey && work->sges[k].length != 0) {
        return true;
      }
    }
  }
  return false;
}

bool shk_ibv_is_key_in_use(uint32_t lkey) {
  EACH(qp_t, qp, QP) {
    if (uses_key(&qp->sends, lkey) || uses_key(&qp->receives, lkey)) {
      return true;
    }
  }
  return false;
}

void shk_ibv_copy(const qp_t *qp, const work_t *work, bool to_list, uint32_t offset, char *data,
                  uint32_t bytes) {
  if (work->inline_data != NULL) {
    memcpy(data, work->inline_data + offset, bytes);
    return;
  }
  for (const struct ibv_sge *sge = work->sges; bytes > 0; sge++) {
    const uint32_t skipped = SHK_MIN(offset, sge->length);
    const uint32_t part = SHK_MIN(bytes, sge->length - skipped);
    if (part > 0 && to_list) {
      shk_ibv_write(shk_ibv_find_region(qp->qp.pd, sge, 0), sge->addr + skipped, data, part);
    } else if (part > 0) {
      shk_ibv_read(shk_ibv_find_region(qp->qp.pd, sge, 0), sge->addr + skipped, data, part);
    }
    offset -= skipped;
    data += part;
    bytes -= part;
  }
}

static work_t *add_work(queue_t *queue, const struct ibv_send_wr *wr, uint32_t max_sge) {
  REQUIRE(queue->posted - queue->freed < queue->size,
          "a work queue of %u entries overflowed: only polling a completion frees its entries",
          queue->size);
  REQUIRE(wr->num_sge >= 0 && (uint32_t)wr->num_sge <= max_sge, "too many scatter entries");
  work_t *work = shk_ibv_slot(queue, queue->posted++);
  free(work->inline_data);
  *work = (work_t){.wr = *wr, .posted_ns = shk_clock_ns()};
  for (int i = 0; i < wr->num_sge; i++) {
    work->sges[i] = wr->sg_list[i];
    work->length += wr->sg_list[i].length;
  }
  return work;
}

static void check_keys(const qp_t *qp, const work_t *work, unsigned access) {
  for (int i = 0; i < work->wr.num_sge; i++) {
    if (work->sges[i].length != 0) {
      (void)shk_ibv_find_region(qp->qp.pd, &work->sges[i], access);
    }
  }
}

static void copy_inline(const qp_t *qp, work_t *work) {
  REQUIRE(work->wr.opcode != IBV_WR_RDMA_READ, "an RDMA READ cannot be inline");
  REQUIRE(work->length <= qp->attr.cap.max_inline_data, "%u bytes are over max_inline_data",
          work->length);
  char *end = work->inline_data = shk_ibv_allocate(work->length);
  for (int i = 0; i < work->wr.num_sge; i++) {
    const struct ibv_sge *sge = &work->sges[i];
    const void *from = NULL;
    memcpy(&from, &sge->addr, sizeof(from));
    if (sge->length != 0) {
      REQUIRE(!shk_ibv_is_on_gpu(sge->addr),
              "the CPU copies inline data, so it cannot be on a GPU");
      end = mempcpy(end, from, sge->length);
    }
  }
}

static void check_send(const qp_t *qp, const work_t *work) {
  const struct ibv_send_wr *wr = &work->wr;
  const struct ibv_port_attr *port = &shk_ibv_port(qp->qp.context, qp->attr.port_num)->attr;
  REQUIRE(wr->opcode <= IBV_WR_RDMA_READ, "the double has only SEND, RDMA WRITE and RDMA READ");
  REQUIRE(work->length <= port->max_msg_sz, "a message must be within max_msg_sz");
  REQUIRE(wr->opcode != IBV_WR_RDMA_READ || qp->attr.max_rd_atomic > 0,
          "an RDMA READ needs max_rd_atomic");
  if (qp->qp.qp_type == IBV_QPT_UD) {
    const ah_t *handle = shk_ibv_check(AH, wr->wr.ud.ah);
    REQUIRE(wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM, "UD can only SEND");
    REQUIRE(work->length <= 128U << port->active_mtu, "a datagram must be within the MTU");
    REQUIRE(handle->ah.pd == qp->qp.pd && handle->attr.port_num == qp->attr.port_num,
            "an address handle needs the queue pair's protection domain and port");
    shk_ibv_log_route(qp, &handle->attr);
  }
}

int shk_ibv_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  LOCK();
  qp_t *pair = shk_ibv_check(QP, qp);
  REQUIRE(bad != NULL, "bad_wr cannot be NULL");
  REQUIRE(qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_ERR, "a send needs the state RTS");
  for (; wr != NULL; wr = wr->next) {
    work_t *work = add_work(&pair->sends, wr, pair->attr.cap.max_send_sge);
    check_send(pair, work);
    if ((wr->send_flags & IBV_SEND_INLINE) != 0) {
      copy_inline(pair, work);
    } else {
      check_keys(pair, work, wr->opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0);
    }
  }
  if (pair->attr.qp_state == IBV_QPS_ERR) {
    shk_ibv_enter_error_state(pair);
  }
  shk_ibv_transmit(pair);
  return 0;
}

int shk_ibv_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  LOCK();
  qp_t *pair = shk_ibv_check(QP, qp);
  REQUIRE(bad != NULL, "bad_wr cannot be NULL");
  REQUIRE(qp->state != IBV_QPS_RESET, "a receive cannot be posted in the state RESET");
  for (; wr != NULL; wr = wr->next) {
    const struct ibv_send_wr entry = {
        .wr_id = wr->wr_id, .sg_list = wr->sg_list, .num_sge = wr->num_sge};
    check_keys(pair, add_work(&pair->receives, &entry, pair->attr.cap.max_recv_sge),
               IBV_ACCESS_LOCAL_WRITE);
  }
  if (pair->attr.qp_state == IBV_QPS_ERR) {
    shk_ibv_enter_error_state(pair);
  }
  return 0;
}
