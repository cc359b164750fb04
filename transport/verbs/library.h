/* libibverbs, loaded at run time. Posting and polling are inline functions of its header. */
#ifndef TRANSPORT_VERBS_LIBRARY_H
#define TRANSPORT_VERBS_LIBRARY_H

#include <infiniband/verbs.h>

#include "core/base/library.h"

SHK_BEGIN_DECLS

/* The header wraps these in inline functions, which would call the symbols directly. */
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr

#define SHK_VERBS_FUNCTIONS(X) \
  X(ibv_ack_cq_events)         \
  X(ibv_alloc_pd)              \
  X(ibv_close_device)          \
  X(ibv_create_ah)             \
  X(ibv_create_comp_channel)   \
  X(ibv_create_cq)             \
  X(ibv_create_qp)             \
  X(ibv_dealloc_pd)            \
  X(ibv_dereg_mr)              \
  X(ibv_destroy_ah)            \
  X(ibv_destroy_comp_channel)  \
  X(ibv_destroy_cq)            \
  X(ibv_destroy_qp)            \
  X(ibv_free_device_list)      \
  X(ibv_get_cq_event)          \
  X(ibv_get_device_list)       \
  X(ibv_get_device_name)       \
  X(ibv_modify_qp)             \
  X(ibv_open_device)           \
  X(ibv_query_device)          \
  X(ibv_query_gid)             \
  X(ibv_query_pkey)            \
  X(ibv_query_port)            \
  X(ibv_reg_mr)                \
  X(ibv_wc_status_str)

#define SHK_VERBS_FIELD(function) __typeof__ (&(function))(function);

typedef struct {
  shk_library_t file; /* its path is libibverbs's own, with links followed */
  char version[32];   /* "1.14.44.0", or "?" */
  SHK_VERBS_FUNCTIONS(SHK_VERBS_FIELD)
  SHK_VERBS_FIELD(ibv_reg_mr_iova2)  /* NULL before rdma-core 28, which has no relaxed ordering */
  SHK_VERBS_FIELD(ibv_reg_dmabuf_mr) /* NULL before rdma-core 34 */
} shk_libibverbs_t;

/* The site's, or else the package's. SHK_ERR_UNAVAILABLE if there is neither. */
shk_status_t shk_libibverbs_load(shk_libibverbs_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
