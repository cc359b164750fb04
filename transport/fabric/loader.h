/* libfabric, loaded at run time. Its other calls are inline, through the objects' own tables. */
#ifndef TRANSPORT_FABRIC_LOADER_H
#define TRANSPORT_FABRIC_LOADER_H

#include <rdma/fabric.h>

#include "core/base/library.h"

typedef struct {
  shk_library_t file;
  __typeof__(fi_getinfo) *fi_getinfo;
  __typeof__(fi_dupinfo) *fi_dupinfo;
  __typeof__(fi_freeinfo) *fi_freeinfo;
  __typeof__(fi_fabric) *fi_fabric;
  __typeof__(fi_version) *fi_version;
  __typeof__(fi_strerror) *fi_strerror;
} shk_libfabric_t;

shk_status_t shk_libfabric_load(shk_libfabric_t *out, shk_error_t *error);

/* Lists the ways to get reliable, tagged, ordered messages, for the caller to free. With a numeric
 * `source` address, only those from it. The list may be empty. */
shk_status_t shk_libfabric_query(const shk_libfabric_t *library, const char *source,
                                 struct fi_info **out, shk_error_t *error);

/* The same, of those that take device memory too. */
shk_status_t shk_libfabric_query_hmem(const shk_libfabric_t *library, struct fi_info **out,
                                      shk_error_t *error);

/* SHK_OK for a result of 0, else the status and the text of that negative error number. */
shk_status_t shk_libfabric_check(const shk_libfabric_t *library, const char *call, long result,
                                 shk_error_t *error);

#endif
