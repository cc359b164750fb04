/* Turns figures that dropped into as few findings as possible: first for the whole cluster, then
 * for single parts. */
#include <string.h>

#include "core/analysis/baseline/family_comparison.h"
#include "core/analysis/thresholds.h"
#include "core/report/figure_phrase.h"

/* Parts beyond these are not measured again, which bounds the time. */
enum { MAX_CONFIRMATIONS = 32, MOST_HOSTS_IN_A_RETEST = 4 };

static bool is_suspect(const shk_matches_t *matches, const shk_match_t *match) {
  (void)matches;
  return match->slowed && !match->explained && !match->cleared && !match->reported;
}

static bool is_suspect_with_its_run(const shk_matches_t *matches, const shk_match_t *match) {
  return is_suspect(matches, match) && match->slowed_with_its_run;
}

/* A loss of fabric bandwidth shows only in a collective's largest sizes. */
static bool slowed_as_a_whole(const shk_matches_t *matches, size_t suspects) {
  size_t judged = 0;
  for (size_t i = 0; i < matches->count; i++) {
    judged += matches->items[i].explained ? 0 : 1;
  }
  const shk_match_t *last = &matches->items[matches->count - 1];
  if (matches->series->family == SHK_FAMILY_COLLECTIVES) {
    return 2 * suspects > judged ||
           (matches->count > 1 && is_suspect(matches, last) && is_suspect(matches, last - 1));
  }
  return suspects > 1 && 2 * suspects > judged;
}

static void add_retest_hosts(const shk_result_t *now, const shk_finding_t *finding,
                             bool needs_peers, shk_text_t *retest) {
  uint32_t hosts[MOST_HOSTS_IN_A_RETEST] = {0};
  uint32_t count = SHK_MIN(finding->host_count, (uint32_t)MOST_HOSTS_IN_A_RETEST);
  memcpy(hosts, finding->hosts, count * sizeof *hosts);
  for (uint32_t host = 0; needs_peers && host < now->host_count && count < SHK_COUNT_OF(hosts);
       host++) {
    if (host != hosts[0] && now->hosts[host].blame == SHK_HOST_UNTESTED) {
      hosts[count++] = host;
    }
  }
  shk_text_add(retest, " --hosts '");
  shk_result_list_hosts(now, hosts, count, false, retest);
  shk_text_add(retest, "'");
}

static void describe(const shk_family_comparison_t *state, const shk_figure_series_t *series,
                     const shk_match_t *match, shk_finding_t *finding, shk_text_t *retest) {
  const shk_result_t *now = state->now.result;
  const shk_remeasure_t *remeasure = state->remeasure;
  if (remeasure != NULL) {
    finding->evidence = remeasure->describe(remeasure->context, series, match->now, retest);
    const char *node = now->hosts[0].node;
    if (series->family != SHK_FAMILY_COLLECTIVES && node != NULL &&
        strcmp(node, now->hosts[0].label) == 0) {
      add_retest_hosts(now, finding, finding->kind == SHK_KIND_NODE, retest);
    }
    finding->retest = retest->data;
  }
  if (finding->kind == SHK_KIND_CLUSTER || finding->host_count > 1) {
    finding->evidence = (shk_value_t){0};
  }
  const bool of_devices = series->family == SHK_FAMILY_DEVICES;
  SHK_PUT(&state->outcome->pending.pool, &finding->evidence,
          shk_value_text("baseline", state->comparison->path),
          shk_value_if(of_devices, shk_value_text("backend", series->work.backend)),
          shk_value_if(of_devices, shk_value_text("check", series->work.check)));
}

static const char *metric_of(const shk_figure_series_t *series) {
  if (series->family == SHK_FAMILY_NETWORK) {
    return series->is_time ? SHK_OF_LATENCY : SHK_OF_BANDWIDTH;
  }
  return series->family == SHK_FAMILY_DEVICES ? series->work.metric : SHK_OF_TIME;
}

/* The caller has set the finding's kind, hosts, device and files. */
static void add_pending(const shk_family_comparison_t *state, const shk_figure_series_t *series,
                        const shk_match_t *match, double score, shk_finding_t finding) {
  const bool is_network = series->family == SHK_FAMILY_NETWORK;
  char what[256];
  shk_series_name(series, series->family == SHK_FAMILY_DEVICES ? NULL : match->now, what,
                  sizeof what);
  finding.fault = SHK_FAULT_SLOW;
  finding.direction = series->direction;
  finding.measured = shk_series_value(series, score);
  finding.expected = shk_series_value(series, match->before);
  shk_format(finding.metric, sizeof finding.metric, "%s", metric_of(series));
  shk_format(finding.unit, sizeof finding.unit, "%s", series->unit);
  shk_format(finding.rail, sizeof finding.rail, "%s", series->rail);
  shk_format(finding.message, sizeof finding.message,
             "is slower than in the baseline: %s %s, %s %s; %s", is_network ? series->what : what,
             shk_figure_phrase(finding.measured, series->unit).text,
             match->by_class ? "its class had" : "before",
             shk_figure_phrase(finding.expected, series->unit).text,
             state->remeasure != NULL ? "confirmed alone" : "outside the noise of both runs");
  shk_text_t retest = {0};
  describe(state, series, match, &finding, &retest);
  shk_result_add_finding(&state->outcome->pending, &finding);
  shk_text_free(&retest);
}

/* The pending finding that already names the figure's host, or NULL. */
static shk_finding_t *find_pending(const shk_family_comparison_t *state,
                                   const shk_figure_series_t *series, const shk_figure_t *figure) {
  return shk_finding_index_find(state->finding_index, &state->outcome->pending, figure->host,
                                figure->part, series->rail);
}

/* One cause that shows in several series is still one finding. */
static void extend_finding(shk_finding_t *finding, const shk_figure_series_t *series) {
  if (series->direction != SHK_DIRECTION_NONE && finding->direction != series->direction &&
      finding->kind != SHK_KIND_LINK) {
    finding->direction = SHK_DIRECTION_BOTH;
  }
  if (finding->rail[0] != '\0' && strcmp(finding->rail, series->rail) != 0) {
    shk_format_append(finding->message, sizeof finding->message, "; on several rails, %s first",
                      finding->rail);
    finding->rail[0] = '\0';
  }
}

static void note_unconfirmed(const shk_family_comparison_t *state,
                             const shk_figure_series_t *series, const shk_match_t *match,
                             const char *subject) {
  const char *why = state->remeasure != NULL ? "a retest could not tell"
                                             : "saved readings cannot prove it, so measure again";
  if (shk_is_cpu_traffic(state->now.result, state->family)) {
    why = "within one node, other work on the CPUs would do the same";
  }
  char what[256];
  shk_series_name(series, match->now, what, sizeof what);
  shk_result_note(
      &state->outcome->pending, "%s looked slower than in the baseline (%s %s, before %s), but %s",
      subject, what,
      shk_figure_phrase(shk_series_value(series, match->now->median), series->unit).text,
      shk_figure_phrase(shk_series_value(series, match->before), series->unit).text, why);
}

/* Adds one finding for all that slowed together. If they are the devices of one node, it names that
 * node. */
static void add_cluster_finding(const shk_family_comparison_t *state, const shk_matches_t *matches,
                                shk_match_test_fn *is_included, const shk_match_t *middle,
                                double score) {
  const uint32_t hosts = state->now.result->host_count;
  shk_finding_t finding = {
      .kind = SHK_KIND_CLUSTER,
      .hosts = shk_pool_alloc(&state->outcome->pending.pool, hosts, sizeof(uint32_t))};
  if (finding.hosts == NULL) {
    return;
  }
  for (size_t i = 0; i < matches->count && state->family != SHK_FAMILY_COLLECTIVES; i++) {
    const uint32_t host = matches->items[i].now->host;
    if (is_included(matches, &matches->items[i]) &&
        (finding.host_count == 0 || finding.hosts[finding.host_count - 1] != host)) {
      finding.hosts[finding.host_count++] = host;
      shk_texts_add_once(&state->outcome->pending.pool, &finding.files,
                         matches->items[i].now->from.file);
    }
  }
  for (uint32_t host = 0; host < hosts && state->family == SHK_FAMILY_COLLECTIVES; host++) {
    finding.hosts[finding.host_count] = host;
    finding.host_count += state->now.result->hosts[host].left_out ? 0 : 1;
  }
  if (state->family == SHK_FAMILY_DEVICES && finding.host_count == 1) {
    finding.kind = SHK_KIND_DEVICE;
  }
  add_pending(state, matches->series, middle, score, finding);
}

static shk_finding_t *find_cluster(const shk_family_comparison_t *state) {
  const shk_result_t *pending = &state->outcome->pending;
  for (size_t i = 0; i < pending->finding_count; i++) {
    if (pending->findings[i].kind == SHK_KIND_CLUSTER) {
      return &pending->findings[i];
    }
  }
  return NULL;
}

/* Saved figures cannot be measured again, and a single low reading may be transient. So a second
 * reading or a second check must agree. */
static bool is_corroborated(const shk_family_comparison_t *state, const shk_matches_t *own,
                            const shk_match_t *match) {
  if (state->family != SHK_FAMILY_DEVICES) {
    return match->now->readings > 1 && !match->lacks_healthy_peer && !own->tolerance.shares_cpus;
  }
  for (size_t i = 0; i < state->now.series_set.count; i++) {
    const shk_matches_t *other = &state->series_matches[i];
    const shk_match_t *same = other == own ? NULL : shk_matches_find(other, match->now);
    if (same != NULL && same->slowed) {
      return true;
    }
  }
  return false;
}

static shk_confirm_state_t confirm_cluster(const shk_family_comparison_t *state,
                                           const shk_matches_t *matches, double *share_left) {
  if (shk_is_cpu_traffic(state->now.result, state->family)) {
    return SHK_CONFIRM_UNSURE;
  }
  if (state->remeasure != NULL) {
    return shk_confirm_slowdown(state, matches, NULL, share_left);
  }
  return matches->tolerance.shares_cpus && *share_left > SHK_TOLERANCE_SHARED_CPUS
             ? SHK_CONFIRM_UNSURE
             : SHK_CONFIRM_CONFIRMED;
}

/* Looks for a slowdown of most of the cluster; failing that, of most nodes in one of the merged
 * runs. */
static void judge_cluster(const shk_family_comparison_t *state, const shk_matches_t *matches) {
  size_t suspects = 0;
  shk_match_test_fn *is_included = is_suspect;
  const shk_match_t *middle = shk_matches_median(matches, is_included, &suspects);
  if (middle != NULL && !slowed_as_a_whole(matches, suspects)) {
    is_included = is_suspect_with_its_run;
    middle = shk_matches_median(matches, is_included, &suspects);
  }
  if (middle == NULL) {
    return;
  }
  for (size_t i = 0; i < matches->count && state->family == SHK_FAMILY_COLLECTIVES; i++) {
    middle = is_suspect(matches, &matches->items[i]) ? &matches->items[i] : middle;
  }
  shk_finding_t *known = find_pending(state, matches->series, middle->now);
  double share_left = middle->now->median / middle->before;
  const shk_confirm_state_t verdict =
      known != NULL ? SHK_CONFIRM_CONFIRMED : confirm_cluster(state, matches, &share_left);
  known = known != NULL ? known : find_cluster(state);
  if (verdict == SHK_CONFIRM_UNSURE) {
    note_unconfirmed(state, matches->series, middle, "the cluster");
  } else if (verdict == SHK_CONFIRM_CONFIRMED && known != NULL) {
    extend_finding(known, matches->series);
  } else if (verdict == SHK_CONFIRM_CONFIRMED) {
    add_cluster_finding(state, matches, is_included, middle, share_left * middle->before);
  }
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    if (is_included(matches, match)) {
      match->reported = verdict != SHK_CONFIRM_CLEARED;
      match->cleared = verdict == SHK_CONFIRM_CLEARED;
    }
  }
}

/* With two hosts there is no third to tell which end it is. */
static void add_part_finding(const shk_family_comparison_t *state, const shk_matches_t *matches,
                             const shk_match_t *match, double score) {
  uint32_t hosts[2] = {match->now->host, 0};
  shk_finding_t finding = {.kind = SHK_KIND_NODE, .hosts = hosts, .host_count = 1};
  if (state->family == SHK_FAMILY_DEVICES) {
    finding.kind = SHK_KIND_DEVICE;
    finding.has_device = true;
    finding.device = (uint32_t)match->now->part;
  } else if (matches->series->count == 2) {
    const shk_figure_t *ends = matches->series->figures;
    hosts[1] = ends[ends[0].host == hosts[0] ? 1 : 0].host;
    finding.kind = SHK_KIND_LINK;
    finding.host_count = 2;
  }
  shk_texts_add_once(&state->outcome->pending.pool, &finding.files, match->now->from.file);
  add_pending(state, matches->series, match, score, finding);
}

static void judge_part(const shk_family_comparison_t *state, const shk_matches_t *matches,
                       shk_match_t *match, uint32_t *confirmations) {
  shk_finding_t *known = find_pending(state, matches->series, match->now);
  double score = match->now->median;
  shk_confirm_state_t verdict = SHK_CONFIRM_UNSURE;
  if (known != NULL && (known->kind == SHK_KIND_CLUSTER || matches->series->is_time ||
                        state->family == SHK_FAMILY_DEVICES)) {
    return;
  }
  if (state->remeasure == NULL) {
    verdict = is_corroborated(state, matches, match) ? SHK_CONFIRM_CONFIRMED : verdict;
  } else if (!shk_is_cpu_traffic(state->now.result, state->family) &&
             (*confirmations)++ < MAX_CONFIRMATIONS) {
    double share_left = 0;
    verdict = shk_confirm_slowdown(state, matches, match, &share_left);
    score = share_left * match->before;
  }
  match->cleared = verdict == SHK_CONFIRM_CLEARED;
  match->reported = verdict == SHK_CONFIRM_CONFIRMED;
  if (match->reported && known != NULL) {
    extend_finding(known, matches->series);
  } else if (match->reported) {
    add_part_finding(state, matches, match, score);
  } else if (!match->cleared && known == NULL) {
    note_unconfirmed(state, matches->series, match,
                     state->now.result->hosts[match->now->host].label);
  }
}

void shk_baseline_make_findings(const shk_family_comparison_t *state) {
  const size_t count = state->now.series_set.count;
  for (size_t i = 0; i < count; i++) {
    shk_baseline_mark_merged_runs(state, &state->series_matches[i]);
    judge_cluster(state, &state->series_matches[i]);
  }
  uint32_t confirmations = 0;
  for (size_t i = 0; i < count && state->family != SHK_FAMILY_COLLECTIVES; i++) {
    const shk_matches_t *matches = &state->series_matches[i];
    for (size_t k = 0; k < matches->count && !matches->series->is_coarse; k++) {
      if (is_suspect(matches, &matches->items[k])) {
        judge_part(state, matches, &matches->items[k], &confirmations);
      }
    }
  }
}
