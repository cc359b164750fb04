/* What the runner and a child say to each other, one packet a message. */
#ifndef GPU_RUNNER_PROTOCOL_H
#define GPU_RUNNER_PROTOCOL_H

#include "gpu/checks/result.h"
#include "gpu/inventory/inventory.h"
#include "gpu/inventory/sysfs.h"

SHK_BEGIN_DECLS

enum { SHK_WORKER_SOCKET = 3 }; /* the child's end */

typedef enum {
  /* To the child. */
  SHK_NOTE_LIST,
  SHK_NOTE_RUN,
  SHK_NOTE_YOUR_TURN,
  SHK_NOTE_INSPECT,
  /* From it. */
  SHK_NOTE_PART,
  SHK_NOTE_INSPECTED,
  SHK_NOTE_LISTED,
  SHK_NOTE_PROGRESS,
  SHK_NOTE_WANT_TURN,
  SHK_NOTE_END_TURN,
  SHK_NOTE_RESULT,
} shk_note_type_t;

/* The child opens the devices of the request, and runs its checks on those among `senders`. */
typedef struct {
  shk_device_request_t request;
  uint32_t senders;
  shk_device_list_t list;
} shk_order_t;

typedef struct {
  shk_status_t status;
  shk_error_t error;
  shk_device_list_t list;
} shk_listing_t;

typedef struct {
  uint32_t device;
  shk_device_check_t check;
  int64_t allowed_ns; /* until the next message */
} shk_device_progress_t;

typedef union {
  shk_device_kind_t kind;
  shk_order_t order;
  char root[SHK_PATH_SIZE];
  shk_part_t part;
  shk_listing_t listing;
  shk_device_progress_t progress;
  shk_device_result_t result;
} shk_note_body_t;

/* `body` is the member of shk_note_body_t that goes with the type; NULL if none does. False if the
 * other end is gone or a field is out of range. */
bool shk_note_send(int socket, shk_note_type_t type, void *body);

/* Blocks until a message comes. False if the other end is gone or the message is malformed. */
bool shk_note_receive(int socket, shk_note_type_t *type, shk_note_body_t *body);

static inline bool shk_has_bit(uint32_t bits, uint32_t index) {
  return (bits >> index & 1U) != 0;
}

SHK_END_DECLS

#endif
