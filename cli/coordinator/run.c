#include "cli/coordinator/run.h"

void shk_check_skip(shk_check_t *check, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  check->status = SHK_CHECK_SKIPPED;
  shk_vformat(check->reason, sizeof check->reason, format, arguments);
  va_end(arguments);
}

void shk_check_give_up(shk_check_t *check, const char *format, ...) {
  if (check->status == SHK_CHECK_INCOMPLETE) {
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  check->status = SHK_CHECK_INCOMPLETE;
  shk_vformat(check->reason, sizeof check->reason, format, arguments);
  va_end(arguments);
}

uint32_t shk_run_take_numbers(shk_run_t *run, uint32_t count) {
  run->step_numbers += count;
  return run->step_numbers - count + 1;
}

shk_drill_fault_t shk_run_drill_of(const shk_run_t *run, uint32_t rank) {
  return run->settings->drill.rank == rank ? run->settings->drill.fault : SHK_DRILL_NONE;
}

shk_step_kind_t shk_step_for_drill(shk_drill_fault_t drill, shk_step_kind_t step) {
  if (drill == SHK_DRILL_HANG) {
    return SHK_STEP_HANG;
  }
  return drill == SHK_DRILL_EXIT ? SHK_STEP_EXIT : step;
}

shk_host_t *shk_run_host_of(const shk_run_t *run, uint32_t rank) {
  return &run->result.hosts[run->rank_map.host_of_rank[rank]];
}

void shk_run_miss_all_hosts(shk_run_t *run) {
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    run->result.hosts[host].missed = true;
  }
}

void shk_run_blame(shk_run_t *run, uint32_t host, shk_fault_t fault, const char *rail,
                   const char *format, ...) {
  shk_finding_t finding = {.kind = SHK_KIND_NODE, .fault = fault, .hosts = &host, .host_count = 1};
  shk_format(finding.rail, sizeof finding.rail, "%s", rail);
  va_list arguments;
  va_start(arguments, format);
  shk_vformat(finding.message, sizeof finding.message, format, arguments);
  va_end(arguments);
  shk_result_add_finding(&run->result, &finding);
}
