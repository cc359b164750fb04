#include "cli/checks/causes/experiment.h"

#include <string.h>

#include "core/base/random.h"

#define WAIT_NS (200 * SHK_MILLISECOND)

typedef struct {
  shk_datagrams_result_t *result;
  bool is_done;
} answer_t;

static uint32_t rank_of(const shk_experiment_t *experiment, int end) {
  return experiment->run->rank_map.rank_of_host[experiment->hosts[end]];
}

uint32_t shk_experiment_own_rail(const shk_experiment_t *experiment, int end, uint32_t rail) {
  const shk_network_t *network = experiment->run->network;
  return shk_rail_match_local(network->match, rank_of(experiment, end), network->rails[rail]);
}

static bool has_rails(const shk_run_t *run, uint32_t host, uint64_t rails) {
  bool has_all = true;
  for (uint32_t rail = 0; rail < run->network->rail_count && has_all; rail++) {
    has_all = (rails >> rail & 1U) == 0 ||
              shk_network_reaches(run, run->rank_map.rank_of_host[host], rail);
  }
  return has_all;
}

/* That on the first of its rails, or "". */
static const char *address_of(const shk_experiment_t *experiment, int end) {
  const shk_own_nic_t *nic = shk_network_own_nic(experiment->run, experiment->hosts[end],
                                                 (uint32_t)__builtin_ctzll(experiment->rails));
  return nic == NULL ? "" : nic->address;
}

static void on_reply(void *context, uint32_t rank, const shk_reply_t *reply) {
  (void)rank;
  answer_t *answer = context;
  answer->is_done = reply != NULL && reply->status == SHK_OK &&
                    shk_body_decode(&reply->body, shk_datagrams_result_codec, answer->result);
}

static bool ask(const shk_experiment_t *experiment, int end, shk_datagrams_request_t request,
                shk_datagrams_result_t *out) {
  shk_ranks_t *ranks = &experiment->run->ranks;
  *out = (shk_datagrams_result_t){0};
  if (shk_ranks_stop_reason(ranks) != NULL) {
    return false;
  }
  for (uint32_t rail = 0; rail < experiment->run->network->rail_count; rail++) {
    const uint32_t own = shk_experiment_own_rail(experiment, end, rail);
    request.rails |= own < SHK_MAX_RAILS ? (experiment->rails >> rail & 1U) << own : 0;
  }
  answer_t answer = {.result = out};
  shk_ranks_send(ranks, rank_of(experiment, end), SHK_STEP_DATAGRAMS, shk_datagrams_request_codec,
                 &request, ranks->timeout_ns + WAIT_NS);
  shk_ranks_gather(ranks, on_reply, &answer);
  return answer.is_done;
}

bool shk_experiment_open(shk_experiment_t *experiment) {
  for (int end = 0; end < 2; end++) {
    if (experiment->hosts[end] == SHK_NO_HOST || address_of(experiment, end)[0] == '\0' ||
        !has_rails(experiment->run, experiment->hosts[end], experiment->rails)) {
      return false;
    }
  }
  for (int end = 0; end < 2; end++) {
    shk_datagrams_result_t opened;
    if (!ask(experiment, end, (shk_datagrams_request_t){.action = SHK_DATAGRAMS_OPEN}, &opened)) {
      shk_experiment_close(experiment);
      return false;
    }
    experiment->ports[end] = opened.port;
    experiment->mtus[end] = opened.mtu;
  }
  return true;
}

void shk_experiment_close(const shk_experiment_t *experiment) {
  for (int end = 0; end < 2; end++) {
    shk_datagrams_result_t unused;
    (void)ask(experiment, end, (shk_datagrams_request_t){.action = SHK_DATAGRAMS_CLOSE}, &unused);
  }
}

bool shk_experiment_send(const shk_experiment_t *experiment, int sender, uint32_t bytes,
                         shk_datagrams_result_t *out) {
  shk_run_t *run = experiment->run;
  shk_datagrams_request_t request = {.action = SHK_DATAGRAMS_SEND,
                                     .key = shk_hash_add(run->seed, shk_run_take_numbers(run, 1)),
                                     .port = experiment->ports[1 - sender],
                                     .bytes = bytes,
                                     .wait_ns = WAIT_NS};
  if (bytes > 0) {
    (void)shk_copy_text(request.destination, sizeof request.destination,
                        address_of(experiment, 1 - sender));
  }
  if (!ask(experiment, sender, request, out)) {
    return false;
  }
  request.action = SHK_DATAGRAMS_COLLECT;
  return ask(experiment, 1 - sender, request, out);
}

uint32_t shk_experiment_rail_of(const shk_run_t *run, const shk_finding_t *finding) {
  for (uint32_t rail = 0; rail < run->network->rail_count; rail++) {
    if (strcmp(shk_network_rail(run->network, rail)->name, finding->rail) == 0) {
      return rail;
    }
  }
  return SHK_NO_RAIL;
}

static bool includes(const shk_finding_t *finding, uint32_t host) {
  for (uint32_t i = 0; i < finding->host_count; i++) {
    if (finding->hosts[i] == host) {
      return true;
    }
  }
  return false;
}

uint32_t shk_experiment_partner(const shk_run_t *run, const shk_finding_t *finding, uint64_t rails,
                                uint32_t except) {
  uint32_t best = SHK_NO_HOST;
  shk_host_state_t least_blame = SHK_HOST_FAULTY;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    if (run->result.hosts[host].blame < least_blame && host != except &&
        has_rails(run, host, rails) && !includes(finding, host)) {
      best = host;
      least_blame = run->result.hosts[host].blame;
    }
  }
  return best;
}
