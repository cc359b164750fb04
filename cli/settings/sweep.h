/* Resolves the options of `coll` for a number of ranks: which measurements to make, and on which
 * ranks. */
#ifndef CLI_SETTINGS_SWEEP_H
#define CLI_SETTINGS_SWEEP_H

#include "cli/settings/settings.h"
#include "core/config/ranklist.h"
#include "transport/collectives/collective.h"

SHK_BEGIN_DECLS

enum { SHK_MAX_SWEEP_SIZES = 65536, SHK_MAX_SWEEP_ROWS = 250000 };

#define SHK_NO_COLOR UINT64_MAX

/* Who sends to whom in a send_recv. */
typedef enum {
  SHK_ROUTING_RING,  /* nccl-tests': to the next rank */
  SHK_ROUTING_BOXES, /* hccl_demo's: to the same place in the next box or, in one box, in twos */
  SHK_ROUTING_LIST,
} shk_routing_t;

typedef struct {
  const char *name; /* in our spelling */
  shk_collective_t collective;
  bool validates_scale;
  shk_routing_t routing;

  bool sizes_are_inputs; /* as in hccl_demo; otherwise they are of the larger buffer */
  bool has_default_size;
  uint64_t first_size;
  uint64_t last_size; /* which the steps need not land on */
  uint64_t step_bytes;
  uint64_t step_factor; /* above 1, it is used and `step_bytes` is not */
  uint32_t size_count;

  uint32_t ops;        /* a bit for each; only one where nothing is reduced */
  uint32_t first_root; /* counted within a group */
  uint32_t root_count;
  uint32_t iterations;
  shk_average_t average;
  bool is_endless;
  bool rotates;  /* over sets of buffers */
  bool in_place; /* as well as out of place */

  shk_split_t split;
  shk_ranklist_t members; /* in order, each once; empty if all ranks take part */
  shk_ranklist_t pairs;   /* sender, receiver, sender... */
} shk_sweep_t;

/* Options that contradict each other or the number of ranks are SHK_ERR_INVALID, naming the flag or
 * variable. Free the sweep either way. */
shk_status_t shk_sweep_resolve(const shk_settings_t *settings, uint32_t ranks, shk_sweep_t *sweep,
                               shk_error_t *error);
void shk_sweep_free(shk_sweep_t *sweep);

uint64_t shk_sweep_size(const shk_sweep_t *sweep, uint32_t index);

/* Ranks of one color form a group. SHK_NO_COLOR for a rank that is left out. */
uint64_t shk_sweep_color(const shk_sweep_t *sweep, uint32_t rank);

/* The elements in each block of a call, for a size as either tool means it. It may be 0. */
uint64_t shk_block_count(const shk_call_t *call, uint64_t size, bool size_is_input, uint32_t ranks);

SHK_END_DECLS

#endif
