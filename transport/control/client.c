#include "transport/control/client.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/descriptor_table.h"
#include "core/base/text.h"

#define HEARTBEAT_NS (250 * SHK_MILLISECOND)

struct shk_client {
  shk_client_config_t config;
  int64_t silence_ns;
  pthread_t thread;
  int signals;
  int wake_main;   /* a step has come, or the state has changed */
  int wake_thread; /* there is more to send, or the client is closing */

  pthread_mutex_t lock; /* over the three below */
  shk_channel_t channel;
  shk_text_t step;
  bool step_waiting;

  atomic_int state;
  atomic_bool busy; /* from a step's arrival to its reply */
  atomic_bool cancelled;
  atomic_bool closing;
  atomic_uint_fast64_t progress_count;
};

static void wake(int event) {
  (void)eventfd_write(event, 1); /* fails only if the count is already huge */
}

static void await_wake(int event, int64_t deadline_ns) {
  struct pollfd woken = {.fd = event, .events = POLLIN};
  eventfd_t count = 0;
  if (poll(&woken, 1, shk_ms_until(deadline_ns)) == 1) {
    (void)eventfd_read(event, &count);
  }
}

static void lock(shk_client_t *client) {
  (void)pthread_mutex_lock(&client->lock);
}

static void unlock(shk_client_t *client) {
  (void)pthread_mutex_unlock(&client->lock);
}

static shk_client_state_t take_step(shk_client_t *client, const shk_message_t *message) {
  shk_step_t step = {0};
  if (atomic_exchange(&client->busy, true) || !shk_message_decode(message, shk_step_codec, &step)) {
    return SHK_CLIENT_DISCONNECTED;
  }
  shk_text_clear(&client->step);
  shk_text_add_bytes(&client->step, message->bytes, message->size);
  client->step_waiting = !client->step.failed;
  atomic_store(&client->cancelled, false);
  wake(client->wake_main);
  return client->step.failed ? SHK_CLIENT_OUT_OF_MEMORY : SHK_CLIENT_RUNNING;
}

static shk_client_state_t handle_message(shk_client_t *client, const shk_message_t *message) {
  bool together = false;
  switch (message->type) {
    case SHK_MESSAGE_HEARTBEAT:
      return SHK_CLIENT_RUNNING;
    case SHK_MESSAGE_STEP:
      return take_step(client, message);
    case SHK_MESSAGE_CANCEL:
      atomic_store(&client->cancelled, true);
      return SHK_CLIENT_RUNNING;
    case SHK_MESSAGE_SHUTDOWN:
      return shk_message_decode(message, shk_flag_codec, &together) && together
                 ? SHK_CLIENT_SHUT_DOWN_TOGETHER
                 : SHK_CLIENT_SHUT_DOWN;
    default:
      return SHK_CLIENT_DISCONNECTED;
  }
}

static shk_client_state_t read_messages(shk_client_t *client, int64_t *last_read_ns) {
  for (;;) {
    shk_message_t message;
    const shk_status_t status =
        shk_channel_receive(&client->channel, SHK_MAX_MESSAGE_BYTES, &message);
    if (status == SHK_ERR_PEER) {
      return SHK_CLIENT_DISCONNECTED;
    }
    if (status != SHK_OK) {
      return status == SHK_ERR_NO_MEMORY ? SHK_CLIENT_OUT_OF_MEMORY : SHK_CLIENT_ALTERED;
    }
    if (message.type == 0) {
      const bool silent = shk_clock_ns() - *last_read_ns > client->silence_ns;
      return silent ? SHK_CLIENT_DISCONNECTED : SHK_CLIENT_RUNNING;
    }
    *last_read_ns = shk_clock_ns();
    const shk_client_state_t state = handle_message(client, &message);
    if (state != SHK_CLIENT_RUNNING) {
      return state;
    }
  }
}

/* Returns whether a signal has come. */
static bool await_event(shk_client_t *client, int64_t deadline_ns) {
  lock(client);
  const short wanted = shk_channel_has_unsent(&client->channel) ? POLLIN | POLLOUT : POLLIN;
  struct pollfd sources[] = {{.fd = client->signals, .events = POLLIN},
                             {.fd = client->wake_thread, .events = POLLIN},
                             {.fd = client->channel.socket, .events = wanted}};
  unlock(client);
  if (poll(sources, SHK_COUNT_OF(sources), shk_ms_until(deadline_ns)) <= 0) {
    return false;
  }
  if (sources[1].revents != 0) {
    await_wake(client->wake_thread, 0);
  }
  return sources[0].revents != 0;
}

/* A failure to send is left for reading to find, since a shutdown message may be waiting there. */
static shk_client_state_t serve(shk_client_t *client) {
  int64_t last_read_ns = shk_clock_ns();
  int64_t heartbeat_ns = last_read_ns;
  shk_client_state_t state = SHK_CLIENT_RUNNING;
  while (state == SHK_CLIENT_RUNNING && !atomic_load(&client->closing)) {
    const bool signalled = await_event(client, heartbeat_ns);
    lock(client);
    state = read_messages(client, &last_read_ns);
    if (state == SHK_CLIENT_RUNNING && signalled) {
      (void)shk_channel_send(&client->channel, SHK_MESSAGE_TERMINATED, NULL, NULL);
      state = SHK_CLIENT_TERMINATED;
    } else if (shk_clock_ns() >= heartbeat_ns) {
      uint64_t progress_count = atomic_load(&client->progress_count);
      (void)shk_channel_send(&client->channel, SHK_MESSAGE_HEARTBEAT, shk_number_codec,
                             &progress_count);
      heartbeat_ns = shk_clock_ns() + HEARTBEAT_NS;
    }
    (void)shk_channel_flush(&client->channel);
    unlock(client);
  }
  return state;
}

/* A library's signal handler would miss its descriptors here, so this thread takes no signal. */
static void isolate_thread(const shk_client_t *client) {
  sigset_t all;
  (void)sigfillset(&all);
  (void)pthread_sigmask(SIG_BLOCK, &all, NULL);
  const int own[] = {client->signals, client->wake_main, client->wake_thread,
                     client->channel.socket};
  (void)shk_thread_keep_descriptors(own, SHK_COUNT_OF(own));
}

static void *keep_connection(void *context) {
  shk_client_t *client = context;
  isolate_thread(client);
  const shk_client_state_t state = serve(client);
  atomic_store(&client->state, (int)state);
  wake(client->wake_main);

  const int64_t deadline_ns = shk_clock_ns() + client->config.grace_ns;
  while (!atomic_load(&client->closing) && shk_clock_ns() < deadline_ns) {
    await_wake(client->wake_thread, deadline_ns);
  }
  if (!atomic_load(&client->closing)) {
    client->config.on_stuck(state);
  }
  return NULL;
}

static void release(shk_client_t *client) {
  const int files[] = {client->signals, client->wake_main, client->wake_thread};
  for (size_t i = 0; i < SHK_COUNT_OF(files); i++) {
    if (files[i] >= 0) {
      (void)close(files[i]);
    }
  }
  shk_channel_close(&client->channel);
  shk_text_free(&client->step);
  free(client);
}

shk_status_t shk_client_start(shk_control_connection_t *connection,
                              const shk_client_config_t *config, shk_client_t **out,
                              shk_error_t *error) {
  *out = NULL;
  shk_client_t *client = malloc(sizeof *client);
  if (client == NULL) {
    shk_channel_close(&connection->channel);
    return SHK_FAIL_NO_MEMORY(error);
  }
  *client = (shk_client_t){
      .config = *config,
      .silence_ns = connection->silence_ns,
      .signals = signalfd(-1, &config->signals, SFD_CLOEXEC | SFD_NONBLOCK),
      .wake_main = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
      .wake_thread = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .channel = connection->channel,
  };
  connection->channel = (shk_channel_t){.socket = -1};
  if (client->signals < 0 || client->wake_main < 0 || client->wake_thread < 0 ||
      pthread_create(&client->thread, NULL, keep_connection, client) != 0) {
    release(client);
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot start the control thread");
  }
  *out = client;
  return SHK_OK;
}

shk_client_state_t shk_client_state(shk_client_t *client) {
  return (shk_client_state_t)atomic_load(&client->state);
}

bool shk_client_next_step(shk_client_t *client, int64_t wait_ns, shk_step_t *out) {
  await_wake(client->wake_main, shk_clock_ns() + wait_ns);
  lock(client);
  const bool arrived = client->step_waiting &&
                       shk_wire_decode(client->step.data, client->step.length, shk_step_codec, out);
  client->step_waiting = false;
  unlock(client);
  return arrived;
}

bool shk_client_keep_going(shk_client_t *client) {
  atomic_fetch_add_explicit(&client->progress_count, 1, memory_order_relaxed);
  return !atomic_load(&client->cancelled) && shk_client_state(client) == SHK_CLIENT_RUNNING;
}

void shk_client_reply(shk_client_t *client, shk_reply_t *reply) {
  if (reply->status != SHK_OK && client->config.on_failed_step != NULL) {
    client->config.on_failed_step(reply);
  }
  lock(client);
  atomic_store(&client->busy, false);
  /* If it cannot be sent, the coordinator gives up on the step and hangs up. */
  (void)shk_channel_send(&client->channel, SHK_MESSAGE_REPLY, shk_reply_codec, reply);
  if (shk_channel_has_unsent(&client->channel)) {
    wake(client->wake_thread);
  }
  unlock(client);
}

void shk_client_close(shk_client_t *client) {
  if (client == NULL) {
    return;
  }
  atomic_store(&client->closing, true);
  wake(client->wake_thread);
  (void)pthread_join(client->thread, NULL);
  release(client);
}
