#include "cli/coordinator/relaunch.h"

#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/console.h"
#include "cli/coordinator/lost_ranks.h"
#include "cli/coordinator/network/network.h"
#include "cli/coordinator/rank_map.h"
#include "cli/coordinator/staging.h"
#include "cli/coordinator/wireup_state.h"
#include "core/base/clock.h"

static bool is_end_of_bad_link(const shk_result_t *result, uint32_t host) {
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *finding = &result->findings[i];
    if (finding->kind == SHK_KIND_LINK &&
        (finding->hosts[0] == host || finding->hosts[1] == host)) {
      return true;
    }
  }
  return false;
}

/* Marks the ranks of the present launch that would not break MPI again, and returns their
 * number. */
static uint32_t choose_survivors(const shk_run_t *run, bool *wanted) {
  uint32_t count = 0;
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    wanted[rank] = shk_run_host_of(run, rank)->blame != SHK_HOST_FAULTY &&
                   !is_end_of_bad_link(&run->result, run->rank_map.host_of_rank[rank]);
    count += wanted[rank] ? 1 : 0;
  }
  return count;
}

static shk_status_t place_survivors(const shk_run_t *run, const bool *wanted, uint32_t count,
                                    bool for_mpi, shk_placement_t *out, shk_error_t *error) {
  const shk_placement_t *first = run->placement;
  shk_where_t where = {.local = first->kind == SHK_PLACEMENT_LOCAL,
                       .ranks = count,
                       .numa = -1,
                       .launcher = for_mpi ? run->settings->where.launcher : "auto"};
  shk_status_t status = SHK_OK;
  if (!where.local) {
    where.hosts = shk_hostlist_create();
    shk_require_memory(where.hosts != NULL);
  }
  for (uint32_t rank = 0; rank < run->ranks.size && status == SHK_OK && !where.local; rank++) {
    const char *node = shk_hostlist_name(first->hosts, rank / first->ranks_per_node);
    status = wanted[rank] ? shk_hostlist_add(where.hosts, node, error) : SHK_OK;
  }
  if (status == SHK_OK) {
    status =
        shk_placement_resolve(&where, for_mpi ? "mpi" : "fabric", shk_env_process(), out, error);
  }
  shk_hostlist_destroy(where.hosts);
  return status;
}

/* Uses a new token, so that a late rank of the previous launch cannot join this one. */
static shk_status_t launch_survivors(shk_run_t *run, const bool *wanted, uint32_t count,
                                     bool for_mpi, shk_error_t *error) {
  shk_ranks_t *ranks = &run->ranks;
  shk_contact_t *contact = &run->wireup->contact;
  SHK_TRY(shk_token_create(&contact->token, error));
  const shk_server_config_t server = {.token = &contact->token,
                                      .port = (uint16_t)run->settings->where.control_port,
                                      .loopback_only = run->loopback_only,
                                      .ranks = count};
  shk_network_free(run->network);
  run->network = NULL;
  SHK_TRY(shk_ranks_reopen(ranks, &server, wanted, error));
  ranks->fragile = for_mpi;
  contact->port = shk_server_port(ranks->server);

  shk_placement_free(&run->wireup->relaunched);
  SHK_TRY(place_survivors(run, wanted, count, for_mpi, &run->wireup->relaunched, error));
  shk_console_stage("%s %u ranks (%s)",
                    for_mpi ? "starting again with" : "looking for the cause without MPI, on",
                    count, run->wireup->relaunched.launcher);
  char text[SHK_CONTACT_SIZE];
  shk_contact_format(contact, text, sizeof text);
  SHK_TRY(shk_launch_start(&run->wireup->relaunched, text, shk_ranks_join_wait(ranks),
                           shk_staging_program(run), &ranks->launch, error));

  const int64_t start_ns = shk_clock_ns();
  shk_ranks_wait_for_joins(ranks);
  shk_lost_ranks_judge(run, start_ns, &(shk_check_t){0});
  shk_rank_map_find_shared_machines(run);
  return SHK_OK;
}

/* Launches without MPI, to see which nodes answer and then to test the fabric between them. Only if
 * both show nothing is the rank that MPI lost first blamed. */
static shk_status_t find_the_cause(shk_run_t *run, const bool *wanted, uint32_t count,
                                   shk_error_t *error) {
  const size_t findings = run->result.finding_count;
  const bool transport_open = run->ranks.transport_open;
  const shk_error_t suspicion = run->wireup->suspicion;
  run->wireup->suspicion.text[0] = '\0';
  SHK_TRY(launch_survivors(run, wanted, count, false, error));
  /* The cause may lie with a node that was not launched, so the suspect cannot be blamed. */
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    const shk_rank_t *entry = &run->ranks.entries[rank];
    if (shk_loss_is_ours(entry->loss)) {
      return SHK_FAIL(
          error, SHK_ERR_SYSTEM, "%s",
          entry->reason == NULL ? "a rank cannot reach the coordinator" : entry->reason);
    }
  }
  if (run->result.finding_count == findings && transport_open &&
      run->wireup->fallback_phase != NULL) {
    const int64_t start_ns = shk_clock_ns();
    shk_check_t unlisted = {0};
    run->wireup->fallback_phase->run(run, &unlisted);
    shk_lost_ranks_judge(run, start_ns, &unlisted);
  }
  if (run->result.finding_count == findings && suspicion.text[0] != '\0') {
    shk_run_blame(run, run->wireup->suspect, SHK_FAULT_UNREACHABLE, "", "%s", suspicion.text);
  }
  return SHK_OK;
}

static bool gave_up_on_mpi_init(const shk_ranks_t *ranks) {
  for (uint32_t rank = 0; rank < ranks->size; rank++) {
    if (ranks->entries[rank].loss == SHK_LOSS_STUCK && ranks->entries[rank].step == SHK_STEP_OPEN) {
      return true;
    }
  }
  return false;
}

/* Each iteration leaves out at least one more rank, or is the last. Only an MPI_Init that may just
 * have been slow is tried again with all of them, once. */
static shk_status_t relaunch(shk_run_t *run, bool *wanted, shk_error_t *error) {
  shk_ranks_t *ranks = &run->ranks;
  while (ranks->broken && shk_ranks_reason_to_end(ranks) == NULL) {
    const uint32_t before = ranks->launch_size;
    const bool was_hurried = ranks->hurries_mpi_init && gave_up_on_mpi_init(ranks);
    ranks->hurries_mpi_init = false;
    uint32_t count = choose_survivors(run, wanted);
    if (count == before) {
      SHK_TRY(find_the_cause(run, wanted, count, error));
      count = choose_survivors(run, wanted);
    }
    if ((count == before && !was_hurried) || count < 2) {
      return SHK_ERR_PEER;
    }
    SHK_TRY(launch_survivors(run, wanted, count, true, error));
  }
  return shk_ranks_stop_reason(ranks) == NULL ? SHK_OK : SHK_ERR_CANCELLED;
}

/* The interrupted phase will run again, so the surviving hosts have missed nothing, unless an
 * earlier check was incomplete. */
static void clear_missed_hosts(shk_run_t *run) {
  shk_result_t *result = &run->result;
  for (size_t i = 0; i < result->check_count; i++) {
    if (result->checks[i].status == SHK_CHECK_INCOMPLETE) {
      return;
    }
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].missed = !shk_ranks_alive(&run->ranks, run->rank_map.rank_of_host[host]);
  }
}

bool shk_relaunch(shk_run_t *run) {
  if (!run->ranks.broken || run->placement->kind == SHK_PLACEMENT_JOINED) {
    return false;
  }
  shk_error_t error = {""};
  bool *wanted = shk_allocate(run->ranks.size, sizeof *wanted);
  const shk_status_t status = relaunch(run, wanted, &error);
  free(wanted);
  if (status == SHK_OK) {
    clear_missed_hosts(run);
  } else {
    run->ranks.fragile = true;
    run->ranks.broken = true;
  }
  if (error.text[0] != '\0') {
    shk_result_note(&run->result, "could not start again: %s", error.text);
  }
  return status == SHK_OK;
}
