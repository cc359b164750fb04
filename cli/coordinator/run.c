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
