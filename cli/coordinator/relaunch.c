#include "cli/coordinator/relaunch.h"

#include <stdlib.h>

#include "cli/console.h"
#include "cli/coordinator/lost_ranks.h"
#include "cli/coordinator/network/network.h"
#include "cli/coordinator/rank_map.h"
#include "cli/coordinator/staging.h"
#include "core/base/clock.h"

/* Marks the ranks of the present launch whose hosts are not at fault, and returns their number. */
static uint32_t choose_survivors(const shk_run_t *run, bool *wanted) {
  uint32_t count = 0;
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    wanted[rank] = run->result.hosts[run->roster.host_of_rank[rank]].blame != SHK_HOST_FAULTY;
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
    status = where.hosts == NULL ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
  }
  for (uint32_t rank = 0; rank < run->crew.size && status == SHK_OK && !where.local; rank++) {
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

/* A new token, so that no straggler of the last launch can take a place. */
static shk_status_t launch_survivors(shk_run_t *run, const bool *wanted, uint32_t count,
                                     bool for_mpi, shk_error_t *error) {
  shk_crew_t *crew = &run->crew;
  shk_invitation_t *invitation = &run->invitation;
  SHK_TRY(shk_invitation_create_token(invitation, error));
  const shk_server_config_t server = {.token = invitation->token,
                                      .port = (uint16_t)run->settings->where.control_port,
                                      .loopback_only = run->loopback_only,
                                      .ranks = count};
  shk_network_free(run->network);
  run->network = NULL;
  SHK_TRY(shk_crew_reopen(crew, &server, wanted, error));
  crew->fragile = for_mpi;
  invitation->port = shk_server_port(crew->server);

  shk_placement_free(&run->relaunched);
  SHK_TRY(place_survivors(run, wanted, count, for_mpi, &run->relaunched, error));
  shk_console_stage("%s %u ranks (%s)",
                    for_mpi ? "starting again with" : "looking for the cause without MPI, on",
                    count, run->relaunched.launcher);
  char text[SHK_INVITATION_SIZE];
  shk_invitation_format(invitation, text, sizeof text);
  SHK_TRY(shk_launch_start(&run->relaunched, text, shk_crew_join_wait(crew),
                           shk_staging_program(run), &crew->launch, error));

  const int64_t start_ns = shk_clock_ns();
  shk_crew_muster(crew);
  shk_absences_judge(run, start_ns, &(shk_check_t){0});
  return shk_roster_find_shared_machines(run, error);
}

/* Without MPI, which takes the others down with it: first who answers, then the fabric between
 * them. Only if those show nothing is the rank that MPI lost first to blame. */
static shk_status_t find_the_cause(shk_run_t *run, const bool *wanted, uint32_t count,
                                   shk_error_t *error) {
  const size_t findings = run->result.finding_count;
  const bool networked = run->crew.networked;
  const shk_error_t suspicion = run->suspicion;
  run->suspicion.text[0] = '\0';
  SHK_TRY(launch_survivors(run, wanted, count, false, error));
  /* The cause may lie with a node that was not launched, so the suspect cannot be blamed. */
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    const shk_member_t *member = &run->crew.members[rank];
    if (shk_absence_is_ours(member->absence)) {
      return SHK_FAIL(
          error, SHK_ERR_SYSTEM, "%s",
          member->reason == NULL ? "a rank cannot reach the coordinator" : member->reason);
    }
  }
  if (run->result.finding_count == findings && networked && run->examiner != NULL) {
    const int64_t start_ns = shk_clock_ns();
    shk_check_t unlisted = {0};
    run->examiner->run(run, &unlisted);
    shk_absences_judge(run, start_ns, &unlisted);
  }
  if (run->result.finding_count == findings && suspicion.text[0] != '\0') {
    shk_run_blame(run, run->suspect, SHK_FAULT_UNREACHABLE, "", "%s", suspicion.text);
  }
  return SHK_OK;
}

/* Each lap leaves out at least one more rank, or is the last. */
static shk_status_t relaunch(shk_run_t *run, bool *wanted, shk_error_t *error) {
  shk_crew_t *crew = &run->crew;
  while (crew->broken && shk_crew_reason_to_end(crew) == NULL) {
    const uint32_t before = crew->line_count;
    uint32_t count = choose_survivors(run, wanted);
    if (count == before) {
      SHK_TRY(find_the_cause(run, wanted, count, error));
      count = choose_survivors(run, wanted);
    }
    if (count == before || count < 2) {
      return SHK_ERR_PEER;
    }
    SHK_TRY(launch_survivors(run, wanted, count, true, error));
  }
  return shk_crew_stop_reason(crew) == NULL ? SHK_OK : SHK_ERR_CANCELLED;
}

/* The survivors missed only what is about to be done again, unless an earlier check fell short. */
static void forgive_survivors(shk_run_t *run) {
  shk_result_t *result = &run->result;
  for (size_t i = 0; i < result->check_count; i++) {
    if (result->checks[i].status == SHK_CHECK_INCOMPLETE) {
      return;
    }
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].missed = !shk_crew_has(&run->crew, run->roster.rank_of_host[host]);
  }
}

bool shk_relaunch(shk_run_t *run) {
  if (!run->crew.broken || run->placement->kind == SHK_PLACEMENT_JOINED) {
    return false;
  }
  shk_error_t error = {""};
  bool *wanted = calloc(run->crew.size, sizeof *wanted);
  const shk_status_t status =
      wanted == NULL ? SHK_FAIL_NO_MEMORY(&error) : relaunch(run, wanted, &error);
  free(wanted);
  if (status == SHK_OK) {
    forgive_survivors(run);
  } else {
    run->crew.fragile = true;
    run->crew.broken = true;
  }
  if (error.text[0] != '\0') {
    shk_result_note(&run->result, "could not start again: %s", error.text);
  }
  return status == SHK_OK;
}
