#include "cli/run/coordinator.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/run/absences.h"
#include "cli/run/assembly.h"
#include "cli/run/dry_run.h"
#include "cli/run/network.h"
#include "cli/run/output.h"
#include "cli/run/roster.h"
#include "cli/version.h"
#include "core/base/clock.h"
#include "core/base/random.h"

static uint64_t choose_seed(const shk_settings_t *settings) {
  /* Short enough to type, and for any JSON reader to hold exactly. */
  const uint64_t fresh = 1 + (shk_hash_add((uint64_t)shk_clock_ns(), (uint64_t)getpid()) >> 34U);
  return settings->seed != 0 ? settings->seed : fresh;
}

static void record_run(shk_run_t *run, const char *const *arguments) {
  json_t *words = json_array();
  for (; *arguments != NULL; arguments++) {
    (void)json_array_append_new(words, shk_json_text(*arguments));
  }
  char seed[32];
  shk_format(seed, sizeof seed, "%" PRIu64, run->seed);
  char started[32] = "";
  struct tm utc;
  const time_t now = time(NULL);
  if (gmtime_r(&now, &utc) != NULL) {
    (void)strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &utc);
  }
  shk_result_set_section(
      &run->result, "run",
      json_pack("{s:s, s:s, s:o, s:o, s:s, s:s, s:I}", "version", SHK_VERSION, "started", started,
                "command", words, "settings", shk_settings_json(run->settings), "seed", seed,
                "launcher", run->placement->launcher, "ranks", (json_int_t)run->placement->ranks));
}

static void record_drill(shk_run_t *run) {
  static const char *const roles[] = {NULL, "slow", "corrupt", "hung", "dead"};
  const shk_drill_t *drill = &run->settings->drill;
  if (drill->fault != SHK_DRILL_NONE) {
    shk_format(run->result.drill, sizeof run->result.drill,
               "rank %u plays %s on purpose (--inject); this is no verdict on the hardware",
               drill->rank, roles[drill->fault]);
  }
}

static void compare_node_count(shk_run_t *run) {
  const uint32_t expected = run->settings->expect.nodes;
  if (run->roster.nodes < expected) {
    shk_finding_t finding = {.kind = SHK_KIND_CLUSTER,
                             .fault = SHK_FAULT_MISMATCH,
                             .unit = "nodes",
                             .measured = run->roster.nodes,
                             .expected = expected};
    shk_format(finding.message, sizeof finding.message, "has %u node%s, and %u were expected",
               run->roster.nodes, shk_plural(run->roster.nodes), expected);
    shk_result_add_finding(&run->result, &finding);
  }
}

/* The start is listed among the checks only if something went wrong with it. */
static bool judge_start(shk_run_t *run, shk_status_t status, const shk_error_t *error,
                        int64_t start_ns) {
  shk_check_t check = {.name = "launch", .seconds = shk_seconds(shk_clock_ns() - start_ns)};
  uint32_t present = 0;
  if (status == SHK_OK) {
    shk_absences_judge(run, start_ns, &check);
    shk_absences_compare_settings(run, &check);
    compare_node_count(run);
    for (uint32_t rank = 0; rank < run->crew.size; rank++) {
      present += shk_crew_has(&run->crew, rank) ? 1 : 0;
    }
  } else {
    shk_check_give_up(&check, "%s", error->text);
  }
  const bool failed = check.status == SHK_CHECK_INCOMPLETE;
  if (failed || run->result.finding_count > 0) {
    check.status = failed ? SHK_CHECK_INCOMPLETE : SHK_CHECK_FAIL;
    shk_format(check.summary, sizeof check.summary, "%u of %u ranks", present,
               run->placement->ranks);
    shk_result_add_check(&run->result, &check);
  }
  return !failed;
}

static void miss_all_hosts(shk_result_t *result) {
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].missed = true;
  }
}

static void run_phase(shk_run_t *run, const shk_phase_t *phase) {
  const int64_t start_ns = shk_clock_ns();
  const size_t findings_before = run->result.finding_count;
  shk_check_t check = {0};
  shk_format(check.name, sizeof check.name, "%s", phase->name);
  run->crew.activity = phase->name;
  if (shk_crew_stop_reason(&run->crew) == NULL) {
    phase->run(run, &check);
    shk_absences_judge(run, start_ns, &check);
  } else {
    shk_check_give_up(&check, "%s before this began", shk_crew_stop_reason(&run->crew));
  }
  if (check.status == SHK_CHECK_INCOMPLETE) {
    miss_all_hosts(&run->result);
  } else if (run->result.finding_count > findings_before) {
    check.status = SHK_CHECK_FAIL;
  }
  check.seconds = shk_seconds(shk_clock_ns() - start_ns);
  shk_result_add_check(&run->result, &check);
}

static void finish_phase(shk_run_t *run, const shk_phase_t *phase, shk_check_t *check) {
  const int64_t start_ns = shk_clock_ns();
  run->crew.activity = phase->name;
  phase->finish(run, check);
  const size_t findings_before = run->result.finding_count;
  shk_absences_judge(run, start_ns, check);
  if (check->status != SHK_CHECK_INCOMPLETE && run->result.finding_count > findings_before) {
    check->status = SHK_CHECK_FAIL;
  }
  check->seconds += shk_seconds(shk_clock_ns() - start_ns);
}

/* A file saved between phases must not read as a pass if the rest never comes. */
static void save_so_far(shk_run_t *run, const shk_phase_t *next) {
  shk_check_t pending = {0};
  shk_format(pending.name, sizeof pending.name, "%s", next->name);
  shk_check_give_up(&pending, "the run ended during this check");
  const size_t checks = run->result.check_count;
  shk_result_add_check(&run->result, &pending);
  shk_output_save(run);
  run->result.check_count = checks;
}

static void run_phases(shk_run_t *run, const shk_phase_t *const *phases) {
  const size_t first = run->result.check_count;
  for (size_t i = 0; phases[i] != NULL; i++) {
    save_so_far(run, phases[i]);
    run_phase(run, phases[i]);
  }
  for (size_t i = 0; phases[i] != NULL; i++) {
    shk_check_t unlisted = {0}; /* for want of memory */
    const bool listed = !run->result.out_of_memory;
    if (phases[i]->finish != NULL) {
      finish_phase(run, phases[i], listed ? &run->result.checks[first + i] : &unlisted);
    }
  }
}

static shk_exit_t conduct(shk_run_t *run, const shk_plan_t *plan, shk_assembly_t *assembly) {
  const int64_t start_ns = shk_clock_ns();
  shk_error_t error;
  shk_status_t status = shk_output_open(run, plan->saves_by_default, &error);
  if (status == SHK_OK) {
    status = shk_assemble(run, assembly, &error);
  }
  if (status == SHK_ERR_INVALID) {
    shk_output_abandon(run);
    shk_console_error("%s", error.text);
    return SHK_EXIT_USAGE;
  }
  if (status == SHK_OK) {
    status = shk_roster_make(run, &error);
  }
  if (judge_start(run, status, &error, start_ns)) {
    run_phases(run, plan->phases);
  }
  /* Before the ranks leave, since a launcher may end this process when they do. */
  return shk_output_finish(run);
}

static shk_exit_t coordinate(const shk_plan_t *plan, const shk_settings_t *settings,
                             const shk_placement_t *placement, const char *const *arguments) {
  shk_run_t run = {.settings = settings, .placement = placement, .seed = choose_seed(settings)};
  shk_assembly_t assembly = {0};
  record_run(&run, arguments);
  record_drill(&run);
  if (placement->note[0] != '\0') {
    shk_result_note(&run.result, "%s", placement->note);
  }
  const shk_exit_t status = conduct(&run, plan, &assembly);
  shk_crew_close(&run.crew);
  shk_assembly_close(&assembly);
  shk_network_free(run.network);
  shk_roster_free(&run.roster);
  shk_result_free(&run.result);
  return status;
}

static shk_status_t place(const shk_plan_t *plan, const shk_settings_t *settings,
                          shk_placement_t *placement, shk_error_t *error) {
  SHK_TRY(shk_placement_resolve(&settings->where, settings->transport, shk_env_process(), placement,
                                error));
  if (plan->needs_no_pair && placement->kind != SHK_PLACEMENT_JOINED &&
      settings->where.ranks == 0 && settings->where.ranks_per_node == 0) {
    placement->ranks = shk_hostlist_count(placement->hosts);
    placement->ranks_per_node = 1;
  }
  if (settings->drill.fault != SHK_DRILL_NONE && settings->drill.rank >= placement->ranks) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--inject: there is no rank %u; the ranks are 0 to %u",
                    settings->drill.rank, placement->ranks - 1);
  }
  return SHK_OK;
}

shk_exit_t shk_coordinate(const shk_plan_t *plan, const shk_settings_t *settings,
                          const char *const *arguments) {
  shk_placement_t placement = {0};
  shk_error_t error;
  const shk_status_t placed = place(plan, settings, &placement, &error);
  shk_exit_t status = SHK_EXIT_PASS;
  if (placed != SHK_OK) {
    shk_console_error("%s", error.text);
    status = shk_exit_for(placed);
  } else if (placement.kind == SHK_PLACEMENT_JOINED && placement.rank != 0) {
    status = settings->dry_run ? SHK_EXIT_PASS : shk_assembly_join(settings, &placement);
  } else if (settings->dry_run) {
    status = shk_dry_run(settings, &placement);
  } else {
    status = coordinate(plan, settings, &placement, arguments);
  }
  shk_placement_free(&placement);
  return status;
}
