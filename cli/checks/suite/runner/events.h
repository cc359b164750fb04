/* The events that a rank sends to the coordinator during a suite, in replies of bounded size. */
#ifndef CLI_CHECKS_SUITE_RUNNER_EVENTS_H
#define CLI_CHECKS_SUITE_RUNNER_EVENTS_H

#include "cli/checks/suite/runner/accelerators.h"
#include "cli/checks/suite/runner/junit.h"
#include "cli/checks/suite/runner/plan.h"

SHK_BEGIN_DECLS

enum { SHK_OUTPUT_PIECE_BYTES = 16384 };

typedef enum {
  SHK_EVENT_BEGAN, /* an attempt */
  SHK_EVENT_OUTPUT,
  SHK_EVENT_CASE,
  SHK_EVENT_ENDED,    /* an attempt, or a test that had none */
  SHK_EVENT_FINISHED, /* the whole suite */
} shk_event_kind_t;

typedef enum {
  SHK_OUTCOME_PASS,
  SHK_OUTCOME_FAIL,
  SHK_OUTCOME_TIMEOUT,
  SHK_OUTCOME_SKIPPED,
  SHK_OUTCOME_NOT_STARTED, /* the command could not be started */
  SHK_OUTCOME_BUSY,        /* too few of its devices were idle */
} shk_suite_outcome_kind_t;

typedef struct {
  shk_suite_outcome_kind_t kind;
  bool is_last; /* no rerun follows */
  bool exited;
  uint32_t exit_status;
  uint32_t signal; /* that ended it, or 0 */
  int64_t duration_ns;
  char reason[SHK_ERROR_SIZE];
  shk_error_t junit_error; /* why its XML could not be read, or "" */
} shk_suite_outcome_t;

typedef struct {
  shk_event_kind_t kind;
  uint32_t test;
  union {
    char devices[SHK_DEVICE_LIST_SIZE]; /* "" if no variable was set */
    struct {
      uint32_t size;
      char bytes[SHK_OUTPUT_PIECE_BYTES];
    } output;
    shk_test_case_t item;
    shk_suite_outcome_t outcome;
  } as;
} shk_event_t;

/* The request that starts a suite on a rank, and the rank's reply. */
typedef struct {
  bool has_peers; /* other nodes run the tests too, perhaps in the same folder */
} shk_suite_start_t;

typedef struct {
  uint64_t digest; /* of its plan */
  shk_accelerators_t accelerators;
  shk_error_t busy_error; /* why it cannot tell which of them are busy, or "" */
} shk_suite_node_info_t;

/* Events that have not been sent. Start from {0}. */
typedef struct {
  shk_text_t queue;
  size_t sent;
} shk_event_queue_t;

void shk_event_queue_add(shk_event_queue_t *events, shk_event_t *event);
size_t shk_event_queue_waiting(const shk_event_queue_t *events);

/* Writes the oldest events, as many as fit in one reply. It cannot read. */
void shk_event_queue_codec(shk_wire_t *wire, void *message);

/* Forgets those that the codec writes. */
void shk_event_queue_drop_sent(shk_event_queue_t *events);

/* False at the end of a reply, or with `failed` set if it is malformed. */
bool shk_event_read(shk_wire_t *wire, shk_event_t *event);

void shk_suite_start_codec(shk_wire_t *wire, void *message);
void shk_suite_node_info_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
