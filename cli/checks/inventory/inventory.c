#include "cli/checks/inventory/inventory.h"

#include "cli/checks/inventory/after_run.h"
#include "cli/checks/inventory/classes.h"
#include "cli/checks/inventory/judge.h"
#include "cli/console.h"

/* NULL when memory runs out. */
static shk_stock_t *survey(shk_run_t *run, shk_check_t *check, bool table) {
  shk_console_stage("inventory of %u node%s", run->roster.nodes, shk_plural(run->roster.nodes));
  shk_stock_t *stock = shk_stock_take(run, NULL);
  if (stock == NULL) {
    shk_check_give_up(check, "out of memory");
    return NULL;
  }
  shk_error_t error = {""};
  if (shk_stock_judge(run, stock, &error) != SHK_OK ||
      shk_stock_describe(run, stock, table, check, &error) != SHK_OK) {
    shk_check_give_up(check, "%s", error.text);
  }
  if (shk_crew_stop_reason(&run->crew) != NULL) {
    shk_check_give_up(check, "%s during the inventory", shk_crew_stop_reason(&run->crew));
  }
  if (stock->failure.text[0] != '\0') {
    shk_check_give_up(check, "%s", stock->failure.text);
  }
  return stock;
}

/* GPUs that said nothing of their health were not looked at, even if no peer can accuse them. */
static void mark_hosts(shk_run_t *run, const shk_stock_t *stock) {
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    const shk_packed_inventory_t *node = &stock->nodes[shk_stock_node_of(run, host)];
    run->result.hosts[host].measured = node->bytes != NULL;
    run->result.hosts[host].missed = run->result.hosts[host].missed || node->nvml_failed;
  }
}

static void run_alone(shk_run_t *run, shk_check_t *check) {
  shk_stock_t *stock = survey(run, check, true);
  if (stock != NULL) {
    mark_hosts(run, stock);
  }
  shk_stock_free(stock);
}

static void start_watch(shk_run_t *run, shk_check_t *check) {
  run->stock = survey(run, check, false);
}

static void finish_watch(shk_run_t *run, shk_check_t *check) {
  if (run->stock == NULL) {
    return;
  }
  shk_watch_identify(run, run->stock);
  if (shk_crew_stop_reason(&run->crew) == NULL) {
    shk_watch_counters(run, run->stock, check);
  }
  shk_stock_free(run->stock);
  run->stock = NULL;
}

const shk_phase_t shk_inventory_phase = {.name = "inventory", .run = run_alone};

const shk_phase_t shk_inventory_watch_phase = {
    .name = "inventory", .run = start_watch, .finish = finish_watch};
