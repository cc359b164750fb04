/* From figures that fell to the fewest findings: first the whole cluster, then single parts. */
#include <stdlib.h>
#include <string.h>

#include "core/baseline/hearing.h"
#include "core/report/figure_phrase.h"
#include "core/report/sources.h"

/* Parts beyond these are not measured again, which bounds the time. */
enum { MOST_RETRIALS = 32, MOST_HOSTS_IN_A_RETEST = 4 };

/* On shared CPUs, saved figures cannot prove a smaller fall than to this. */
#define CROWDED_SHARE 0.5

static bool is_suspect(const shk_matches_t *matches, const shk_match_t *match) {
  (void)matches;
  return match->slowed && !match->excused && !match->cleared && !match->charged;
}

static bool is_suspect_with_its_run(const shk_matches_t *matches, const shk_match_t *match) {
  return is_suspect(matches, match) && match->fell_with_its_run;
}

/* A narrower fabric shows only in a collective's largest sizes. */
static bool slowed_as_a_whole(const shk_matches_t *matches, size_t suspects) {
  size_t judged = 0;
  for (size_t i = 0; i < matches->count; i++) {
    judged += matches->items[i].excused ? 0 : 1;
  }
  const shk_match_t *last = &matches->items[matches->count - 1];
  if (matches->track->family == SHK_FAMILY_COLLECTIVES) {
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

static void describe(const shk_hearing_t *hearing, const shk_track_t *track,
                     const shk_match_t *match, shk_finding_t *finding, shk_text_t *retest) {
  const shk_result_t *now = hearing->now.result;
  const shk_examiner_t *examiner = hearing->examiner;
  if (examiner != NULL) {
    finding->evidence = examiner->describe(examiner->context, track, match->now, retest);
    const char *node = now->hosts[0].node;
    if (track->family != SHK_FAMILY_COLLECTIVES && node != NULL &&
        strcmp(node, now->hosts[0].label) == 0) {
      add_retest_hosts(now, finding, finding->kind == SHK_KIND_NODE, retest);
    }
    finding->retest = retest->data;
  }
  if (finding->evidence == NULL || finding->kind == SHK_KIND_CLUSTER || finding->host_count > 1) {
    json_decref(finding->evidence);
    finding->evidence = json_object();
  }
  (void)json_object_set_new(finding->evidence, "baseline",
                            shk_json_text(hearing->comparison->path));
  if (track->family == SHK_FAMILY_DEVICES) {
    char check[sizeof track->what];
    shk_format(check, sizeof check, "%.*s", (int)strcspn(track->what, " "), track->what);
    (void)json_object_set_new(finding->evidence, "backend",
                              json_string(track->is_cpu ? "cpu" : "cuda"));
    (void)json_object_set_new(finding->evidence, "check", shk_json_text(check));
  }
}

/* `finding` has its kind, its hosts, its device and its files. */
static void hold(const shk_hearing_t *hearing, const shk_track_t *track, const shk_match_t *match,
                 double score, shk_finding_t finding) {
  const bool is_network = track->family == SHK_FAMILY_NETWORK;
  char what[256];
  shk_track_name(track, track->family == SHK_FAMILY_DEVICES ? NULL : match->now, what, sizeof what);
  finding.fault = SHK_FAULT_SLOW;
  finding.direction = track->direction;
  finding.measured = shk_track_value(track, score);
  finding.expected = shk_track_value(track, match->before);
  shk_format(finding.unit, sizeof finding.unit, "%s", track->unit);
  shk_format(finding.rail, sizeof finding.rail, "%s", track->rail);
  shk_format(finding.message, sizeof finding.message,
             "is slower than in the baseline: %s %s, %s %s; %s", is_network ? track->what : what,
             shk_figure_phrase(finding.measured, track->unit).text,
             match->by_class ? "its class had" : "before",
             shk_figure_phrase(finding.expected, track->unit).text,
             hearing->examiner != NULL ? "confirmed alone" : "outside the noise of both runs");
  shk_text_t retest = {0};
  describe(hearing, track, match, &finding, &retest);
  shk_result_add_finding(&hearing->outcome->held, &finding);
  shk_text_free(&retest);
}

/* The finding that has the host already, or NULL. */
static shk_finding_t *find_held(const shk_hearing_t *hearing, const shk_track_t *track,
                                const shk_figure_t *figure) {
  return shk_docket_find(hearing->docket, &hearing->outcome->held, figure->host, figure->part,
                         track->rail);
}

/* One cause that shows in several tracks is still one finding. */
static void widen(shk_finding_t *finding, const shk_track_t *track) {
  if (track->direction != SHK_DIRECTION_NONE && finding->direction != track->direction &&
      finding->kind != SHK_KIND_LINK) {
    finding->direction = SHK_DIRECTION_BOTH;
  }
  if (finding->rail[0] != '\0' && strcmp(finding->rail, track->rail) != 0) {
    shk_format_append(finding->message, sizeof finding->message, "; on several rails, %s first",
                      finding->rail);
    finding->rail[0] = '\0';
  }
}

static void note_doubt(const shk_hearing_t *hearing, const shk_track_t *track,
                       const shk_match_t *match, const char *subject) {
  const char *why = hearing->examiner != NULL ? "a retest could not tell"
                                              : "saved readings cannot prove it, so measure again";
  if (shk_is_cpu_traffic(hearing->now.result, hearing->family)) {
    why = "within one node, other work on the CPUs would do the same";
  }
  char what[256];
  shk_track_name(track, match->now, what, sizeof what);
  shk_result_note(&hearing->outcome->held,
                  "%s looked slower than in the baseline (%s %s, before %s), but %s", subject, what,
                  shk_figure_phrase(shk_track_value(track, match->now->usual), track->unit).text,
                  shk_figure_phrase(shk_track_value(track, match->before), track->unit).text, why);
}

/* The devices of one node that slowed together are that node's. */
static void hold_all(const shk_hearing_t *hearing, const shk_matches_t *matches,
                     shk_match_test_fn *takes_part, const shk_match_t *middle, double score) {
  const uint32_t hosts = hearing->now.result->host_count;
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER,
                           .hosts = calloc((size_t)hosts + 1, sizeof(uint32_t))};
  if (finding.hosts == NULL) {
    hearing->outcome->held.out_of_memory = true;
    return;
  }
  for (size_t i = 0; i < matches->count && hearing->family != SHK_FAMILY_COLLECTIVES; i++) {
    const uint32_t host = matches->items[i].now->host;
    if (takes_part(matches, &matches->items[i]) &&
        (finding.host_count == 0 || finding.hosts[finding.host_count - 1] != host)) {
      finding.hosts[finding.host_count++] = host;
      shk_sources_add(&hearing->outcome->held, &finding.files, matches->items[i].now->from.file);
    }
  }
  for (uint32_t host = 0; host < hosts && hearing->family == SHK_FAMILY_COLLECTIVES; host++) {
    finding.hosts[finding.host_count] = host;
    finding.host_count += hearing->now.result->hosts[host].left_out ? 0 : 1;
  }
  if (hearing->family == SHK_FAMILY_DEVICES && finding.host_count == 1) {
    finding.kind = SHK_KIND_DEVICE;
  }
  hold(hearing, matches->track, middle, score, finding);
  free(finding.hosts);
}

static shk_finding_t *find_cluster(const shk_hearing_t *hearing) {
  const shk_result_t *held = &hearing->outcome->held;
  for (size_t i = 0; i < held->finding_count; i++) {
    if (held->findings[i].kind == SHK_KIND_CLUSTER) {
      return &held->findings[i];
    }
  }
  return NULL;
}

/* Of saved figures, one reading of one kind of work may be a passing dip. */
static bool is_borne_out(const shk_hearing_t *hearing, const shk_matches_t *own,
                         const shk_match_t *match) {
  if (hearing->family != SHK_FAMILY_DEVICES) {
    return match->now->readings > 1 && !match->lacks_witness && !own->tolerance.is_crowded;
  }
  for (size_t i = 0; i < hearing->now.tracks.count; i++) {
    const shk_matches_t *other = &hearing->tracks[i];
    const shk_match_t *same = other == own ? NULL : shk_matches_find(other, match->now);
    if (same != NULL && same->slowed) {
      return true;
    }
  }
  return false;
}

static shk_retrial_t try_whole(const shk_hearing_t *hearing, const shk_matches_t *matches,
                               double *share_left) {
  if (shk_is_cpu_traffic(hearing->now.result, hearing->family)) {
    return SHK_RETRIAL_UNSURE;
  }
  if (hearing->examiner != NULL) {
    return shk_retry_all(hearing, matches, share_left);
  }
  return matches->tolerance.is_crowded && *share_left > CROWDED_SHARE ? SHK_RETRIAL_UNSURE
                                                                      : SHK_RETRIAL_CONFIRMED;
}

/* The whole is all that was measured; failing that, those runs of a merge that slowed as a whole.
 */
static void charge_whole(const shk_hearing_t *hearing, const shk_matches_t *matches) {
  size_t suspects = 0;
  shk_match_test_fn *takes_part = is_suspect;
  const shk_match_t *middle = shk_matches_middle(matches, takes_part, &suspects);
  if (middle != NULL && !slowed_as_a_whole(matches, suspects)) {
    takes_part = is_suspect_with_its_run;
    middle = shk_matches_middle(matches, takes_part, &suspects);
  }
  if (middle == NULL) {
    return;
  }
  for (size_t i = 0; i < matches->count && hearing->family == SHK_FAMILY_COLLECTIVES; i++) {
    middle = is_suspect(matches, &matches->items[i]) ? &matches->items[i] : middle;
  }
  shk_finding_t *known = find_held(hearing, matches->track, middle->now);
  double share_left = middle->now->usual / middle->before;
  const shk_retrial_t verdict =
      known != NULL ? SHK_RETRIAL_CONFIRMED : try_whole(hearing, matches, &share_left);
  known = known != NULL ? known : find_cluster(hearing);
  if (verdict == SHK_RETRIAL_UNSURE) {
    note_doubt(hearing, matches->track, middle, "the cluster");
  } else if (verdict == SHK_RETRIAL_CONFIRMED && known != NULL) {
    widen(known, matches->track);
  } else if (verdict == SHK_RETRIAL_CONFIRMED) {
    hold_all(hearing, matches, takes_part, middle, share_left * middle->before);
  }
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    if (takes_part(matches, match)) {
      match->charged = verdict != SHK_RETRIAL_CLEARED;
      match->cleared = verdict == SHK_RETRIAL_CLEARED;
    }
  }
}

/* With two hosts there is no third to tell which end it is. */
static void hold_one(const shk_hearing_t *hearing, const shk_matches_t *matches,
                     const shk_match_t *match, double score) {
  uint32_t hosts[2] = {match->now->host, 0};
  shk_finding_t finding = {.kind = SHK_KIND_NODE, .hosts = hosts, .host_count = 1};
  if (hearing->family == SHK_FAMILY_DEVICES) {
    finding.kind = SHK_KIND_DEVICE;
    finding.has_device = true;
    finding.device = (uint32_t)match->now->part;
  } else if (matches->track->count == 2) {
    const shk_figure_t *ends = matches->track->figures;
    hosts[1] = ends[ends[0].host == hosts[0] ? 1 : 0].host;
    finding.kind = SHK_KIND_LINK;
    finding.host_count = 2;
  }
  shk_sources_add(&hearing->outcome->held, &finding.files, match->now->from.file);
  hold(hearing, matches->track, match, score, finding);
}

static void charge_part(const shk_hearing_t *hearing, const shk_matches_t *matches,
                        shk_match_t *match, uint32_t *retrials) {
  shk_finding_t *known = find_held(hearing, matches->track, match->now);
  double score = match->now->usual;
  shk_retrial_t verdict = SHK_RETRIAL_UNSURE;
  if (known != NULL && (known->kind == SHK_KIND_CLUSTER || matches->track->is_time ||
                        hearing->family == SHK_FAMILY_DEVICES)) {
    return;
  }
  if (hearing->examiner == NULL) {
    verdict = is_borne_out(hearing, matches, match) ? SHK_RETRIAL_CONFIRMED : verdict;
  } else if (!shk_is_cpu_traffic(hearing->now.result, hearing->family) &&
             (*retrials)++ < MOST_RETRIALS) {
    verdict = shk_retry_one(hearing, matches, match, &score);
  }
  match->cleared = verdict == SHK_RETRIAL_CLEARED;
  match->charged = verdict == SHK_RETRIAL_CONFIRMED;
  if (match->charged && known != NULL) {
    widen(known, matches->track);
  } else if (match->charged) {
    hold_one(hearing, matches, match, score);
  } else if (!match->cleared && known == NULL) {
    note_doubt(hearing, matches->track, match, hearing->now.result->hosts[match->now->host].label);
  }
}

void shk_hearing_charge(const shk_hearing_t *hearing) {
  const size_t count = hearing->now.tracks.count;
  for (size_t i = 0; i < count; i++) {
    shk_hearing_weigh_company(hearing, &hearing->tracks[i]);
    charge_whole(hearing, &hearing->tracks[i]);
  }
  uint32_t retrials = 0;
  for (size_t i = 0; i < count && hearing->family != SHK_FAMILY_COLLECTIVES; i++) {
    const shk_matches_t *matches = &hearing->tracks[i];
    for (size_t k = 0; k < matches->count && !matches->track->is_coarse; k++) {
      if (is_suspect(matches, &matches->items[k])) {
        charge_part(hearing, matches, &matches->items[k], &retrials);
      }
    }
  }
}
