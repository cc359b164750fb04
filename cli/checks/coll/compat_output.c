#include "cli/checks/coll/compat_output.h"

#include <stdio.h>

#include "core/report/hccl_log.h"
#include "core/report/nccl_json.h"

static const shk_coll_options_t *options_of(const shk_journal_t *journal) {
  return &journal->session->run->settings->coll;
}

static bool is_hccl_demo(const shk_journal_t *journal) {
  return options_of(journal)->style == SHK_STYLE_HCCL_DEMO;
}

static shk_text_t *terminal(const shk_journal_t *journal) {
  return &journal->session->run->result.tables;
}

void shk_journal_describe_carrier(const shk_session_t *session, char *text, size_t size) {
  const shk_run_t *run = session->run;
  shk_format(text, size, "%s", run->result.carrier);
  if (run->network->rail_count > 1 && !shk_network_traits(run->network)->chooses_own_nics) {
    shk_format_append(text, size, "; only %s is used", shk_session_rail(session));
  }
  if (run->settings->coll.style == SHK_STYLE_HCCL_DEMO) {
    shk_format_append(text, size, "; no Gaudi device takes part");
  }
}

static void list_players(const shk_journal_t *journal) {
  for (uint32_t i = 0; i < journal->lineup->count; i++) {
    const shk_player_t *player = &journal->lineup->players[i];
    const shk_group_reply_t *joined = &player->joined;
    char pci[sizeof "0000:00:00"];
    (void)shk_copy_text(pci, sizeof pci, joined->on_gpu ? joined->gpu.bus_id : "0000:00:00");
    const shk_nccl_rank_t rank = {.rank = player->rank,
                                  .group = player->party,
                                  .pid = joined->pid,
                                  .host = journal->session->run->crew.members[player->rank].node,
                                  .device = joined->gpu.index,
                                  .pci = pci,
                                  .model = joined->on_gpu ? joined->gpu.name : "host memory"};
    shk_nccl_json_add_rank(journal->document, &rank);
    if (!is_hccl_demo(journal)) {
      shk_nccl_log_rank(&rank, terminal(journal));
    }
  }
}

void shk_journal_open(shk_journal_t *journal, shk_session_t *session, const shk_sweep_t *sweep,
                      const shk_lineup_t *lineup) {
  const shk_coll_options_t *options = &session->run->settings->coll;
  *journal = (shk_journal_t){.session = session, .sweep = sweep, .lineup = lineup};
  shk_format(journal->program, sizeof journal->program, "%s_perf",
             shk_collective_info(sweep->collective)->nccl_name);
  shk_journal_describe_carrier(session, journal->carrier, sizeof journal->carrier);
  journal->setup = (shk_nccl_setup_t){.program = journal->program,
                                      .carrier = journal->carrier,
                                      .min_bytes = sweep->first_size,
                                      .max_bytes = sweep->last_size,
                                      .step_bytes = sweep->step_bytes,
                                      .step_factor = sweep->step_factor,
                                      .warmups = options->warmups,
                                      .iterations = sweep->iterations,
                                      .aggregated = options->aggregated,
                                      .checks = options->checks,
                                      .blocking = options->blocking != 0};
  if (options->json_file != NULL) {
    const json_t *record = json_object_get(session->run->result.sections, "run");
    journal->document = shk_nccl_json_begin(&journal->setup, json_object_get(record, "command"));
  }
  if (is_hccl_demo(journal)) {
    shk_text_add(terminal(journal), "shakedown, over %s\n", journal->carrier);
    list_players(journal);
  } else {
    shk_nccl_log_setup(&journal->setup, terminal(journal));
    list_players(journal);
    shk_nccl_log_header(terminal(journal));
  }
}

static void log_correctness(const shk_journal_t *journal, shk_type_t type,
                            const shk_coll_result_t *result, const shk_hccl_entry_t *entry) {
  shk_hccl_samples_t samples = {0};
  for (int i = 0; i < SHK_HCCL_SAMPLES; i++) {
    shk_element_format(type, result->input_sample[i], samples.input[i], sizeof samples.input[i]);
    shk_element_format(type, result->output_sample[i], samples.output[i], sizeof samples.output[i]);
  }
  shk_hccl_log_correctness(entry, &samples, result->wrong.count == 0, terminal(journal));
}

static void log_figures(shk_journal_t *journal, const shk_hccl_entry_t *entry) {
  if (journal->sweep->last_size == journal->sweep->first_size) {
    shk_hccl_log_benchmark(entry, &journal->summary);
    return;
  }
  if (journal->summary.length == 0) {
    shk_hccl_log_summary_head(entry, &journal->summary);
  }
  shk_hccl_log_summary_row(entry, &journal->summary);
}

/* In hccl_demo the root reports, or each receiver of a send_recv, by its own clock. */
static void add_player(shk_journal_t *journal, const shk_trial_t *trial, const shk_coll_row_t *row,
                       const shk_player_t *player, shk_text_t *csv) {
  const shk_call_t call = shk_trial_request(trial, journal->lineup, player).call;
  const char *known_as = shk_collective_info(call.collective)->hccl_call;
  char name[48];
  shk_format(name, sizeof name, "%s", known_as == NULL ? row->name : known_as);
  if (journal->sweep->routing == SHK_ROUTING_LIST) {
    shk_format_append(name, sizeof name, "_rank_%u", player->rank);
  }
  const bool each_reports = call.collective == SHK_SEND_RECV;
  const uint32_t receives = player->routes.receive_count;
  const shk_hccl_entry_t entry = {
      .test = row->name,
      .call = name,
      .type = row->type,
      .op = shk_op_name(call.op),
      .rank = player->rank,
      .input_bytes = row->input_bytes,
      .input_count = row->input_bytes / shk_type_size(call.type),
      .iterations = row->iterations,
      .seconds = each_reports ? shk_player_seconds(player) : row->out_of_place.seconds,
      .network_factor = receives * row->bus_factor * (double)row->bytes / (double)row->input_bytes,
      .shows_latency = options_of(journal)->measure == SHK_MEASURE_LATENCY};
  if (is_hccl_demo(journal) && player->result.checked_bytes > 0) {
    log_correctness(journal, call.type, &player->result, &entry);
  }
  if (each_reports ? receives > 0 : player->seat == call.root) {
    shk_hccl_csv_row(&entry, csv);
    if (is_hccl_demo(journal)) {
      log_figures(journal, &entry);
    }
  }
}

static shk_status_t append_to_file(const char *path, const shk_text_t *text, shk_error_t *error) {
  FILE *file = text->failed ? NULL : fopen(path, "ae");
  if (file == NULL) {
    return SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  const bool written = fputs(shk_text_get(text), file) >= 0;
  return fclose(file) == 0 && written ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot write %s", path);
}

bool shk_journal_add_players(shk_journal_t *journal, const shk_trial_t *trial,
                             const shk_coll_row_t *row) {
  const shk_party_t *party = &journal->lineup->parties[0];
  const char *path = options_of(journal)->result_csv;
  if (is_hccl_demo(journal) && journal->sweep->last_size > journal->sweep->first_size) {
    shk_text_add(terminal(journal), "Processing data_size %zu\n", (size_t)row->input_bytes);
  }
  shk_text_t csv = {0};
  for (uint32_t seat = 0; seat < party->size; seat++) {
    add_player(journal, trial, row, &party->players[seat], &csv);
  }
  shk_error_t error;
  const bool saved = path == NULL || append_to_file(path, &csv, &error) == SHK_OK;
  if (!saved) {
    shk_check_give_up(journal->session->check, "%s", error.text);
  }
  shk_text_free(&csv);
  return saved;
}

void shk_journal_add_row(shk_journal_t *journal, const shk_coll_row_t *row) {
  journal->output_bytes += row->output_bytes;
  journal->checked_bytes += row->checked_bytes;
  shk_nccl_json_add_row(journal->document, row);
  if (!is_hccl_demo(journal)) {
    shk_nccl_log_row(row, terminal(journal));
  }
}

void shk_journal_add_skip(shk_journal_t *journal, const shk_trial_t *trial) {
  shk_text_add(terminal(journal), "# skipped: %s has less than an element for each rank\n",
               shk_trial_phrase(trial).text);
}

static void log_ending(const shk_journal_t *journal, const shk_nccl_totals_t *totals,
                       bool finished) {
  shk_text_t *out = terminal(journal);
  if (is_hccl_demo(journal)) {
    shk_text_add(out, "%s", shk_text_get(&journal->summary));
    if (journal->session->wrong.seen) {
      shk_text_add(out, "HCCL demo error: %s\n", journal->session->wrong.what);
    }
  } else if (finished) {
    shk_nccl_log_totals(&journal->setup, totals, out);
  }
  if (journal->output_bytes > 0) {
    shk_text_add(out, "# %.3g%% of the bytes received were checked\n",
                 100.0 * (double)journal->checked_bytes / (double)journal->output_bytes);
  }
  shk_text_add(out, "%s", options_of(journal)->style == SHK_STYLE_NCCL_TESTS ? "#\n" : "\n");
}

void shk_journal_close(shk_journal_t *journal, const shk_nccl_totals_t *totals, bool finished) {
  shk_session_t *session = journal->session;
  const char *path = options_of(journal)->json_file;
  const char *failure = session->stall.seen ? session->stall.what : session->check->reason;
  shk_error_t error;
  log_ending(journal, totals, finished);
  shk_nccl_json_end(journal->document, totals, finished ? NULL : failure);
  if (path != NULL && shk_nccl_json_save(journal->document, path, &error) != SHK_OK) {
    shk_check_give_up(session->check, "%s", error.text);
  }
  json_decref(journal->document);
  shk_text_free(&journal->summary);
}
