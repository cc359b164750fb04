/* Completion queues and their channels. */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "transport/mock/verbs/double.h"
#include "transport/mock/verbs/network.h"

enum { CQE_BYTES = 64, UNDEFINED = 0x5A5A };

typedef struct {
  struct ibv_wc completion;
  bool is_send;
  uint64_t frees; /* the slots of its queue up to this count */
} entry_t;

typedef struct {
  struct ibv_cq cq;
  enum { UNARMED, ARMED, ARMED_FOR_SOLICITED } notify;
  uint32_t unread_events, unacknowledged_events;
  uint32_t first;
  atomic_uint count;
  entry_t entries[];
} cq_t;

/* Queues take as much memory as those of mlx5, which rounds up to a power of two. */
size_t shk_ibv_ring_bytes(size_t entries, size_t entry_bytes) {
  size_t bytes = entry_bytes == 0 || entries == 0 ? 0 : 1;
  while (bytes < entries * entry_bytes) {
    bytes *= 2;
  }
  return bytes;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  LOCK();
  struct ibv_comp_channel *channel =
      shk_ibv_create(CHANNEL, sizeof(*channel), shk_ibv_nic(context), NULL, NULL);
  channel->context = context;
  channel->fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
  REQUIRE(channel->fd >= 0, "out of file descriptors");
  return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  LOCK();
  (void)shk_ibv_check(CHANNEL, channel);
  (void)close(channel->fd);
  shk_ibv_destroy(channel);
  return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector) {
  LOCK();
  const nic_t *nic = shk_ibv_nic(context);
  REQUIRE(cqe >= 1 && (uint32_t)cqe <= nic->max_cqe, "%d entries are not within max_cqe", cqe);
  REQUIRE(comp_vector == 0, "comp_vector must be below num_comp_vectors");
  if (!shk_ibv_pin(nic, shk_ibv_ring_bytes((size_t)cqe + 1, CQE_BYTES))) {
    return NULL;
  }
  cq_t *queue = shk_ibv_create(CQ, sizeof(*queue) + (size_t)cqe * sizeof(entry_t), nic,
                               channel == NULL ? NULL : shk_ibv_check(CHANNEL, channel), NULL);
  queue->cq =
      (struct ibv_cq){.context = context, .channel = channel, .cq_context = cq_context, .cqe = cqe};
  return &queue->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq) {
  LOCK();
  cq_t *queue = shk_ibv_check(CQ, cq);
  REQUIRE(queue->unacknowledged_events == 0,
          "ibv_destroy_cq would wait forever for events to be acknowledged");
  for (eventfd_t one = 0; queue->unread_events > 0; queue->unread_events--) {
    (void)eventfd_read(cq->channel->fd, &one);
  }
  shk_ibv_unpin(shk_ibv_ring_bytes((size_t)cq->cqe + 1, CQE_BYTES));
  shk_ibv_destroy(queue);
  return 0;
}

int shk_ibv_req_notify_cq(struct ibv_cq *cq, int solicited_only) {
  LOCK();
  cq_t *queue = shk_ibv_check(CQ, cq);
  REQUIRE(cq->channel != NULL, "notification needs a completion channel");
  queue->notify = solicited_only != 0 && queue->notify != ARMED ? ARMED_FOR_SOLICITED : ARMED;
  return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context) {
  eventfd_t one = 0;
  if (eventfd_read(channel->fd, &one) != 0) {
    return -1;
  }
  LOCK();
  EACH(cq_t, queue, CQ) {
    if (queue->cq.channel == channel && queue->unread_events > 0) {
      queue->unread_events--;
      queue->unacknowledged_events++;
      *cq = &queue->cq;
      *cq_context = queue->cq.cq_context;
      return 0;
    }
  }
  errno = EAGAIN;
  return -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents) {
  LOCK();
  cq_t *queue = shk_ibv_check(CQ, cq);
  REQUIRE(nevents <= queue->unacknowledged_events, "more events were acknowledged than got");
  queue->unacknowledged_events -= nevents;
}

void shk_ibv_complete(qp_t *qp, queue_t *queue, struct ibv_wc completion, bool is_solicited) {
  const struct ibv_send_wr *wr = &shk_ibv_slot(queue, queue->executed++)->wr;
  const bool is_send = queue == &qp->sends;
  const bool has_failed = completion.status != IBV_WC_SUCCESS;
  if (is_send && !has_failed && !qp->signals_all && (wr->send_flags & IBV_SEND_SIGNALED) == 0) {
    return;
  }
  if (has_failed) {
    /* The manual defines only wr_id, status, qp_num and vendor_err then. */
    completion.opcode = is_send ? IBV_WC_RECV : IBV_WC_SEND;
    completion.byte_len = UNDEFINED;
  }
  completion.wr_id = wr->wr_id;
  completion.qp_num = qp->qp.qp_num;
  cq_t *to = (cq_t *)(is_send ? qp->qp.send_cq : qp->qp.recv_cq);
  const uint32_t size = (uint32_t)to->cq.cqe;
  REQUIRE(to->count < size, "a completion queue of %u entries overflowed", size);
  to->entries[(to->first + to->count) % size] = (entry_t){completion, is_send, queue->executed};
  to->count++;
  if (to->notify == ARMED || (to->notify == ARMED_FOR_SOLICITED && (is_solicited || has_failed))) {
    to->notify = UNARMED;
    to->unread_events++;
    (void)eventfd_write(to->cq.channel->fd, 1);
  }
}

/* The completions of a destroyed queue pair stay in the queue, as they do with Soft-RoCE. */
int shk_ibv_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *completions) {
  cq_t *queue = (cq_t *)cq;
  if (queue->count == 0) {
    /* A caller that spins keeps its core from the NIC's thread, so it does that thread's work. */
    (void)shk_ibv_serve(0);
    return 0;
  }
  LOCK();
  (void)shk_ibv_check(CQ, cq);
  int taken = 0;
  for (; taken < count && queue->count > 0; queue->count--) {
    const entry_t *entry = &queue->entries[queue->first];
    queue->first = (queue->first + 1) % (uint32_t)cq->cqe;
    completions[taken++] = entry->completion;
    qp_t *qp = shk_ibv_find_qp(entry->completion.qp_num);
    if (qp != NULL) {
      queue_t *freed = entry->is_send ? &qp->sends : &qp->receives;
      freed->freed = SHK_MAX(freed->freed, entry->frees);
    }
  }
  return taken;
}

const char *ibv_wc_status_str(enum ibv_wc_status status) {
  switch (status) {
    case IBV_WC_SUCCESS:
      return "success";
    case IBV_WC_LOC_LEN_ERR:
      return "local length error";
    case IBV_WC_WR_FLUSH_ERR:
      return "Work Request Flushed Error";
    case IBV_WC_REM_INV_REQ_ERR:
      return "remote invalid request error";
    case IBV_WC_REM_ACCESS_ERR:
      return "remote access error";
    case IBV_WC_RETRY_EXC_ERR:
      return "transport retry counter exceeded";
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return "RNR retry counter exceeded";
    default:
      return "unknown";
  }
}
