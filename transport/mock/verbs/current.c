/* What an old library lacks. */
#include "transport/mock/verbs/double.h"

const bool shk_ibv_is_old = false;

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access) {
  LOCK();
  return shk_ibv_register(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access) {
  LOCK();
  return shk_ibv_register_dmabuf(pd, offset, length, iova, fd, (unsigned)access);
}
