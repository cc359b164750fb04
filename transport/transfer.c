/* Posting and waiting, for every back end. */
#include <sys/prctl.h>

#include "core/base/clock.h"
#include "transport/endpoint.h"
#include "transport/perform.h"

enum {
  POLLS_PER_CLOCK_READING = 32,
  POLLS_PER_NAP = 128, /* at most */
  POLL_JITTER_NS = 300,
  SLEEP_MS = 20,
  NAP_SHARE = 32, /* a nap is 1/32 of the wait so far, and so adds little to it */
};

#define CALL_INTERVAL_NS (50 * SHK_MILLISECOND)
/* Longer than a peer takes to wake from its shortest nap, so that two ranks that both have a core
 * fall back into step. */
#define POLL_BEFORE_NAP_NS (50 * SHK_MICROSECOND)
#define SHORTEST_NAP_NS (10 * SHK_MICROSECOND)
#define LONGEST_NAP_NS SHK_MILLISECOND

typedef struct {
  shk_endpoint_t *endpoint;
  const shk_wait_policy_t *wait_policy;
  bool for_room; /* waiting to post; no completion signals that, so it cannot sleep */
  int64_t now_ns;
  int64_t quiet_since_ns;
  uint64_t completed; /* as of quiet_since_ns */
  uint32_t polls;
} waiting_t;

/* A transfer that is being posted. */
typedef struct {
  const shk_transfer_t *transfer;
  bool receiving;
  const shk_wait_policy_t *wait_policy;
  shk_request_t *request;
} posting_t;

static void free_fragment(shk_endpoint_t *endpoint, shk_fragment_t *fragment) {
  fragment->next_free = endpoint->free_fragments;
  endpoint->free_fragments = fragment;
}

static void poll_ep(shk_endpoint_t *endpoint, int sleep_ms) {
  if (endpoint->failure != SHK_OK) {
    return;
  }
  shk_completions_t done;
  done.count = 0;
  endpoint->failure =
      endpoint->backend->poll(endpoint->ep.state, sleep_ms, &done, &endpoint->failure_text);
  for (size_t i = 0; i < done.count; i++) {
    shk_fragment_t *fragment = done.fragments[i];
    if (fragment->receiving && done.lengths[i] != fragment->length) {
      endpoint->failure = SHK_FAIL(&endpoint->failure_text, SHK_ERR_CORRUPT,
                                   "a message of %zu bytes arrived in place of one of %zu",
                                   done.lengths[i], fragment->length);
      continue;
    }
    if (fragment->receiving && fragment->staged != NULL) {
      const shk_status_t status = shk_fragment_stage(fragment, &endpoint->failure_text);
      if (status != SHK_OK) {
        endpoint->failure = status;
        continue;
      }
    }
    fragment->request->fragments_left--;
    endpoint->in_flight--;
    endpoint->completed++;
    free_fragment(endpoint, fragment);
  }
}

/* Reads the clock, and asks the caller now and then whether to go on. */
static void check_clock(waiting_t *waiting) {
  shk_endpoint_t *endpoint = waiting->endpoint;
  const shk_wait_policy_t *wait_policy = waiting->wait_policy;
  waiting->now_ns = shk_clock_ns();
  if (waiting->quiet_since_ns == 0 || waiting->completed != endpoint->completed) {
    waiting->quiet_since_ns = waiting->now_ns;
    waiting->completed = endpoint->completed;
  }
  if (wait_policy->keep_going == NULL || waiting->now_ns < endpoint->next_call_ns) {
    return;
  }
  const bool advanced = endpoint->completed != endpoint->completed_at_call;
  endpoint->completed_at_call = endpoint->completed;
  endpoint->next_call_ns = waiting->now_ns + CALL_INTERVAL_NS;
  if (!wait_policy->keep_going(wait_policy->context, advanced) && endpoint->failure == SHK_OK) {
    endpoint->failure = SHK_FAIL(&endpoint->failure_text, SHK_ERR_CANCELLED, "told to stop");
  }
}

/* For a library that cannot sleep. Yielding would not do: beside a busy process it costs a whole
 * time slice. */
static void nap(int64_t quiet_ns) {
  static _Thread_local bool has_set_timer_slack;
  if (quiet_ns < POLL_BEFORE_NAP_NS) {
    return;
  }
  if (!has_set_timer_slack) {
    (void)prctl(PR_SET_TIMERSLACK, (unsigned long)SHK_MICROSECOND, 0UL, 0UL, 0UL);
    has_set_timer_slack = true;
  }
  shk_sleep_ns(SHK_MIN(SHK_MAX(quiet_ns / NAP_SHARE, SHORTEST_NAP_NS), LONGEST_NAP_NS));
}

/* Some libraries move one fragment of a long message in each poll, and do not say so. A poll that
 * was slow has probably done work, so another follows before the next nap. */
static void poll_while_busy(shk_endpoint_t *endpoint) {
  const uint64_t completed = endpoint->completed;
  int64_t start_ns = shk_clock_ns();
  for (int i = 0; i < POLLS_PER_NAP; i++) {
    poll_ep(endpoint, 0);
    if (endpoint->completed != completed || endpoint->failure != SHK_OK) {
      return;
    }
    const int64_t took_ns = shk_clock_ns() - start_ns;
    start_ns += took_ns;
    if (endpoint->quickest_poll_ns == 0 || took_ns < endpoint->quickest_poll_ns) {
      endpoint->quickest_poll_ns = took_ns;
    }
    if (took_ns < (3 * endpoint->quickest_poll_ns) + POLL_JITTER_NS ||
        took_ns > LONGEST_NAP_NS / 4) {
      return;
    }
  }
}

static void time_out(const waiting_t *waiting) {
  shk_endpoint_t *endpoint = waiting->endpoint;
  const char *reason = waiting->for_room && endpoint->backend->explain_no_room != NULL
                           ? endpoint->backend->explain_no_room(endpoint->ep.state)
                           : "";
  endpoint->failure = SHK_FAIL(
      &endpoint->failure_text, SHK_ERR_TIMEOUT, "%s for %.3g s%s%s",
      waiting->for_room ? "the peer could not be reached" : "nothing moved",
      shk_seconds(waiting->wait_policy->timeout_ns), reason[0] != '\0' ? ": " : "", reason);
}

/* One iteration of a wait. It ends with a poll, so that the caller sees a completion without
 * delay. */
static void wait_once(waiting_t *waiting) {
  shk_endpoint_t *endpoint = waiting->endpoint;
  const bool spin = waiting->wait_policy->spin;
  const bool first = waiting->polls++ == 0;
  if (spin ? waiting->polls % POLLS_PER_CLOCK_READING == 0 : !first) {
    const int64_t quiet_at_poll_ns = waiting->now_ns - waiting->quiet_since_ns;
    /* Uses the time from before the last poll, so a rank that was descheduled polls once more. */
    if (quiet_at_poll_ns > waiting->wait_policy->timeout_ns &&
        waiting->completed == endpoint->completed) {
      time_out(waiting);
      return;
    }
    check_clock(waiting);
  }
  const bool sleeps = !spin && endpoint->ep.can_sleep && !waiting->for_room;
  if (!spin && !sleeps) {
    nap(waiting->now_ns - waiting->quiet_since_ns);
    poll_while_busy(endpoint);
  } else {
    poll_ep(endpoint, sleeps ? SLEEP_MS : 0);
  }
}

static shk_status_t outcome(const shk_endpoint_t *endpoint, shk_error_t *error) {
  if (endpoint->failure != SHK_OK && error != NULL) {
    *error = endpoint->failure_text;
  }
  return endpoint->failure;
}

/* Field by field, since clearing and copying a whole fragment is a measurable part of a round
 * trip. */
static void describe(shk_fragment_t *fragment, const posting_t *posting, size_t offset,
                     size_t length) {
  const shk_buffer_t *buffer = posting->transfer->buffer;
  fragment->receiving = posting->receiving;
  fragment->peer = posting->transfer->peer;
  fragment->tag = posting->transfer->tag;
  fragment->data =
      buffer == NULL ? NULL : (char *)buffer->data + posting->transfer->offset + offset;
  fragment->length = length;
  fragment->path = posting->transfer->path;
  fragment->registration = buffer == NULL ? NULL : buffer->registration;
  fragment->on_gpu = buffer != NULL && shk_buffer_is_direct(buffer);
  fragment->staged = buffer != NULL && buffer->gpu != NULL && !fragment->on_gpu ? buffer : NULL;
  fragment->request = posting->request;
}

static void wait_for_room(waiting_t *waiting) {
  if (waiting->polls == 0) {
    check_clock(waiting);
  }
  wait_once(waiting);
}

static shk_status_t post_fragment(shk_endpoint_t *endpoint, const posting_t *posting, size_t offset,
                                  size_t length, shk_error_t *error) {
  waiting_t waiting = {.endpoint = endpoint, .wait_policy = posting->wait_policy, .for_room = true};
  while (endpoint->free_fragments == NULL) {
    SHK_TRY(outcome(endpoint, error));
    wait_for_room(&waiting);
  }
  shk_fragment_t *fragment = endpoint->free_fragments;
  describe(fragment, posting, offset, length);
  SHK_TRY(fragment->staged != NULL && !posting->receiving ? shk_fragment_stage(fragment, error)
                                                          : SHK_OK);
  endpoint->free_fragments = fragment->next_free;
  shk_post_t result = SHK_POST_NO_ROOM;
  while (endpoint->failure == SHK_OK && result == SHK_POST_NO_ROOM) {
    endpoint->failure =
        endpoint->backend->post(endpoint->ep.state, fragment, &result, &endpoint->failure_text);
    if (endpoint->failure == SHK_OK && result == SHK_POST_NO_ROOM) {
      wait_for_room(&waiting);
    }
  }
  if (result == SHK_POST_STARTED) {
    posting->request->fragments_left++;
    endpoint->in_flight++;
  } else {
    endpoint->completed += result == SHK_POST_DONE ? 1 : 0;
    free_fragment(endpoint, fragment);
  }
  return outcome(endpoint, error);
}

static shk_status_t check_transfer(const shk_endpoint_t *endpoint, const shk_transfer_t *transfer,
                                   shk_error_t *error) {
  const size_t size = transfer->buffer != NULL ? transfer->buffer->size : 0;
  if (transfer->offset > size || transfer->length > size - transfer->offset) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%zu bytes at %zu do not fit a buffer of %zu",
                    transfer->length, transfer->offset, size);
  }
  if (transfer->tag >> SHK_TAG_BITS != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a tag has more than %d bits", SHK_TAG_BITS);
  }
  if (transfer->path != 0 && transfer->path >= endpoint->ep.paths) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there is no path %u", transfer->path);
  }
  if (endpoint->free_requests == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d transfers in flight", SHK_MAX_REQUESTS);
  }
  return SHK_OK;
}

static shk_status_t post(shk_endpoint_t *endpoint, const shk_transfer_t *transfer, bool receiving,
                         const shk_wait_policy_t *wait_policy, shk_request_t **out,
                         shk_error_t *error) {
  *out = NULL;
  SHK_TRY(check_transfer(endpoint, transfer, error));
  shk_request_t *request = endpoint->free_requests;
  const posting_t posting = {transfer, receiving, wait_policy, request};
  /* The last fragment is always short, even if empty, so that any difference in length shows. */
  size_t posted = 0;
  size_t length = 0;
  do {
    length = SHK_MIN(transfer->length - posted, endpoint->ep.fragment_bytes);
    SHK_TRY(post_fragment(endpoint, &posting, posted, length, error));
    posted += length;
  } while (length == endpoint->ep.fragment_bytes);
  if (request->fragments_left > 0) {
    endpoint->free_requests = request->next_free;
    *out = request;
  }
  return SHK_OK;
}

shk_status_t shk_endpoint_send(shk_endpoint_t *endpoint, const shk_transfer_t *transfer,
                               const shk_wait_policy_t *wait_policy, shk_request_t **out,
                               shk_error_t *error) {
  return post(endpoint, transfer, false, wait_policy, out, error);
}

shk_status_t shk_endpoint_receive(shk_endpoint_t *endpoint, const shk_transfer_t *transfer,
                                  const shk_wait_policy_t *wait_policy, shk_request_t **out,
                                  shk_error_t *error) {
  return post(endpoint, transfer, true, wait_policy, out, error);
}

shk_status_t shk_endpoint_wait(shk_endpoint_t *endpoint, shk_request_t **request,
                               const shk_wait_policy_t *wait_policy, shk_error_t *error) {
  shk_request_t *awaited = *request;
  *request = NULL;
  waiting_t waiting = {.endpoint = endpoint, .wait_policy = wait_policy};
  if (!wait_policy->spin || shk_rough_clock_ns() >= endpoint->next_call_ns) {
    check_clock(&waiting);
  }
  while (awaited != NULL && awaited->fragments_left > 0) {
    SHK_TRY(outcome(endpoint, error));
    wait_once(&waiting);
  }
  if (awaited != NULL) {
    awaited->next_free = endpoint->free_requests;
    endpoint->free_requests = awaited;
  }
  /* Another request's failure is left for the wait that it concerns. */
  return endpoint->failure == SHK_ERR_CANCELLED ? outcome(endpoint, error) : SHK_OK;
}

void shk_endpoint_progress(shk_endpoint_t *endpoint) {
  poll_ep(endpoint, 0);
}

void *shk_endpoint_backend_state(const shk_endpoint_t *endpoint, const shk_backend_t *backend) {
  return endpoint->backend == backend ? endpoint->ep.state : NULL;
}

shk_status_t shk_endpoint_perform(shk_endpoint_t *endpoint, shk_start_fn *start, void *context,
                                  const shk_wait_policy_t *wait_policy, shk_error_t *error) {
  shk_request_t *request = endpoint->free_requests;
  shk_fragment_t *fragment = endpoint->free_fragments;
  if (request == NULL || fragment == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "too many transfers in flight");
  }
  shk_fragment_t *next_free = fragment->next_free;
  *fragment = (shk_fragment_t){.request = request, .next_free = next_free};
  SHK_TRY(start(context, fragment, error));
  endpoint->free_fragments = next_free;
  endpoint->free_requests = request->next_free;
  endpoint->in_flight++;
  request->fragments_left = 1;
  return shk_endpoint_wait(endpoint, &request, wait_policy, error);
}
