/* One run, as its phases see it. */
#ifndef CLI_COORDINATOR_RUN_H
#define CLI_COORDINATOR_RUN_H

#include "cli/coordinator/ranks.h"
#include "cli/settings/settings.h"
#include "core/report/outfile.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

typedef struct shk_network shk_network_t;
typedef struct shk_staging shk_staging_t;
typedef struct shk_inventories shk_inventories_t;

/* Which of the result's hosts each rank is. On several nodes the hosts are the nodes; on one node
 * they are its ranks. */
typedef struct {
  uint32_t *host_of_rank;
  uint32_t *rank_of_host; /* the one that acts for it */
  uint32_t nodes;
  bool single_node;
  bool shared_machine; /* some hosts run on one kernel, as virtual nodes do */
} shk_rank_map_t;

typedef struct {
  const shk_settings_t *settings;
  const shk_placement_t *placement;
  bool loopback_only; /* nothing of this run need leave the machine */
  uint64_t seed;
  shk_contact_t contact;
  shk_placement_t relaunched;             /* where the present launch is, if it is not the first */
  const struct shk_phase *fallback_phase; /* looks for the cause without MPI, when MPI has broken */
  uint32_t suspect;                       /* the host to blame if it finds none */
  shk_error_t suspicion;                  /* and for what; "" if there is no suspect */
  shk_staging_t *staging;                 /* NULL without --stage */
  shk_ranks_t ranks;
  shk_rank_map_t rank_map;
  shk_network_t *network;         /* NULL until a phase needs it */
  shk_inventories_t *inventories; /* the inventory's, from its phase to its finish */
  uint32_t step_numbers; /* how many have been handed out, for tags that are never used twice */
  struct shk_comparison *comparison; /* NULL without --baseline */
  shk_result_t result;
  shk_outfile_t pairs;    /* not open if nothing is saved */
  long empty_pairs_bytes; /* how long that file is with no row */
  bool save_failed;
} shk_run_t;

/* A phase measures, judges, and adds what it finds to the result. It marks each host as measured or
 * missed, and fills in the check's summary. A check that could not run or finish is told by
 * shk_check_skip() or shk_check_give_up(); otherwise its findings decide its status. */
typedef struct shk_phase {
  const char *name;
  void (*run)(shk_run_t *run, shk_check_t *check);
  /* May be NULL. Called after the last phase, even if the run was stopped or this phase never
   * began. It may change the findings of any phase; if it adds one, it fails its check itself. */
  void (*finish)(shk_run_t *run, shk_check_t *check);
  /* May be NULL. False leaves the phase out of the run, unlisted. */
  bool (*applies)(const shk_settings_t *settings);
} shk_phase_t;

void shk_check_skip(shk_check_t *check, const char *format, ...) SHK_PRINTF(2, 3);

/* The first reason stays. */
void shk_check_give_up(shk_check_t *check, const char *format, ...) SHK_PRINTF(2, 3);

/* Adds a finding of one host that has no figures. `rail` may be "". */
void shk_run_blame(shk_run_t *run, uint32_t host, shk_fault_t fault, const char *rail,
                   const char *format, ...) SHK_PRINTF(5, 6);

SHK_END_DECLS

#endif
