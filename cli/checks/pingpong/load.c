/* Traffic between hosts that are busy with other work. */
#include "cli/checks/pingpong/pingpong.h"
#include "cli/checks/pingpong/port_watch.h"
#include "cli/checks/pingpong/prober.h"
#include "cli/console.h"
#include "cli/coordinator/retest_command.h"
#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/config/units.h"
#include "core/report/conclusions.h"

#define PASS_NS (100 * SHK_MILLISECOND)

typedef struct {
  shk_run_t *run;
  shk_check_t *check;
  shk_ports_t *ports; /* for each rail */
  shk_prober_t real;
  uint64_t pair_tests;
  uint64_t bytes;
} load_t;

static void count_pair_test(void *context, const shk_reading_t *reading,
                            const shk_pair_side_t *const sides[2]) {
  (void)sides;
  ((load_t *)context)->pair_tests += reading->outcome == SHK_READING_DONE ? 1 : 0;
}

static bool is_present(void *context, uint32_t host) {
  const load_t *load = context;
  return load->run->result.hosts[host].blame == SHK_HOST_UNTESTED &&
         load->real.is_present(load->real.context, host);
}

static bool measure(void *context, shk_pair_test_kind_t purpose, shk_reading_t *readings,
                    size_t count) {
  const load_t *load = context;
  return load->real.measure(load->real.context, purpose, readings, count);
}

static void load_rail(load_t *load, uint32_t rail) {
  shk_run_t *run = load->run;
  const shk_schedule_t schedule = {.kind = SHK_SCHEDULE_SAMPLE,
                                   .nodes = run->result.host_count,
                                   .rounds = run->settings->rounds,
                                   .seed = shk_hash_add(run->seed, load->pair_tests)};
  const shk_criteria_t criteria = {.ignores_speed = true};
  const shk_prober_t prober = {.measure = measure, .is_present = is_present, .context = load};
  shk_rail_prober_t rail_prober = {.run = run,
                                   .rail = rail,
                                   .ports = &load->ports[rail],
                                   .pass_ns = PASS_NS,
                                   .planned_pairs = shk_schedule_pairs(&schedule),
                                   .on_surveyed = count_pair_test,
                                   .context = load};
  shk_diagnosis_t diagnosis = {0};
  shk_rail_prober_open(&rail_prober, &load->real);
  if (shk_diagnose(&schedule, false, &criteria, &prober, &diagnosis) != SHK_OK) {
    shk_check_give_up(load->check, "out of memory while loading the fabric");
  }
  shk_text_t retest = {0};
  shk_retest_write(run, &(shk_retest_request_t){.kind = SHK_RETEST_LOAD}, &retest);
  shk_result_add_diagnosis(
      &run->result, &diagnosis,
      &(shk_check_details_t){.rail = shk_network_rail(run->network, rail)->name,
                             .retest = shk_text_get(&retest),
                             .names_hosts = !run->rank_map.single_node,
                             .incident = shk_rail_prober_incident,
                             .context = &rail_prober});
  shk_text_free(&retest);
  load->bytes += rail_prober.received_bytes;
  shk_diagnosis_free(&diagnosis);
  shk_rail_prober_close(&rail_prober);
}

/* Returns whether any pair was tested, and the run may go on. */
static bool load_rails(load_t *load) {
  const uint64_t before = load->pair_tests;
  for (uint32_t rail = 0; rail < load->run->network->rail_count; rail++) {
    load_rail(load, rail);
  }
  return load->pair_tests > before && shk_ranks_stop_reason(&load->run->ranks) == NULL;
}

void shk_pingpong_under_load(shk_run_t *run, shk_check_t *check, int64_t end_ns) {
  if (shk_network_use(run, check) == NULL) {
    return;
  }
  shk_console_stage("loading the devices and the fabric together");
  load_t load = {.run = run, .check = check, .ports = shk_port_watch_open(run)};
  const size_t first_finding = run->result.finding_count;
  bool goes_on = true;
  while (goes_on) {
    goes_on = load_rails(&load) && shk_clock_ns() < end_ns;
  }
  shk_port_watch_close(run, load.ports);
  for (size_t i = first_finding; i < run->result.finding_count; i++) {
    shk_finding_t *finding = &run->result.findings[i];
    finding->under_load = true;
    shk_format_append(finding->message, sizeof finding->message, "; with the devices under load");
  }
  if (load.pair_tests > 0) {
    shk_format(check->summary, sizeof check->summary, "%s of traffic",
               shk_size_phrase(load.bytes).text);
  } else if (check->status == SHK_CHECK_PASS) {
    shk_check_skip(check, "no healthy pair was left");
  }
}
