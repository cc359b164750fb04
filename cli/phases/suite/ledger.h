/* What each test did on each node, put together from the ranks' news. */
#ifndef CLI_PHASES_SUITE_LEDGER_H
#define CLI_PHASES_SUITE_LEDGER_H

#include "cli/run/run.h"
#include "cli/suite/events.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_STANDING_OPEN, /* not begun, or not finished */
  SHK_STANDING_PASS,
  SHK_STANDING_FLAKY,
  SHK_STANDING_FAIL,
  SHK_STANDING_TIMEOUT,
  SHK_STANDING_SKIPPED,
  SHK_STANDING_UNABLE,
  SHK_STANDING_BUSY,
  SHK_STANDING_CUT_SHORT,
} shk_standing_t;

enum { SHK_STANDING_COUNT = SHK_STANDING_CUT_SHORT + 1 };

typedef struct {
  shk_standing_t standing;
  json_t *row;     /* for the "tests" section; NULL until there is news */
  json_t *cases;   /* by class and name */
  json_t *fresh;   /* the same, of the attempt that runs; NULL if none does */
  shk_text_t tail; /* of that attempt's output */
  int64_t began_ns;
  shk_standing_t failure; /* of the latest attempt that failed, if any did */
} shk_entry_t;

typedef struct {
  const char *name; /* NULL if the node is unknown */
  bool offered;
  char variable[32];
  uint32_t model;
  uint32_t present;
  char *accelerators; /* described */
} shk_suite_node_t;

/* The nodes are the result's first hosts. Where the hosts are the ranks of one node, it is one. */
typedef struct {
  shk_run_t *run;
  shk_suite_plan_t plan;
  uint64_t digest;
  uint32_t node_count;
  shk_suite_node_t *nodes;
  shk_entry_t *entries;
  uint32_t *closed; /* for each test, on how many nodes it is no longer open */
  size_t cases_kept;
} shk_ledger_t;

/* Free it after a failure too. */
shk_status_t shk_ledger_open(shk_ledger_t *ledger, shk_run_t *run, shk_error_t *error);
void shk_ledger_free(shk_ledger_t *ledger);

shk_entry_t *shk_ledger_entry(const shk_ledger_t *ledger, uint32_t test, uint32_t node);

/* A text of an entry's row; "" if it has none. */
const char *shk_entry_text(const shk_entry_t *entry, const char *key);

/* How many have ended. */
size_t shk_entry_attempts(const shk_entry_t *entry);

/* False if the event is out of its order. */
bool shk_ledger_take(shk_ledger_t *ledger, uint32_t node, const shk_event_t *event);

/* For an open entry of which no more will be heard. */
void shk_ledger_cut_short(shk_ledger_t *ledger, uint32_t test, uint32_t node, const char *why);

SHK_END_DECLS

#endif
