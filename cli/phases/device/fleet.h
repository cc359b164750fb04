/* The devices of a run, node by node, and what the files of this phase do with them. */
#ifndef CLI_PHASES_DEVICE_FLEET_H
#define CLI_PHASES_DEVICE_FLEET_H

#include "cli/rank/device_messages.h"
#include "cli/run/run.h"
#include "core/diagnosis/matrix.h"
#include "core/diagnosis/peers.h"
#include "gpu/runner/runner.h"

SHK_BEGIN_DECLS

/* What is wrong with a device or a link. */
typedef struct {
  shk_device_outcome_t outcome; /* SHK_DEVICE_MEASURED if only its speed is */
  shk_fault_t fault;
  shk_device_check_t check;
  char message[SHK_ERROR_SIZE];
  const char *unit; /* NULL if there are no figures */
  double measured;
  double expected;
  uint32_t witness; /* the host whose device it was compared with, or its own */
} shk_charge_t;

typedef struct {
  char serial[40];
  bool left_out; /* busy, or found faulty by an earlier phase */
  bool measured;
  bool charged; /* each device gets one charge, its gravest */
  shk_charge_t charge;
  json_t *health; /* from the check that it was charged in, or else its latest; may be NULL */
} shk_unit_t;

/* A node, and the rank that drives its devices. */
typedef struct shk_site shk_site_t;
struct shk_site {
  uint32_t host;
  uint32_t rank;
  shk_device_offer_t offer;
  bool answered;
  shk_unit_t *units; /* one for each device of the list */
  uint32_t turn;     /* among the sites that share its devices */
  uint32_t turns;
  const shk_site_t *stand_in; /* the one that tests the CPUs that they share, or NULL */
  bool is_twin; /* a lone device before its slow drill, which gives it a peer; never reported */
  uint32_t due; /* a bit for each check that the next order asks of it */
  size_t first_speed;
  size_t speed_count;
  shk_matrix_t matrix; /* without hops until p2p has run */
};

/* What a speed is of. */
typedef struct {
  shk_site_t *site;
  uint32_t device;
  shk_device_check_t check;
  char metric[24];
  const char *unit;
} shk_speed_label_t;

typedef enum { SHK_PASS_FIRST, SHK_PASS_RERUN, SHK_PASS_LOAD } shk_pass_t;

typedef struct {
  shk_run_t *run;
  shk_check_t *check;
  shk_pass_t pass;
  shk_site_t *sites;
  uint32_t site_count;
  shk_site_t **site_of_rank; /* for the order in hand */

  shk_speed_t *speeds;
  shk_speed_label_t *labels;
  size_t speed_count;
  size_t speed_capacity;
  size_t label_capacity;

  uint32_t ran;                              /* a bit for each check that ran on some device */
  shk_error_t skips[SHK_DEVICE_CHECK_COUNT]; /* why it did not, on one where it does not apply */
  shk_outfile_t bandwidths;
  shk_device_health_t hottest; /* of the burns */
  shk_speed_label_t hottest_label;
} shk_fleet_t;

/* fleet.c: the sites, and giving them orders. Each gives the check up if it fails. */
bool shk_fleet_open(shk_fleet_t *fleet);
void shk_fleet_close(shk_fleet_t *fleet);

/* Orders the checks that are due, on sites that share devices in turn, and takes in the results.
 * False if the run must stop. */
bool shk_fleet_work(shk_fleet_t *fleet, shk_step_kind_t step);

const char *shk_site_name(const shk_fleet_t *fleet, const shk_site_t *site);
bool shk_site_has_gpus(const shk_site_t *site);

/* A bit for each device that is fit for more work. */
uint32_t shk_site_fit_devices(const shk_site_t *site);

/* "GPU" or "CPU". */
const char *shk_site_noun(const shk_site_t *site);

/* plan.c: what to ask for. */
uint32_t shk_plan_checks(const shk_fleet_t *fleet, const shk_site_t *site);
shk_device_request_t shk_plan_request(const shk_fleet_t *fleet, const shk_site_t *site);
shk_drill_fault_t shk_plan_drill(const shk_fleet_t *fleet, const shk_site_t *site);
int64_t shk_plan_load_ns(const shk_fleet_t *fleet);

/* census.c: judges the nodes whose GPUs could not all be listed. */
void shk_census_judge_sites(shk_fleet_t *fleet);

/* intake.c: a shk_reply_fn for a fleet. */
void shk_intake_reply(void *context, uint32_t rank, const shk_reply_t *reply);

/* speeds.c and links.c: each takes the figures of one result, and then judges them all. */
void shk_speeds_take(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result);
void shk_speeds_judge(shk_fleet_t *fleet);
bool shk_speeds_is_contended(const shk_device_info_t *info, const shk_device_figure_t *figure);
void shk_links_take(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result);
void shk_links_judge(shk_fleet_t *fleet);

/* findings.c. `devices` has a bit for each that the charge is against; `device` is the one to name,
 * or -1. */
void shk_findings_add(shk_fleet_t *fleet, const shk_site_t *site, uint32_t devices, int32_t device,
                      const shk_charge_t *charge);
void shk_findings_from_charges(shk_fleet_t *fleet);

/* Appends the command that runs that check again, as far as the hosts; and gives what a supplier
 * will ask about the device. */
json_t *shk_findings_describe(const shk_fleet_t *fleet, const shk_site_t *site, uint32_t device,
                              shk_device_check_t check, shk_text_t *retest);

/* past.c: the figures against the baseline, if there is one. */
void shk_past_judge_devices(shk_fleet_t *fleet);

/* record.c: result.json's rows, and bandwidth.csv. */
void shk_record_result(shk_fleet_t *fleet, shk_site_t *site, const shk_device_result_t *result);
json_t *shk_record_health(const shk_device_health_t *health);
void shk_record_finish(shk_fleet_t *fleet);

/* table.c: the figures, for the terminal. */
void shk_table_write(const shk_fleet_t *fleet, shk_text_t *out);

SHK_END_DECLS

#endif
