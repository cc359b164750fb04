/* What goes with the steps of collectives. */
#ifndef CLI_CHECKS_COLL_MESSAGES_H
#define CLI_CHECKS_COLL_MESSAGES_H

#include "transport/checks/coll/request.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_DATA_FOLDER_SIZE = 4096 };

/* Makes a communicator on the endpoint, in place of any other. */
typedef struct {
  uint32_t ranks;
  uint32_t rank; /* within the group */
  uint32_t first_step;
  int64_t timeout_ns;
  shk_address_t *addresses; /* one a rank; whoever decodes frees it, after a failure too */
} shk_group_step_t;

typedef struct {
  uint64_t free_bytes; /* of the host's memory */
  uint32_t pid;
  bool on_gpu; /* the buffers are on `gpu`, with a copy on the host */
  shk_gpu_facts_t gpu;
} shk_group_reply_t;

/* Where a rank writes hccl_demo's files of its input and output. */
typedef struct {
  char folder[SHK_DATA_FOLDER_SIZE]; /* "" for nowhere */
  uint32_t rank;                     /* in the whole run */
  uint64_t started;                  /* seconds since 1970, for the names */
} shk_data_files_t;

typedef struct {
  shk_coll_request_t request;
  int64_t timeout_ns;
  shk_data_files_t files;
} shk_coll_step_t;

typedef struct {
  shk_coll_result_t result;
  shk_status_t saved; /* whether the data files were written */
  shk_error_t why_not;
} shk_coll_reply_t;

void shk_group_step_codec(shk_wire_t *wire, void *message);
void shk_group_reply_codec(shk_wire_t *wire, void *message);
void shk_coll_step_codec(shk_wire_t *wire, void *message);
void shk_coll_reply_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
