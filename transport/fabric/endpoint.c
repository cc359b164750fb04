#include "transport/fabric/endpoint.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/text.h"
#include "transport/fabric/providers.h"
#include "transport/fabric/shm_files.h"
#include "transport/fabric/sockets.h"

_Static_assert(offsetof(shk_piece_t, scratch) == 0 &&
                   offsetof(shk_piece_t, receiving) >= sizeof(struct fi_context2),
               "a piece is its operation's context");

enum { EXPECTED_PEERS = 256 }; /* a hint to most providers, and the most that shm accepts */

typedef struct {
  const shk_libfabric_t *library;
  struct fi_info *entry;
  const shk_provider_t *provider;
  struct fid_fabric *fabric;
  struct fid_domain *domain;
  struct fid_cq *queue;
  struct fid_eq *events; /* never read: an error there shows as a transfer that does not end */
  struct fid_av *addresses;
  struct fid_ep *endpoint;
  size_t inject_bytes;
  bool can_sleep;
  bool lacks_gpudirect;
  uint64_t last_key;
  int shm_file;
  shk_address_t address;
  shk_address_t *peers; /* kept only to find their TCP connections */
  size_t peer_count;
  size_t peer_capacity;
} port_t;

#define TRY_FABRIC(port, error, call, ...) \
  SHK_TRY(shk_libfabric_check((port)->library, #call, call(__VA_ARGS__), (error)))

static shk_status_t open_queues(port_t *port, shk_error_t *error) {
  struct fi_cq_attr queue = {
      .size = SHK_MAX_PIECES, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  port->can_sleep = port->can_sleep && fi_cq_open(port->domain, &queue, &port->queue, NULL) == 0;
  if (!port->can_sleep) {
    queue.wait_obj = FI_WAIT_NONE;
    TRY_FABRIC(port, error, fi_cq_open, port->domain, &queue, &port->queue, NULL);
  }
  struct fi_av_attr addresses = {.type = port->provider->maps_addresses ? FI_AV_MAP : FI_AV_TABLE,
                                 .count = EXPECTED_PEERS};
  TRY_FABRIC(port, error, fi_av_open, port->domain, &addresses, &port->addresses, NULL);
  return SHK_OK;
}

static shk_status_t enable(port_t *port, shk_error_t *error) {
  const bool is_shm = strcmp(port->provider->name, "shm") == 0;
  char name[SHK_SHM_NAME_SIZE] = "";
  if (is_shm) {
    char address[SHK_ADDRESS_SIZE] = "";
    shk_shm_new_name(name);
    shk_format(address, sizeof address, "fi_ns://%s", name);
    TRY_FABRIC(port, error, fi_setname, &port->endpoint->fid, address, strlen(address) + 1);
  }
  TRY_FABRIC(port, error, fi_enable, port->endpoint);
  if (is_shm) {
    port->shm_file = shk_shm_hold(SHK_SHM_FOLDER, name);
  }
  return SHK_OK;
}

static void choose_unit(const port_t *port) {
  char nic[SHK_RAIL_NAME_SIZE] = "";
  shk_provider_name_nic(port->provider->name, port->entry->domain_attr->name, nic, sizeof nic);
  const char *unit = strrchr(nic, '_');
  if (port->provider->unit_variable != NULL && unit != NULL) {
    // codechecker_intentional [concurrency-mt-unsafe] the control thread reads no variable
    (void)setenv(port->provider->unit_variable, unit + 1, 1);
  }
}

static shk_status_t suit_provider(port_t *port, shk_error_t *error) {
  if (port->provider->needs_event_queue) {
    struct fi_eq_attr events = {.wait_obj = FI_WAIT_NONE};
    TRY_FABRIC(port, error, fi_eq_open, port->fabric, &events, &port->events, NULL);
    TRY_FABRIC(port, error, fi_ep_bind, port->endpoint, &port->events->fid, 0);
  }
  if (port->provider->may_bypass_gpudirect && (port->entry->caps & FI_HMEM) != 0) {
    const int required = FI_HMEM_P2P_REQUIRED;
    port->lacks_gpudirect = fi_setopt(&port->endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P,
                                      &required, sizeof required) != 0;
  }
  return SHK_OK;
}

static shk_status_t build(port_t *port, shk_error_t *error) {
  choose_unit(port);
  SHK_TRY(shk_libfabric_check(
      port->library, "fi_fabric",
      port->library->fi_fabric(port->entry->fabric_attr, &port->fabric, NULL), error));
  TRY_FABRIC(port, error, fi_domain, port->fabric, port->entry, &port->domain, NULL);
  SHK_TRY(open_queues(port, error));
  TRY_FABRIC(port, error, fi_endpoint, port->domain, port->entry, &port->endpoint, NULL);
  TRY_FABRIC(port, error, fi_ep_bind, port->endpoint, &port->queue->fid, FI_TRANSMIT | FI_RECV);
  TRY_FABRIC(port, error, fi_ep_bind, port->endpoint, &port->addresses->fid, 0);
  SHK_TRY(suit_provider(port, error));
  SHK_TRY(enable(port, error));
  size_t length = sizeof port->address.bytes;
  TRY_FABRIC(port, error, fi_getname, &port->endpoint->fid, port->address.bytes, &length);
  port->address.length = (uint32_t)length;
  return SHK_OK;
}

shk_status_t shk_fabric_port_open(const shk_libfabric_t *library, struct fi_info *entry,
                                  bool may_sleep, shk_port_t *out, shk_error_t *error) {
  port_t *port = malloc(sizeof *port);
  if (port == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  *port = (port_t){.library = library,
                   .entry = entry,
                   .provider = shk_provider_find(entry->fabric_attr->prov_name),
                   .inject_bytes = entry->tx_attr->inject_size,
                   .shm_file = -1};
  port->can_sleep = may_sleep && port->provider->can_sleep;
  const shk_status_t status = build(port, error);
  if (status != SHK_OK) {
    (void)shk_fabric_port_close(port, NULL, false);
    return status;
  }
  *out = (shk_port_t){.state = port,
                      .address = port->address,
                      .piece_bytes = SHK_MIN(entry->ep_attr->max_msg_size, SHK_MAX_PIECE_BYTES),
                      .crowd = port->provider->crowd,
                      .can_sleep = port->can_sleep};
  return SHK_OK;
}

/* Every libfabric object starts with its fid. */
static bool close_object(void *object) {
  return object == NULL || fi_close(object) == 0;
}

static void deregister_all(port_t *port, shk_buffer_t *buffers) {
  for (shk_buffer_t *buffer = buffers; buffer != NULL; buffer = buffer->next) {
    shk_fabric_port_deregister(port, buffer);
  }
}

/* libfabric 1.17 crashes if it closes a connection in the middle of a message, but not once it has
 * seen that connection fail. */
static void cut_connections(port_t *port) {
  shk_sockets_reset(&port->address, port->peers, port->peer_count);
  for (size_t i = 0; i < SHK_MAX_PIECES + port->peer_count; i++) {
    shk_completions_t ignored = {0};
    (void)shk_fabric_port_poll(port, 0, &ignored, NULL);
  }
}

/* Nor does it free a long message that no receive has claimed. */
static void discard_unclaimed(port_t *port) {
  struct fi_context2 context;
  const struct fi_msg_tagged any = {
      .addr = FI_ADDR_UNSPEC, .ignore = UINT64_MAX, .context = &context};
  shk_completions_t found = {.count = 1};
  for (size_t i = 0; i < SHK_MAX_PIECES && found.count > 0; i++) {
    found.count = 0;
    if (fi_trecvmsg(port->endpoint, &any, FI_PEEK | FI_DISCARD | FI_COMPLETION) == 0) {
      (void)shk_fabric_port_poll(port, 0, &found, NULL);
    }
  }
}

bool shk_fabric_port_close(void *state, shk_buffer_t *buffers, bool abandoned) {
  port_t *port = state;
  if (abandoned && port->provider->uses_tcp) {
    cut_connections(port);
    if (strcmp(port->provider->name, "tcp;ofi_rxm") == 0) {
      discard_unclaimed(port);
    }
  }
  /* Regions outlast the transfers that use them, but an endpoint outlasts regions bound to it. */
  if ((port->entry->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
    deregister_all(port, buffers);
  }
  const bool closed = close_object(port->endpoint);
  if (closed) {
    deregister_all(port, buffers);
    (void)close_object(port->addresses);
    (void)close_object(port->queue);
    (void)close_object(port->domain);
    (void)close_object(port->events);
    (void)close_object(port->fabric);
  }
  if (port->shm_file >= 0) {
    (void)close(port->shm_file);
  }
  free(port->peers);
  free(port);
  return closed;
}

shk_status_t shk_fabric_port_add_peer(void *state, const shk_address_t *address, shk_peer_t *out,
                                      shk_error_t *error) {
  port_t *port = state;
  if (port->entry->addr_format != FI_ADDR_STR && address->length != port->address.length) {
    return SHK_FAIL(error, SHK_ERR_PEER, "the peer's address is of another kind: %u bytes, not %u",
                    address->length, port->address.length);
  }
  if (port->provider->uses_tcp) {
    shk_address_t *peers =
        shk_array_reserve(port->peers, &port->peer_capacity, port->peer_count + 1, sizeof *peers);
    if (peers == NULL) {
      return SHK_FAIL_NO_MEMORY(error);
    }
    port->peers = peers;
    peers[port->peer_count++] = *address;
  }
  /* Aligned for a structure, and ended for a string. */
  uint64_t copy[(SHK_ADDRESS_SIZE / sizeof(uint64_t)) + 1] = {0};
  memcpy(copy, address->bytes, address->length);
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(port->addresses, copy, 1, &peer, 0, NULL) != 1) {
    return SHK_FAIL(error, SHK_ERR_PEER, "libfabric refused the peer's address");
  }
  *out = peer;
  return SHK_OK;
}

static shk_status_t bind_region(port_t *port, struct fid_mr *region, shk_error_t *error) {
  TRY_FABRIC(port, error, fi_mr_bind, region, &port->endpoint->fid, 0);
  TRY_FABRIC(port, error, fi_mr_enable, region);
  return SHK_OK;
}

static shk_status_t pin_host_memory(port_t *port, const shk_buffer_t *buffer, struct fid_mr **out,
                                    shk_error_t *error) {
  const int result = fi_mr_reg(port->domain, buffer->data, buffer->size, FI_SEND | FI_RECV, 0,
                               ++port->last_key, 0, out, NULL);
  const shk_status_t status = shk_libfabric_check(port->library, "fi_mr_reg", result, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "cannot pin %zu bytes (see ulimit -l)", buffer->size);
  }
  return status;
}

static shk_status_t pin_gpu_memory(port_t *port, const shk_buffer_t *buffer, struct fid_mr **out,
                                   shk_error_t *error) {
  if (port->lacks_gpudirect) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "the NIC cannot reach the memory of GPU %u",
                    buffer->gpu_index);
  }
  const struct iovec span = {.iov_base = buffer->data, .iov_len = buffer->size};
  const struct fi_mr_attr attributes = {.mr_iov = &span,
                                        .iov_count = 1,
                                        .access = FI_SEND | FI_RECV,
                                        .requested_key = ++port->last_key,
                                        .iface = FI_HMEM_CUDA,
                                        .device.cuda = (int)buffer->gpu_index};
  const int result = fi_mr_regattr(port->domain, &attributes, 0, out);
  if (shk_libfabric_check(port->library, "fi_mr_regattr", result, error) != SHK_OK) {
    shk_error_prefix(error, "the NIC cannot reach the memory of GPU %u", buffer->gpu_index);
    return SHK_ERR_UNAVAILABLE;
  }
  return SHK_OK;
}

shk_status_t shk_fabric_port_register(void *state, shk_buffer_t *buffer, shk_error_t *error) {
  port_t *port = state;
  const int mode = port->entry->domain_attr->mr_mode;
  const bool on_gpu = shk_buffer_is_direct(buffer);
  if (!on_gpu && (mode & (FI_MR_LOCAL | FI_MR_ENDPOINT)) == 0) {
    return SHK_OK;
  }
  struct fid_mr *region = NULL;
  SHK_TRY((on_gpu ? pin_gpu_memory : pin_host_memory)(port, buffer, &region, error));
  buffer->registration = region;
  const shk_status_t status =
      (mode & FI_MR_ENDPOINT) != 0 ? bind_region(port, region, error) : SHK_OK;
  if (status != SHK_OK) {
    shk_fabric_port_deregister(port, buffer);
  }
  return status;
}

void shk_fabric_port_deregister(void *state, shk_buffer_t *buffer) {
  (void)state;
  (void)close_object(buffer->registration);
  buffer->registration = NULL;
}

shk_status_t shk_fabric_port_post(void *state, shk_piece_t *piece, shk_post_t *out,
                                  shk_error_t *error) {
  const port_t *port = state;
  void *descriptor = piece->registration != NULL ? fi_mr_desc(piece->registration) : NULL;
  shk_post_t accepted = SHK_POST_STARTED;
  ssize_t result = 0;
  if (piece->receiving) {
    result = fi_trecv(port->endpoint, piece->data, piece->length, descriptor, FI_ADDR_UNSPEC,
                      piece->tag, 0, piece);
  } else if (piece->length <= port->inject_bytes && !piece->on_gpu) {
    result = fi_tinject(port->endpoint, piece->data, piece->length, piece->peer, piece->tag);
    accepted = SHK_POST_DONE;
  } else {
    result = fi_tsend(port->endpoint, piece->data, piece->length, descriptor, piece->peer,
                      piece->tag, piece);
  }
  *out = result == 0 ? accepted : SHK_POST_NO_ROOM;
  if (result == 0 || result == -FI_EAGAIN) {
    return SHK_OK;
  }
  return shk_libfabric_check(port->library, piece->receiving ? "receiving" : "sending", result,
                             error);
}

static shk_status_t read_failure(const port_t *port, shk_error_t *error) {
  struct fi_cq_err_entry failure = {0};
  const ssize_t result = fi_cq_readerr(port->queue, &failure, 0);
  if (result < 0 && result != -FI_EAGAIN) {
    return shk_libfabric_check(port->library, "fi_cq_readerr", result, error);
  }
  /* One that names no transfer may be about a past peer, and must not be held against this one. */
  if (failure.op_context == NULL) {
    return SHK_OK;
  }
  const int number = abs(failure.err);
  if (number == FI_ETRUNC || number == FI_EMSGSIZE) {
    return SHK_FAIL(error, SHK_ERR_CORRUPT, "a message was longer than expected");
  }
  shk_error_set(error, "%s", port->library->fi_strerror(number));
  if (failure.prov_errno != 0 && abs(failure.prov_errno) != number) {
    char text[128] = "";
    const char *detail =
        fi_cq_strerror(port->queue, failure.prov_errno, failure.err_data, text, sizeof text);
    shk_error_prefix(error, "%s", detail != NULL ? detail : "provider error");
  }
  shk_error_prefix(error, "a transfer failed");
  return SHK_ERR_PEER;
}

shk_status_t shk_fabric_port_poll(void *state, int sleep_ms, shk_completions_t *out,
                                  shk_error_t *error) {
  const port_t *port = state;
  struct fi_cq_msg_entry entries[SHK_COMPLETION_BATCH];
  const ssize_t count =
      sleep_ms > 0 ? fi_cq_sread(port->queue, entries, SHK_COMPLETION_BATCH, NULL, sleep_ms)
                   : fi_cq_read(port->queue, entries, SHK_COMPLETION_BATCH);
  for (ssize_t i = 0; i < count; i++) {
    if (entries[i].op_context != NULL) {
      out->pieces[out->count] = entries[i].op_context;
      out->lengths[out->count++] = entries[i].len;
    }
  }
  if (count >= 0 || count == -FI_EAGAIN || count == -FI_EINTR || count == -FI_ETIMEDOUT) {
    return SHK_OK;
  }
  return count == -FI_EAVAIL ? read_failure(port, error)
                             : shk_libfabric_check(port->library, "fi_cq_read", count, error);
}
