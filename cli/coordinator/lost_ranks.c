#include "cli/coordinator/lost_ranks.h"

#include <stdlib.h>
#include <string.h>

#include "cli/coordinator/control_port.h"
#include "cli/coordinator/interrupt.h"
#include "core/base/clock.h"

/* A launcher that ends a whole job does it within this time; heartbeats are judged once a second.
 */
#define ONE_BLOW_NS (2500 * SHK_MILLISECOND)

typedef struct {
  uint32_t joined;
  uint32_t present;
  uint32_t in_touch; /* of those, the ones that prove the coordinator's network to be working */
  uint32_t gone[SHK_ABSENCE_TERMINATED + 1]; /* lately, by their kind of absence */
  int64_t last_gone_ns;
} tally_t;

static bool is_news(const shk_member_t *member, int64_t since_ns) {
  return member->state == SHK_MEMBER_GONE && member->absence != SHK_ABSENCE_EXCUSED &&
         member->gone_ns >= since_ns;
}

static bool is_beside_coordinator(const shk_run_t *run, const shk_member_t *member) {
  const char *own = run->placement->node_name;
  const size_t length = strcspn(own, ".");
  return member->node != NULL && strcspn(member->node, ".") == length &&
         strncmp(member->node, own, length) == 0;
}

static tally_t count_absences(const shk_run_t *run, int64_t since_ns) {
  const shk_crew_t *crew = &run->crew;
  tally_t tally = {0};
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    const shk_member_t *member = &crew->members[rank];
    tally.joined += member->joined ? 1 : 0;
    const bool present = member->joined && member->absence == SHK_ABSENCE_EXCUSED;
    tally.present += present ? 1 : 0;
    tally.in_touch +=
        present && (run->roster.single_node || !is_beside_coordinator(run, member)) ? 1 : 0;
    tally.gone[member->absence] += is_news(member, since_ns) ? 1 : 0;
    tally.last_gone_ns = SHK_MAX(tally.last_gone_ns, member->gone_ns);
  }
  return tally;
}

/* Under MPI every rank waits for any that is missing, and the launcher ends them all. */
static bool is_own_fault_under_mpi(const shk_member_t *member, const tally_t *tally) {
  switch (member->absence) {
    case SHK_ABSENCE_VANISHED:
      return true; /* it was the first, or it would have been excused */
    case SHK_ABSENCE_SILENT:
      return tally->in_touch > 0;
    case SHK_ABSENCE_STUCK:
      return tally->gone[SHK_ABSENCE_STUCK] == 1 && tally->gone[SHK_ABSENCE_SILENT] == 0 &&
             tally->gone[SHK_ABSENCE_VANISHED] == 0;
    default:
      return false;
  }
}

bool shk_absence_is_ours(shk_absence_t absence) {
  return absence == SHK_ABSENCE_NOT_LAUNCHED || absence == SHK_ABSENCE_NOT_CONNECTED;
}

static bool is_own_fault(const shk_crew_t *crew, const shk_member_t *member, const tally_t *tally) {
  if (shk_absence_is_ours(member->absence)) {
    return false;
  }
  if (member->absence == SHK_ABSENCE_OTHER_VERSION) {
    return tally->gone[SHK_ABSENCE_OTHER_VERSION] < tally->joined;
  }
  if (member->absence == SHK_ABSENCE_NEVER_JOINED) {
    return tally->joined > 1 && tally->in_touch > 0;
  }
  if (crew->fragile) {
    return is_own_fault_under_mpi(member, tally);
  }
  if (member->absence == SHK_ABSENCE_NOT_STARTED) {
    return tally->in_touch > 0 || (tally->present > 0 && tally->gone[member->absence] == 1);
  }
  /* Some launchers answer one rank's death by signalling the rest. */
  const uint32_t terminated = tally->gone[SHK_ABSENCE_TERMINATED];
  if (member->absence == SHK_ABSENCE_VANISHED && tally->gone[SHK_ABSENCE_VANISHED] == 1 &&
      terminated > 0) {
    return true;
  }
  if (shk_interrupted() || (member->absence == SHK_ABSENCE_TERMINATED && terminated > 1)) {
    return false;
  }
  /* A rank that runs alone has nobody to share a cause with. */
  if (crew->size == 1) {
    return member->absence == SHK_ABSENCE_STUCK || member->absence == SHK_ABSENCE_VANISHED;
  }
  const uint32_t others = member->absence == SHK_ABSENCE_SILENT ? tally->in_touch : tally->present;
  return others > 0 || tally->last_gone_ns - member->gone_ns > ONE_BLOW_NS;
}

static void describe(const shk_member_t *member, char *text, size_t size) {
  static const struct {
    const char *what;
    bool during;
  } rows[] = {
      [SHK_ABSENCE_EXCUSED] = {"was let go", true},
      [SHK_ABSENCE_NOT_STARTED] = {"could not be started", false},
      [SHK_ABSENCE_NOT_LAUNCHED] = {"could not be started", false},
      [SHK_ABSENCE_NOT_CONNECTED] = {"runs, but cannot reach the coordinator", false},
      [SHK_ABSENCE_NEVER_JOINED] = {"never joined the run", false},
      [SHK_ABSENCE_OTHER_VERSION] = {"differs", false},
      [SHK_ABSENCE_VANISHED] = {"died", true},
      [SHK_ABSENCE_SILENT] = {"stopped answering", true},
      [SHK_ABSENCE_STUCK] = {"hung", true},
      [SHK_ABSENCE_TERMINATED] = {"was ended by a signal", true},
  };
  shk_format(text, size, "%s", rows[member->absence].what);
  if (rows[member->absence].during) {
    shk_format_append(text, size, " during %s", member->activity);
  }
  if (member->reason != NULL) {
    shk_format_append(text, size, ": %s", member->reason);
  }
}

static void blame(shk_run_t *run, uint32_t rank) {
  const shk_member_t *member = &run->crew.members[rank];
  const uint32_t host = run->roster.host_of_rank[rank];
  const shk_fault_t fault =
      member->absence == SHK_ABSENCE_OTHER_VERSION ? SHK_FAULT_MISMATCH : SHK_FAULT_UNREACHABLE;
  for (size_t i = 0; i < run->result.finding_count; i++) {
    const shk_finding_t *known = &run->result.findings[i];
    if (known->kind == SHK_KIND_NODE && known->fault == fault && known->hosts[0] == host) {
      return; /* another of its ranks, or its fabric, went first */
    }
  }
  char text[SHK_ERROR_SIZE];
  describe(member, text, sizeof text);
  shk_run_blame(run, host, fault, "", "%s; it was rank %u", text, rank);
}

/* Ranks that never said where they are may all be of one node. They are the result's last hosts. */
static void blame_nameless(shk_run_t *run, uint32_t count) {
  shk_finding_t finding = {.kind = SHK_KIND_NODE,
                           .fault = SHK_FAULT_UNREACHABLE,
                           .hosts = calloc(count, sizeof(uint32_t)),
                           .message = "never joined the run; the launcher's log may say where"};
  for (uint32_t i = 0; i < count && finding.hosts != NULL; i++) {
    finding.hosts[finding.host_count++] = run->result.host_count - count + i;
  }
  shk_result_add_finding(&run->result, &finding);
  free(finding.hosts);
}

/* In a launch of ours the rank stays a suspect, until the fabric has been examined without MPI. In
 * another's that cannot be done, and its partner is named with it. Returns whether it was. */
static bool weigh_doubt(shk_run_t *run, uint32_t rank) {
  const shk_member_t *member = &run->crew.members[rank];
  uint32_t hosts[2] = {run->roster.host_of_rank[rank], run->roster.host_of_rank[member->partner]};
  char text[SHK_ERROR_SIZE];
  describe(member, text, sizeof text);
  if (run->crew.launch != NULL && member->step != SHK_STEP_OPEN) {
    run->suspect = hosts[0];
    shk_error_set(&run->suspicion, "%s; it was rank %u", text, rank);
  }
  if (run->crew.launch != NULL || hosts[0] == hosts[1]) {
    return false;
  }
  shk_finding_t finding = {
      .kind = SHK_KIND_LINK, .fault = SHK_FAULT_UNREACHABLE, .hosts = hosts, .host_count = 2};
  shk_format(finding.message, sizeof finding.message,
             "%s %s, while the two were meeting; under MPI either may be the cause, and "
             "--transport fabric can tell",
             run->result.hosts[hosts[0]].label, text);
  shk_result_add_finding(&run->result, &finding);
  return true;
}

/* In another's launch, a rank that cannot connect looks like one that never started. */
static void add_control_advice(const shk_run_t *run, const shk_member_t *member, char *text,
                               size_t size) {
  const bool unheard = member->absence == SHK_ABSENCE_NEVER_JOINED && run->crew.launch == NULL;
  if (run->loopback_only || (member->absence != SHK_ABSENCE_NOT_CONNECTED && !unheard)) {
    return;
  }
  char hosts[SHK_ERROR_SIZE];
  shk_invitation_describe_hosts(&run->invitation, hosts, sizeof hosts);
  shk_format_append(text, size,
                    "; the coordinator listens on port %u at %.100s: let that through the "
                    "firewall, or choose with %s",
                    run->invitation.port, hosts,
                    shk_control_is_by_hand(run->placement)
                        ? "SHAKEDOWN_COORDINATOR"
                        : "--control-port and --control-address");
}

bool shk_absences_judge(shk_run_t *run, int64_t since_ns, shk_check_t *check) {
  const shk_crew_t *crew = &run->crew;
  const tally_t tally = count_absences(run, since_ns);
  uint32_t nameless = 0;
  uint32_t blameless = 0;
  uint32_t first = 0;
  uint32_t ours = 0;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    const shk_member_t *member = &crew->members[rank];
    if (!is_news(member, since_ns)) {
      continue;
    }
    run->result.hosts[run->roster.host_of_rank[rank]].missed = true;
    ours += shk_absence_is_ours(member->absence) ? 1 : 0;
    const bool own_fault = is_own_fault(crew, member, &tally);
    if (own_fault && run->result.hosts[run->roster.host_of_rank[rank]].node == NULL) {
      nameless++;
    } else if (own_fault && !member->doubtful) {
      blame(run, rank);
    } else if (own_fault && weigh_doubt(run, rank)) {
      continue;
    } else if (blameless++ == 0 || member->gone_ns < crew->members[first].gone_ns) {
      first = rank;
    }
  }
  if (nameless > 0) {
    blame_nameless(run, nameless);
  }
  if (blameless > 0 && !shk_interrupted()) {
    char text[SHK_ERROR_SIZE];
    describe(&crew->members[first], text, sizeof text);
    add_control_advice(run, &crew->members[first], text, sizeof text);
    check->status = SHK_CHECK_PASS; /* this reason explains any other */
    shk_check_give_up(check, "%u of %u ranks are missing; the first, rank %u (%s), %s", blameless,
                      crew->size, first, run->result.hosts[run->roster.host_of_rank[first]].label,
                      text);
  }
  return blameless == ours && tally.in_touch > 0 && !crew->broken;
}

bool shk_absences_compare_settings(shk_run_t *run, shk_check_t *check) {
  shk_crew_t *crew = &run->crew;
  uint64_t *digests = calloc(crew->size, sizeof *digests);
  if (digests == NULL) {
    shk_check_give_up(check, "out of memory");
    return false;
  }
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    digests[rank] = crew->members[rank].settings;
  }
  const uint64_t usual = shk_majority(digests, crew->size);
  bool agreed = true;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    if (digests[rank] != 0 && usual == 0) {
      agreed = false;
      shk_check_give_up(check, "the ranks were started with different options");
    } else if (digests[rank] != 0 && digests[rank] != usual) {
      shk_run_blame(run, run->roster.host_of_rank[rank], SHK_FAULT_MISMATCH, "",
                    "was started with other options than its peers; it was rank %u", rank);
      shk_crew_excuse(crew, rank);
    }
  }
  free(digests);
  return agreed;
}
