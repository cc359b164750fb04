/* What a rank is asked to measure of one collective at one size, and what it answers. */
#ifndef TRANSPORT_CHECKS_COLL_REQUEST_H
#define TRANSPORT_CHECKS_COLL_REQUEST_H

#include "core/base/wire.h"
#include "core/data/pattern.h"
#include "transport/collectives/collective.h"

SHK_BEGIN_DECLS

#define SHK_COLL_MAX_COUNT (UINT64_C(1) << 38U) /* so that no size in bytes can overflow */

enum { SHK_COLL_MAX_BUFFER_SETS = 33, SHK_COLL_SAMPLES = 4 };

/* The values are those of nccl-tests' -z. */
typedef enum {
  SHK_PACE_QUEUED,          /* wait once, at the end */
  SHK_PACE_BARRIER,         /* wait after each operation, then a barrier */
  SHK_PACE_BLOCKING,        /* wait after each operation */
  SHK_PACE_UNTIMED_BARRIER, /* wait after each iteration, then a barrier off the clock */
} shk_pace_t;

enum { SHK_PACE_COUNT = SHK_PACE_UNTIMED_BARRIER + 1 };

/* All but the routes and the drills are the same on every rank of the group. */
typedef struct {
  shk_call_t call;
  uint64_t seed; /* another for each request and group, so that their data differ */
  uint32_t warmups;
  uint32_t iterations;
  uint32_t aggregated;  /* operations in an iteration; at least 1 */
  uint32_t buffer_sets; /* that operations take in turn; at least 1 */
  /* Verified operations after the timed ones. Unless this is 0 or the call is in place, what the
   * timed ones left in each set of buffers is verified too. */
  uint32_t checks;
  /* Above 0, the iterations are captured as a graph, and so many launches of it are timed. Each
   * check is a graph too. Where the back end has no graphs, the iterations are repeated. */
  uint32_t graph_launches;
  shk_pace_t pace;
  int64_t drill_delay_ns; /* before each operation */
  bool drill_corrupt;     /* corrupts what it sends or, if it sends nothing, what it received */
} shk_coll_request_t;

typedef struct {
  uint64_t operations; /* that were timed */
  int64_t elapsed_ns;  /* for all of them, on this rank's clock */
  int64_t issuing_ns;  /* of that, in starting them: the host's share */

  uint64_t output_bytes; /* that all operations wrote on this rank, warm-ups included */
  uint64_t checked_bytes;
  uint32_t failed_checks;
  /* The count is over all checks. The rest is of the first, and its offset is in the output. */
  shk_mismatch_t wrong;
  uint32_t wrong_iteration; /* the buffer sets count from 0, and the checks follow them */
  uint32_t wrong_sender;    /* SHK_NO_RANK for a reduction */

  /* The first elements of the last check's buffers, as bits; 0 where there are none. */
  uint64_t input_sample[SHK_COLL_SAMPLES];
  uint64_t output_sample[SHK_COLL_SAMPLES];

  uint32_t awaited; /* after a failure: the rank that was waited for, or SHK_NO_RANK */
} shk_coll_result_t;

/* SHK_ERR_INVALID if it makes no sense in a group of that size. */
shk_status_t shk_coll_request_validate(const shk_coll_request_t *request, uint32_t ranks,
                                       shk_error_t *error);

/* Codecs for shk_coll_request_t and shk_coll_result_t. */
void shk_coll_request_codec(shk_wire_t *wire, void *message);
void shk_coll_result_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
