/* Fabrics, domains and memory regions. All objects of a kind share one provider's tables. */
#include <rdma/fi_errno.h>
#include <stdlib.h>

#include "transport/fabric/strict/strict.h"

typedef struct region {
  struct fid_mr mr;
  const struct fid *domain;
  const struct fid *endpoint; /* that it is bound to */
  uintptr_t start;
  size_t length;
  bool enabled;
  struct region *next;
} region_t;

static region_t *regions;
static const struct fi_ops_fabric *real_fabric;
static const struct fi_ops_domain *real_domain;

static int close_region(struct fid *fid) {
  region_t **link = &regions;
  while (&(*link)->mr.fid != fid) {
    link = &(*link)->next;
  }
  region_t *region = *link;
  *link = region->next;
  free(region);
  return 0;
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags) {
  shk_strict_require(endpoint->fclass == FI_CLASS_EP && flags == 0,
                     "a region is bound to an endpoint, with no flags");
  ((region_t *)fid)->endpoint = endpoint;
  return 0;
}

static int control_region(struct fid *fid, int command, void *argument) {
  (void)argument;
  region_t *region = (region_t *)fid;
  shk_strict_require(command == FI_ENABLE && region->endpoint != NULL,
                     "a region must be bound before it is enabled");
  region->enabled = true;
  return 0;
}

static int register_region(struct fid *domain, const void *data, size_t length, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **out,
                           void *context) {
  static struct fi_ops calls = {
      .size = sizeof calls, .close = close_region, .bind = bind_region, .control = control_region};
  const int mode = shk_strict_role()->mr_mode;
  shk_strict_require(length > 0 && offset == 0 && flags == 0 && (access & (FI_SEND | FI_RECV)) != 0,
                     "a region has a length, no offset, and local access");
  for (const region_t *other = regions; other != NULL; other = other->next) {
    if ((mode & FI_MR_PROV_KEY) == 0 && other->domain == domain && other->mr.key == key) {
      return -FI_ENOKEY;
    }
  }
  region_t *region = malloc(sizeof *region);
  if (region == NULL) {
    return -FI_ENOMEM;
  }
  *region = (region_t){.mr = {{FI_CLASS_MR, context, &calls}, NULL, key},
                       .domain = domain,
                       .start = (uintptr_t)data,
                       .length = length,
                       .enabled = (mode & FI_MR_ENDPOINT) == 0,
                       .next = regions};
  region->mr.mem_desc = region;
  regions = region;
  *out = &region->mr;
  return 0;
}

void shk_strict_check_descriptor(const struct fid_ep *endpoint, const void *descriptor,
                                 const void *data, size_t length) {
  if (descriptor == NULL) {
    shk_strict_require(length == 0 || (shk_strict_role()->mr_mode & FI_MR_LOCAL) == 0,
                       "FI_MR_LOCAL: a buffer needs its descriptor");
    return;
  }
  const region_t *region = regions;
  while (region != NULL && region != descriptor) {
    region = region->next;
  }
  const uintptr_t start = (uintptr_t)data;
  shk_strict_require(
      region != NULL && start >= region->start && start + length <= region->start + region->length,
      "a buffer must lie in its descriptor's region");
  shk_strict_require(region != NULL && region->enabled &&
                         (region->endpoint == NULL || region->endpoint == &endpoint->fid),
                     "FI_MR_ENDPOINT: a region must be bound to the endpoint and enabled");
}

bool shk_strict_has_bound_regions(const struct fid *endpoint) {
  for (const region_t *region = regions; region != NULL; region = region->next) {
    if (region->endpoint == endpoint) {
      return true;
    }
  }
  return false;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **out,
                      void *context) {
  if (attr->wait_obj != FI_WAIT_NONE && !shk_strict_role()->has_wait_object) {
    return -FI_ENOSYS;
  }
  shk_strict_require(attr->format == FI_CQ_FORMAT_MSG, "only FI_CQ_FORMAT_MSG is played");
  const int result = real_domain->cq_open(domain, attr, out, context);
  if (result == 0) {
    shk_strict_watch_queue(*out);
  }
  return result;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **out,
                         void *context) {
  /* The real library opens an endpoint of its own for each connection. */
  if (info->ep_attr->type != FI_EP_RDM) {
    return real_domain->endpoint(domain, info, out, context);
  }
  const int result = real_domain->endpoint(domain, shk_strict_real_entry(), out, context);
  if (result == 0) {
    shk_strict_watch_endpoint(*out);
  }
  return result;
}

static int open_addresses(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **out,
                          void *context) {
  shk_strict_require(attr->type != FI_AV_MAP, "FI_AV_MAP is deprecated");
  return real_domain->av_open(domain, attr, out, context);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **out,
                       void *context) {
  static struct fi_ops_domain calls;
  static struct fi_ops_mr region_calls = {.size = sizeof region_calls, .reg = register_region};
  if (info->ep_attr->type != FI_EP_RDM) {
    return real_fabric->domain(fabric, info, out, context);
  }
  const int result = real_fabric->domain(fabric, shk_strict_real_entry(), out, context);
  if (result == 0) {
    real_domain = (*out)->ops;
    calls = *real_domain;
    calls.av_open = open_addresses;
    calls.cq_open = open_queue;
    calls.endpoint = open_endpoint;
    (*out)->ops = &calls;
    (*out)->mr = &region_calls;
  }
  return result;
}

void shk_strict_watch_fabric(struct fid_fabric *fabric) {
  static struct fi_ops_fabric calls;
  real_fabric = fabric->ops;
  calls = *real_fabric;
  calls.domain = open_domain;
  fabric->ops = &calls;
}
