/* Stands in for libefa on a node that has no EFA adapter, and whose libefa is missing or older than
 * libfabric wants. It answers as the real one does for another maker's NIC. libfabric asks
 * efadv_query_device() first, and after that answer calls none of the others. */
#include <errno.h>
#include <stddef.h>

#define REFUSES(name)  \
  int name(void);      \
  int name(void) {     \
    return EOPNOTSUPP; \
  }

#define GIVES_NOTHING(name) \
  void *name(void);         \
  void *name(void) {        \
    errno = EOPNOTSUPP;     \
    return NULL;            \
  }

REFUSES(efadv_query_device)
REFUSES(efadv_query_ah)
REFUSES(efadv_query_cq)
REFUSES(efadv_query_mr)
REFUSES(efadv_query_qp_wqs)
GIVES_NOTHING(efadv_create_cq)
GIVES_NOTHING(efadv_create_qp_ex)
GIVES_NOTHING(efadv_cq_from_ibv_cq_ex)
