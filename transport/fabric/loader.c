#include "transport/fabric/loader.h"

#include <rdma/fi_errno.h>
#include <unistd.h>

/* The oldest interface that has all we need. Its structures are the start of every later one's. */
#define API_VERSION FI_VERSION(1, 9)
#define HMEM_API_VERSION FI_VERSION(1, 11) /* before it, a region's interface may be ignored */
#define BEST_API_VERSION FI_VERSION(1, 18) /* before it, efa leaves RDMA off on older NICs */
#define INFO_SYMBOL(name) {#name, "FABRIC_1.3", offsetof(shk_libfabric_t, name), false}

static const shk_symbol_t symbols[] = {
    INFO_SYMBOL(fi_getinfo),
    INFO_SYMBOL(fi_dupinfo),
    INFO_SYMBOL(fi_freeinfo),
    {"fi_fabric", "FABRIC_1.1", offsetof(shk_libfabric_t, fi_fabric), false},
    SHK_SYMBOL(shk_libfabric_t, fi_version),
    SHK_SYMBOL(shk_libfabric_t, fi_strerror),
};

shk_status_t shk_libfabric_load(shk_libfabric_t *out, shk_error_t *error) {
  /* The package holds its libfabric three times: over the site's rdma-core; over one that is too
   * old for libfabric's EFA provider, which is then off; and over an rdma-core of its own. */
  static const char *const usual[] = {"libfabric.so.1", "libfabric-no-efa.so.1",
                                      "libfabric-standalone.so.1", NULL};
  static const char *const for_efa[] = {"libfabric.so.1", "libfabric-standalone.so.1", NULL};
  const bool has_efa = access("/sys/module/efa", F_OK) == 0;
  SHK_TRY(shk_library_open(has_efa ? for_efa : usual, &out->file, error));
  return shk_library_bind(&out->file, symbols, SHK_COUNT_OF(symbols), out, error);
}

typedef struct {
  const shk_libfabric_t *library;
  const char *source;
  bool hmem;
  struct fi_info *found;
  int result;
} query_t;

static void run_query(void *context) {
  query_t *query = context;
  struct fi_info *hints = query->library->fi_dupinfo(NULL);
  if (hints == NULL) {
    query->result = -FI_ENOMEM;
    return;
  }
  hints->caps = FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  /* Every mode that we support. A provider clears what it does not need. */
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  if (query->hmem) {
    hints->caps |= FI_HMEM;
    hints->domain_attr->mr_mode |= FI_MR_HMEM;
  }
  const uint64_t flags = query->source != NULL ? FI_SOURCE | FI_NUMERICHOST : 0;
  const uint32_t oldest = query->hmem ? HMEM_API_VERSION : API_VERSION;
  const uint32_t version =
      query->library->fi_version() >= BEST_API_VERSION ? BEST_API_VERSION : oldest;
  query->result =
      query->library->fi_getinfo(version, query->source, NULL, flags, hints, &query->found);
  query->library->fi_freeinfo(hints);
}

static shk_status_t ask(query_t query, struct fi_info **out, shk_error_t *error) {
  /* The first query loads the providers. */
  shk_library_call_guarded(run_query, &query);
  *out = query.result == 0 ? query.found : NULL;
  return query.result == -FI_ENODATA
             ? SHK_OK
             : shk_libfabric_check(query.library, "fi_getinfo", query.result, error);
}

shk_status_t shk_libfabric_query(const shk_libfabric_t *library, const char *source,
                                 struct fi_info **out, shk_error_t *error) {
  return ask((query_t){.library = library, .source = source}, out, error);
}

shk_status_t shk_libfabric_query_hmem(const shk_libfabric_t *library, struct fi_info **out,
                                      shk_error_t *error) {
  return ask((query_t){.library = library, .hmem = true}, out, error);
}

static shk_status_t status_of(long number) {
  switch (number) {
    case FI_ENOMEM:
      return SHK_ERR_NO_MEMORY;
    case FI_ECONNABORTED:
    case FI_ECONNREFUSED:
    case FI_ECONNRESET:
    case FI_EHOSTDOWN:
    case FI_EHOSTUNREACH:
    case FI_ENETDOWN:
    case FI_ENETUNREACH:
    case FI_ENOTCONN:
    case FI_ESHUTDOWN:
    case FI_ETIMEDOUT:
      return SHK_ERR_PEER;
    default:
      return SHK_ERR_SYSTEM;
  }
}

shk_status_t shk_libfabric_check(const shk_libfabric_t *library, const char *call, long result,
                                 shk_error_t *error) {
  if (result == 0) {
    return SHK_OK;
  }
  return SHK_FAIL(error, status_of(-result), "%s: %s", call, library->fi_strerror((int)-result));
}
