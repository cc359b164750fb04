#include "cli/checks/coll/compat_output.h"

#include <stdio.h>
#include <string.h>

#include "cli/console.h"
#include "core/report/hccl_log.h"
#include "core/report/outfile.h"

static const shk_coll_options_t *options_of(const shk_compat_output_t *compat) {
  return &compat->session->run->settings->coll;
}

static bool is_hccl_demo(const shk_compat_output_t *compat) {
  return options_of(compat)->style == SHK_STYLE_HCCL_DEMO;
}

static shk_text_t *terminal(const shk_compat_output_t *compat) {
  return &compat->session->run->result.tables;
}

void shk_compat_output_describe_transport(const shk_session_t *session, char *text, size_t size) {
  const shk_run_t *run = session->run;
  shk_format(text, size, "%s", run->result.transport_text);
  if (run->network->rail_count > 1 && !shk_network_traits(run->network)->chooses_own_nics) {
    shk_format_append(text, size, "; only %s is used", shk_session_rail(session));
  }
  if (run->settings->coll.style == SHK_STYLE_HCCL_DEMO) {
    shk_format_append(text, size, "; no Gaudi device takes part");
  }
}

static void list_members(shk_compat_output_t *compat) {
  for (uint32_t i = 0; i < compat->split->count; i++) {
    const shk_comm_member_t *member = &compat->split->members[i];
    const shk_group_reply_t *joined = &member->joined;
    char pci[sizeof "0000:00:00"];
    (void)shk_copy_text(pci, sizeof pci, joined->on_gpu ? joined->gpu.bus_id : "0000:00:00");
    const shk_nccl_rank_t rank = {.rank = member->rank,
                                  .group = member->group,
                                  .pid = joined->pid,
                                  .host = compat->session->run->ranks.entries[member->rank].node,
                                  .device = joined->gpu.index,
                                  .pci = pci,
                                  .model = joined->on_gpu ? joined->gpu.name : "host memory"};
    shk_nccl_json_add_rank(&compat->document, &rank);
    if (!is_hccl_demo(compat)) {
      shk_nccl_log_rank(&rank, terminal(compat));
    }
  }
}

void shk_compat_output_open(shk_compat_output_t *compat, shk_session_t *session,
                            const shk_sweep_t *sweep, const shk_comm_split_t *split) {
  const shk_coll_options_t *options = &session->run->settings->coll;
  *compat = (shk_compat_output_t){.session = session, .sweep = sweep, .split = split};
  shk_format(compat->program, sizeof compat->program, "%s_perf",
             shk_collective_info(sweep->collective)->nccl_name);
  shk_compat_output_describe_transport(session, compat->transport, sizeof compat->transport);
  compat->setup = (shk_nccl_setup_t){.program = compat->program,
                                     .transport = compat->transport,
                                     .min_bytes = sweep->first_size,
                                     .max_bytes = sweep->last_size,
                                     .step_bytes = sweep->step_bytes,
                                     .step_factor = sweep->step_factor,
                                     .warmups = options->warmups,
                                     .iterations = sweep->iterations,
                                     .aggregated = options->aggregated,
                                     .checks = options->checks,
                                     .blocking = options->blocking != 0,
                                     .graph_launches = options->graph_launches};
  const shk_run_row_t *record = session->run->result.metadata.run;
  static const shk_texts_t no_command = {0};
  shk_nccl_json_begin(&compat->document, &compat->setup,
                      record == NULL ? &no_command : &record->command);
  if (is_hccl_demo(compat)) {
    shk_text_add(terminal(compat), "shakedown, over %s\n", compat->transport);
    list_members(compat);
  } else {
    shk_nccl_log_setup(&compat->setup, terminal(compat));
    list_members(compat);
    shk_nccl_log_header(terminal(compat));
  }
}

static void log_correctness(const shk_compat_output_t *compat, shk_type_t type,
                            const shk_coll_result_t *result, const shk_hccl_entry_t *entry) {
  shk_hccl_samples_t samples = {0};
  for (int i = 0; i < SHK_HCCL_SAMPLES; i++) {
    shk_element_format(type, result->input_sample[i], samples.input[i], sizeof samples.input[i]);
    shk_element_format(type, result->output_sample[i], samples.output[i], sizeof samples.output[i]);
  }
  shk_hccl_log_correctness(entry, &samples, result->wrong.count == 0, terminal(compat));
}

static void log_figures(shk_compat_output_t *compat, const shk_hccl_entry_t *entry) {
  if (compat->sweep->last_size == compat->sweep->first_size) {
    shk_hccl_log_benchmark(entry, &compat->summary);
    return;
  }
  if (compat->summary.length == 0) {
    shk_hccl_log_summary_head(entry, &compat->summary);
  }
  shk_hccl_log_summary_row(entry, &compat->summary);
}

/* In hccl_demo the root reports, or each receiver of a send_recv, by its own clock. */
static void add_member(shk_compat_output_t *compat, const shk_trial_t *trial,
                       const shk_coll_row_t *row, const shk_comm_member_t *member,
                       shk_text_t *csv) {
  const shk_call_t call = shk_trial_request(trial, compat->split, member).call;
  const char *known_as = shk_collective_info(call.collective)->hccl_call;
  char name[48];
  shk_format(name, sizeof name, "%s", known_as == NULL ? row->name : known_as);
  if (compat->sweep->routing == SHK_ROUTING_LIST) {
    shk_format_append(name, sizeof name, "_rank_%u", member->rank);
  }
  const bool each_reports = call.collective == SHK_SEND_RECV;
  const uint32_t receives = member->routes.receive_count;
  const shk_hccl_entry_t entry = {
      .test = row->name,
      .call = name,
      .type = row->type,
      .op = shk_op_name(call.op),
      .rank = member->rank,
      .input_bytes = row->input_bytes,
      .input_count = row->input_bytes / shk_type_size(call.type),
      .iterations = row->iterations,
      .seconds = each_reports ? shk_comm_member_seconds(member) : row->out_of_place.seconds,
      .network_factor = receives * row->bus_factor * (double)row->bytes / (double)row->input_bytes,
      .shows_latency = options_of(compat)->measure == SHK_MEASURE_LATENCY};
  if (is_hccl_demo(compat) && member->result.checked_bytes > 0) {
    log_correctness(compat, call.type, &member->result, &entry);
  }
  if (each_reports ? receives > 0 : member->group_rank == call.root) {
    shk_hccl_csv_row(&entry, csv);
    if (is_hccl_demo(compat)) {
      log_figures(compat, &entry);
    }
  }
}

static shk_status_t append_to_file(const char *path, const shk_text_t *text, shk_error_t *error) {
  FILE *file = text->failed ? NULL : shk_open_to_append(path);
  if (file == NULL) {
    return SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  /* Unbuffered, the rows go in one write, and so do not mix with another run's. */
  const bool written = setvbuf(file, NULL, _IONBF, 0) == 0 && fputs(shk_text_get(text), file) >= 0;
  return fclose(file) == 0 && written ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot write %s", path);
}

bool shk_compat_output_add_members(shk_compat_output_t *compat, const shk_trial_t *trial,
                                   const shk_coll_row_t *row) {
  const shk_comm_group_t *group = &compat->split->groups[0];
  const char *path = options_of(compat)->result_csv;
  if (is_hccl_demo(compat) && compat->sweep->last_size > compat->sweep->first_size) {
    shk_text_add(terminal(compat), "Processing data_size %zu\n", (size_t)row->input_bytes);
  }
  shk_text_t csv = {0};
  for (uint32_t group_rank = 0; group_rank < group->size; group_rank++) {
    add_member(compat, trial, row, &group->members[group_rank], &csv);
  }
  shk_error_t error;
  const bool saved = path == NULL || append_to_file(path, &csv, &error) == SHK_OK;
  if (!saved) {
    shk_check_give_up(compat->session->check, "%s", error.text);
  }
  shk_text_free(&csv);
  return saved;
}

void shk_compat_output_add_row(shk_compat_output_t *compat, const shk_coll_row_t *row,
                               bool is_kept) {
  compat->output_bytes += row->output_bytes;
  compat->checked_bytes += row->checked_bytes;
  if (is_kept) {
    shk_nccl_json_add_row(&compat->document, row);
  }
  if (!is_hccl_demo(compat)) {
    shk_nccl_log_row(row, terminal(compat));
  }
}

void shk_compat_output_add_skip(shk_compat_output_t *compat, const shk_trial_t *trial) {
  shk_text_add(terminal(compat), "# skipped: %s has less than an element for each rank\n",
               shk_trial_phrase(trial).text);
}

bool shk_compat_output_flush(shk_compat_output_t *compat, bool ends_cycle) {
  const shk_settings_t *settings = compat->session->run->settings;
  if (ends_cycle) {
    shk_text_add(terminal(compat), "%s", shk_text_get(&compat->summary));
    shk_text_free(&compat->summary);
  }
  if (settings->format != SHK_FORMAT_TEXT || settings->print != SHK_PRINT_NONE) {
    shk_text_free(terminal(compat));
  } else if (!shk_console_print(terminal(compat))) {
    shk_check_give_up(compat->session->check, "the rows could not be printed");
    return false;
  }
  return true;
}

static void log_ending(const shk_compat_output_t *compat, const shk_nccl_totals_t *totals,
                       bool finished) {
  shk_text_t *out = terminal(compat);
  if (is_hccl_demo(compat)) {
    shk_text_add(out, "%s", shk_text_get(&compat->summary));
    if (compat->session->wrong.seen) {
      shk_text_add(out, "HCCL demo error: %s\n", compat->session->wrong.what);
    }
  } else if (finished) {
    shk_nccl_log_totals(&compat->setup, totals, out);
  }
  if (compat->output_bytes > 0) {
    shk_text_add(out, "# %.3g%% of the bytes received were checked\n",
                 100.0 * (double)compat->checked_bytes / (double)compat->output_bytes);
  }
  shk_text_add(out, "%s", options_of(compat)->style == SHK_STYLE_NCCL_TESTS ? "#\n" : "\n");
}

void shk_compat_output_close(shk_compat_output_t *compat, const shk_nccl_totals_t *totals,
                             bool finished) {
  shk_session_t *session = compat->session;
  const char *path = options_of(compat)->json_file;
  const char *failure = session->stall.seen ? session->stall.what : session->check->reason;
  shk_error_t error;
  log_ending(compat, totals, finished);
  shk_nccl_json_end(&compat->document, totals, finished ? NULL : failure);
  char name[PATH_MAX];
  if (path != NULL && shk_nccl_json_save(&compat->document, path, name, &error) != SHK_OK) {
    shk_check_give_up(session->check, "%s", error.text);
  } else if (path != NULL && strcmp(name, path) != 0) {
    shk_result_note(&session->run->result, "%s exists, so this run's JSON is in %s", path, name);
  }
  shk_pool_free(&compat->document.pool, NULL);
  shk_text_free(&compat->summary);
}
