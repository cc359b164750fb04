#include "cli/launch/placement.h"

#include <string.h>

#include "cli/launch/detect.h"
#include "core/base/text.h"

/* A pair test needs two. */
enum { DEFAULT_SINGLE_NODE_RANKS = 2 };

static bool is(const char *text, const char *word) {
  return text != NULL && strcmp(text, word) == 0;
}

static bool excludes_some(const shk_where_t *where) {
  return where->exclude != NULL && shk_hostlist_count(where->exclude) > 0;
}

/* A site's list of bad nodes may name some that are not in this job, so that is only a note. */
static shk_status_t find_excluded(const shk_hostlist_t *hosts, const shk_hostlist_t *exclude,
                                  shk_hostlist_t *excluded, shk_placement_t *placement,
                                  shk_error_t *error) {
  uint32_t unmatched = 0;
  for (uint32_t i = 0; i < shk_hostlist_count(exclude); i++) {
    const char *name = shk_hostlist_name(exclude, i);
    uint32_t index = 0;
    const shk_host_match_t match = shk_hostlist_find_loosely(hosts, name, &index);
    if (match == SHK_HOST_AMBIGUOUS) {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "--exclude: '%s' could be several of the hosts; give its domain", name);
    }
    if (match == SHK_HOST_FOUND) {
      SHK_TRY(shk_hostlist_add(excluded, shk_hostlist_name(hosts, index), error));
    } else if (unmatched++ == 0) {
      shk_format(placement->note, sizeof placement->note,
                 "--exclude names what is not among the hosts: %s", name);
    }
  }
  if (unmatched > 1) {
    shk_format_append(placement->note, sizeof placement->note, " and %u more", unmatched - 1);
  }
  return SHK_OK;
}

static shk_status_t keep_hosts(const shk_hostlist_t *hosts, const shk_where_t *where,
                               shk_placement_t *placement, shk_error_t *error) {
  shk_hostlist_t *excluded = shk_hostlist_create();
  placement->hosts = shk_hostlist_create();
  shk_status_t status =
      excluded == NULL || placement->hosts == NULL ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
  if (status == SHK_OK && excludes_some(where)) {
    status = find_excluded(hosts, where->exclude, excluded, placement, error);
  }
  for (uint32_t i = 0; status == SHK_OK && i < shk_hostlist_count(hosts); i++) {
    if (!shk_hostlist_find(excluded, shk_hostlist_name(hosts, i), NULL)) {
      status = shk_hostlist_add(placement->hosts, shk_hostlist_name(hosts, i), error);
    }
  }
  shk_hostlist_destroy(excluded);
  if (status == SHK_OK && shk_hostlist_count(placement->hosts) == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s leaves no host to run on",
                    excludes_some(where) ? "--exclude" : "--hosts");
  }
  return status;
}

static shk_status_t count_ranks(const shk_where_t *where, uint32_t default_per_node,
                                shk_placement_t *placement, shk_error_t *error) {
  const uint32_t hosts = shk_hostlist_count(placement->hosts);
  uint32_t per_node = where->ranks_per_node;
  if (per_node == 0 && where->ranks % hosts != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--ranks: %u cannot be spread evenly over %u hosts; give a multiple of %u, "
                    "or other hosts",
                    where->ranks, hosts, hosts);
  }
  if (per_node == 0) {
    per_node = where->ranks > 0 ? where->ranks / hosts : default_per_node;
  }
  const uint64_t ranks = (uint64_t)hosts * per_node;
  if (ranks > SHK_MAX_RANKS) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--ranks-per-node: %u on %u host%s is past the limit of %d ranks", per_node,
                    hosts, shk_plural(hosts), SHK_MAX_RANKS);
  }
  if (where->ranks > 0 && where->ranks != ranks) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--ranks is %u, but --ranks-per-node %u on %u host%s makes %u", where->ranks,
                    per_node, hosts, shk_plural(hosts), (uint32_t)ranks);
  }
  placement->ranks = (uint32_t)ranks;
  placement->ranks_per_node = per_node;
  return SHK_OK;
}

static shk_status_t place_locally(const shk_where_t *where, shk_placement_t *placement,
                                  shk_error_t *error) {
  placement->kind = SHK_PLACEMENT_LOCAL;
  placement->launcher = placement->for_mpi || is(where->launcher, "mpirun") ? "mpirun" : "local";
  placement->single_host = true;
  shk_hostlist_t *self = NULL;
  SHK_TRY(shk_hostlist_parse(placement->node_name, &self, error));
  const shk_status_t status = keep_hosts(self, where, placement, error);
  shk_hostlist_destroy(self);
  SHK_TRY(status);
  return count_ranks(where, DEFAULT_SINGLE_NODE_RANKS, placement, error);
}

/* srun reaches only the job's own nodes, and only by Slurm's names for them. */
static shk_status_t srun_reaches(const shk_hostlist_t *hosts, shk_env_t env, bool *reaches,
                                 shk_error_t *error) {
  *reaches = shk_in_slurm_job(env);
  shk_hostlist_t *job = NULL;
  if (*reaches) {
    SHK_TRY(shk_allocation_hosts(env, &job, error));
  }
  for (uint32_t i = 0; job != NULL && *reaches && i < shk_hostlist_count(hosts); i++) {
    *reaches = shk_hostlist_find(job, shk_hostlist_name(hosts, i), NULL);
  }
  shk_hostlist_destroy(job);
  return SHK_OK;
}

static shk_status_t choose_launcher(const shk_where_t *where, shk_env_t env,
                                    shk_placement_t *placement, shk_error_t *error) {
  static const char *const named[] = {"ssh", "srun", "mpirun"};
  if (placement->for_mpi && is(where->launcher, "ssh")) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--launcher ssh cannot start an MPI job; --transport mpi needs mpirun or srun");
  }
  for (size_t i = 0; i < SHK_COUNT_OF(named); i++) {
    if (is(where->launcher, named[i])) {
      placement->launcher = named[i];
      return SHK_OK;
    }
  }
  if (placement->for_mpi || placement->single_host) {
    placement->launcher = placement->for_mpi ? "mpirun" : "local";
    return SHK_OK;
  }
  bool by_srun = false;
  SHK_TRY(srun_reaches(placement->hosts, env, &by_srun, error));
  placement->launcher = by_srun ? "srun" : "ssh";
  return SHK_OK;
}

static shk_status_t place_on_hosts(const shk_hostlist_t *hosts, const shk_where_t *where,
                                   shk_env_t env, shk_placement_t *placement, shk_error_t *error) {
  placement->kind = SHK_PLACEMENT_HOSTS;
  SHK_TRY(keep_hosts(hosts, where, placement, error));
  const bool one_host = shk_hostlist_count(placement->hosts) == 1;
  placement->single_host =
      one_host && (shk_hostlist_find(placement->hosts, "localhost", NULL) ||
                   shk_hostlist_find(placement->hosts, placement->node_name, NULL));
  const bool one_node_job = one_host && where->hosts == NULL;
  SHK_TRY(count_ranks(where, one_node_job ? DEFAULT_SINGLE_NODE_RANKS : 1, placement, error));
  return choose_launcher(where, env, placement, error);
}

static shk_status_t place_by_default(const shk_where_t *where, shk_env_t env,
                                     shk_placement_t *placement, shk_error_t *error) {
  shk_hostlist_t *job = NULL;
  SHK_TRY(shk_allocation_hosts(env, &job, error));
  if (job != NULL) {
    const shk_status_t status = place_on_hosts(job, where, env, placement, error);
    shk_hostlist_destroy(job);
    return status;
  }
  if (is(where->launcher, "ssh") || is(where->launcher, "srun")) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--launcher %s needs --hosts, --hostfile or a scheduler's allocation",
                    where->launcher);
  }
  return place_locally(where, placement, error);
}

/* Without SHAKEDOWN_RANK and SHAKEDOWN_RANKS, the rank and the count may still come from a
 * launcher. */
static shk_status_t apply_manual_start(shk_env_t env, const shk_where_t *where,
                                       shk_outer_launch_t *outer, shk_error_t *error) {
  const bool numbered = shk_env_get(env, "SHAKEDOWN_RANK") != NULL;
  if (shk_env_get(env, "SHAKEDOWN_COORDINATOR") == NULL) {
    return numbered ? SHK_FAIL(error, SHK_ERR_INVALID,
                               "SHAKEDOWN_RANK is set, but SHAKEDOWN_COORDINATOR is not")
                    : SHK_OK;
  }
  if (numbered || outer->launcher == NULL) {
    const char *variable = numbered ? "SHAKEDOWN_RANK" : "JOB_COMPLETION_INDEX";
    if (shk_env_get(env, variable) == NULL) {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "SHAKEDOWN_COORDINATOR is set, but SHAKEDOWN_RANK is not");
    }
    *outer = (shk_outer_launch_t){.rank_variable = variable, .ranks = where->ranks};
    SHK_TRY(shk_env_count(env, variable, 0, SHK_MAX_RANKS - 1, &outer->rank, error));
  }
  outer->launcher = "manual";
  return SHK_OK;
}

static shk_status_t check_joining(const shk_outer_launch_t *outer, const shk_where_t *where,
                                  shk_error_t *error) {
  if (where->hosts != NULL || excludes_some(where)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s cannot be used by one of several ranks that are already started (%s is "
                    "set): give the hosts to the launcher, or run shakedown without it",
                    where->hosts != NULL ? "--hosts or --hostfile" : "--exclude",
                    outer->rank_variable);
  }
  if (outer->ranks == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s is set, but nothing says how many ranks there are: give --ranks or "
                    "SHAKEDOWN_RANKS",
                    outer->rank_variable);
  }
  if (where->ranks > 0 && where->ranks != outer->ranks) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--ranks is %u, but the launcher started %u",
                    where->ranks, outer->ranks);
  }
  if (outer->rank >= outer->ranks) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is %u, but the ranks are 0 to %u",
                    outer->rank_variable, outer->rank, outer->ranks - 1);
  }
  if (where->ranks_per_node > 0 && outer->local_ranks > 0 &&
      where->ranks_per_node != outer->local_ranks) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "--ranks-per-node is %u, but the launcher started %u on this node",
                    where->ranks_per_node, outer->local_ranks);
  }
  return SHK_OK;
}

static shk_status_t join(shk_outer_launch_t outer, const shk_where_t *where, shk_env_t env,
                         shk_placement_t *placement, shk_error_t *error) {
  if (outer.ranks == 0) {
    outer.ranks = where->ranks;
  }
  if (outer.ranks == 0) {
    SHK_TRY(shk_env_count(env, "SHAKEDOWN_RANKS", 1, SHK_MAX_RANKS, &outer.ranks, error));
  }
  SHK_TRY(check_joining(&outer, where, error));
  const uint32_t each = SHK_MAX(where->ranks_per_process, 1U);
  if ((uint64_t)outer.ranks * each > SHK_MAX_RANKS) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "-g and -t: %u ranks in each of %u processes are past the limit of %d", each,
                    outer.ranks, SHK_MAX_RANKS);
  }
  if (outer.hosts_variable != NULL) {
    SHK_TRY(shk_env_hostlist(env, outer.hosts_variable, &placement->hosts, error));
  }
  placement->kind = SHK_PLACEMENT_JOINED;
  placement->launcher = outer.launcher;
  placement->ranks_per_process = each;
  placement->rank = outer.rank * each;
  placement->ranks = outer.ranks * each;
  placement->single_host = outer.ranks == 1 || outer.local_ranks == outer.ranks ||
                           (placement->hosts != NULL && shk_hostlist_count(placement->hosts) == 1);
  placement->ranks_per_node = (placement->single_host ? outer.ranks : outer.local_ranks) * each;
  return SHK_OK;
}

static shk_status_t place(const shk_where_t *where, shk_env_t env, shk_placement_t *placement,
                          shk_error_t *error) {
  SHK_TRY(shk_node_name(env, placement->node_name, error));
  if (where->local && where->hosts != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--local cannot be used with --hosts or --hostfile");
  }
  if (where->local || shk_in_prolog_or_epilog(env)) {
    return place_locally(where, placement, error);
  }
  shk_outer_launch_t outer;
  SHK_TRY(shk_outer_launch_detect(env, &outer, error));
  SHK_TRY(apply_manual_start(env, where, &outer, error));
  if (where->comm_id != NULL) {
    outer = (shk_outer_launch_t){
        .launcher = "manual", .rank_variable = "HCCL_RANK", .rank = where->comm_rank};
  }
  /* An outer launch of one rank, with options that ask for more, only served to get a shell or a
   * script onto a node. We then launch the ranks ourselves. */
  const bool wants_more =
      where->hosts != NULL || where->ranks > 1 || where->ranks_per_node > 1 || excludes_some(where);
  if (outer.launcher != NULL && !(outer.ranks == 1 && wants_more)) {
    return join(outer, where, env, placement, error);
  }
  if (where->hosts != NULL) {
    return place_on_hosts(where->hosts, where, env, placement, error);
  }
  return place_by_default(where, env, placement, error);
}

shk_status_t shk_placement_resolve(const shk_where_t *where, const char *transport, shk_env_t env,
                                   shk_placement_t *placement, shk_error_t *error) {
  const bool for_mpi = transport != NULL && shk_transport_find(transport)->needs_mpi_launch;
  *placement = (shk_placement_t){.for_mpi = for_mpi};
  const shk_status_t status = place(where, env, placement, error);
  if (status != SHK_OK) {
    shk_placement_free(placement);
  }
  return status;
}

void shk_placement_free(shk_placement_t *placement) {
  shk_hostlist_destroy(placement->hosts);
  placement->hosts = NULL;
}
