#include "transport/mpi/plugin.h"

#include <mpi.h>
#include <stdlib.h>

#include "core/base/array.h"
#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/mpi/plugin_collectives.h"
#include "transport/mpi/plugin_internal.h"

enum { LEAST_HIGHEST_TAG = 32767 }; /* by the standard */
enum { NO_TAG = -1 };               /* of a collective, which MPI can neither cancel nor free */

typedef struct {
  shk_fragment_t *fragment;
  int tag;
} message_t;

struct shk_mpi_requests {
  int count;
  MPI_Request requests[SHK_MAX_FRAGMENTS];
  message_t messages[SHK_MAX_FRAGMENTS];
};

/* An abandoned request that MPI has not finished yet. */
typedef struct {
  MPI_Request request;
  void *scratch; /* the buffer, if it is ours to free */
} abandoned_t;

/* Global, because MPI's state is. */
static struct {
  abandoned_t *items;
  size_t count;
  size_t capacity;
} abandoned_requests;

shk_status_t shk_mpi_check(int code, shk_status_t status, const char *action, shk_error_t *error) {
  if (code == MPI_SUCCESS) {
    return SHK_OK;
  }
  int kind = MPI_ERR_OTHER;
  (void)MPI_Error_class(code, &kind);
  if (kind == MPI_ERR_TRUNCATE) {
    return SHK_FAIL(error, SHK_ERR_CORRUPT, "a message was longer than expected");
  }
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  (void)MPI_Error_string(kind, text, &length);
  return SHK_FAIL(error, status, "%s failed: %s", action, text);
}

static shk_status_t start(shk_mpi_world_t *out, shk_error_t *error) {
  int started = 0;
  TRY_MPI(error, MPI_Initialized, &started);
  if (started != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "MPI can be started only once in a process");
  }
  int threading = 0;
  TRY_MPI(error, MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &threading);
  TRY_MPI(error, MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  TRY_MPI(error, MPI_Comm_set_errhandler, MPI_COMM_SELF, MPI_ERRORS_RETURN);
  TRY_MPI(error, MPI_Comm_rank, MPI_COMM_WORLD, &out->rank);
  TRY_MPI(error, MPI_Comm_size, MPI_COMM_WORLD, &out->size);

  const int *highest_tag = NULL;
  int found = 0;
  TRY_MPI(error, MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest_tag, &found);
  out->highest_tag = found != 0 && highest_tag != NULL ? *highest_tag : LEAST_HIGHEST_TAG;

  char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  TRY_MPI(error, MPI_Get_library_version, library, &length);
  (void)shk_copy_text(out->library, sizeof out->library, library);
  return SHK_OK;
}

/* Room for one more orphan, or NULL. */
static abandoned_t *add_abandoned(void) {
  abandoned_t *items = shk_array_reserve(abandoned_requests.items, &abandoned_requests.capacity,
                                         abandoned_requests.count + 1, sizeof *items);
  if (items == NULL) {
    return NULL;
  }
  abandoned_requests.items = items;
  items[abandoned_requests.count] = (abandoned_t){.request = MPI_REQUEST_NULL};
  return &items[abandoned_requests.count++];
}

/* Starts to receive a message that has no matching receive, so that its sender can finish. */
static bool receive_unmatched(void) {
  int found = 0;
  int length = 0;
  MPI_Status status = {0};
  if (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status) != MPI_SUCCESS ||
      found == 0 || MPI_Get_count(&status, MPI_BYTE, &length) != MPI_SUCCESS) {
    return false;
  }
  abandoned_t *entry = add_abandoned();
  if (entry == NULL) {
    return false;
  }
  entry->scratch = malloc((size_t)length + 1);
  return entry->scratch != NULL &&
         MPI_Irecv(entry->scratch, length, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
                   MPI_COMM_WORLD, &entry->request) == MPI_SUCCESS;
}

static void drop_finished_requests(void) {
  for (size_t i = abandoned_requests.count; i > 0; i--) {
    abandoned_t *entry = &abandoned_requests.items[i - 1];
    int done = 0;
    if (MPI_Test(&entry->request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0) {
      free(entry->scratch);
      *entry = abandoned_requests.items[--abandoned_requests.count];
    }
  }
}

/* MPICH's MPI_Finalize waits for ever on a send that is never received. */
static void finish(void) {
  const int64_t deadline_ns = shk_clock_ns() + (2 * SHK_SECOND);
  // codechecker_false_positive [optin.mpi.MPI-Checker] MPI_Test completes the request
  while ((receive_unmatched() || abandoned_requests.count > 0) && shk_clock_ns() < deadline_ns) {
    drop_finished_requests();
    // codechecker_false_positive [optin.mpi.MPI-Checker] MPI_Test completes the request
    shk_sleep_ns(20 * SHK_MICROSECOND);
  }
  (void)MPI_Finalize();
}

static shk_status_t create_requests(shk_mpi_requests_t **out, shk_error_t *error) {
  *out = calloc(1, sizeof **out);
  return *out == NULL ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

/* MPI can cancel only a receive that has not been matched yet. */
static bool abandon(MPI_Request *request, bool receiving) {
  if (receiving) {
    (void)MPI_Cancel(request);
  }
  int done = 0;
  (void)MPI_Test(request, &done, MPI_STATUS_IGNORE);
  if (*request == MPI_REQUEST_NULL) {
    return true;
  }
  abandoned_t *entry = add_abandoned();
  if (entry != NULL) {
    entry->request = *request;
  }
  return false;
}

static bool destroy_requests(shk_mpi_requests_t *pending, void (*on_left)(void *context, int tag),
                             void *context) {
  bool buffers_are_free = true;
  for (int i = 0; i < pending->count; i++) {
    if (pending->messages[i].tag == NO_TAG) {
      buffers_are_free = false;
      continue;
    }
    on_left(context, pending->messages[i].tag);
    buffers_are_free = abandon(&pending->requests[i], pending->messages[i].fragment->receiving) &&
                       buffers_are_free;
  }
  free(pending);
  return buffers_are_free;
}

/* A small send is done at once. Seeing that now leaves a ping-pong only its receive to poll. */
static shk_status_t post(shk_mpi_requests_t *pending, shk_fragment_t *fragment, int rank, int tag,
                         shk_post_t *out, shk_error_t *error) {
  MPI_Request *request = &pending->requests[pending->count];
  const int length = (int)fragment->length;
  int code = fragment->receiving
                 ? MPI_Irecv(fragment->data, length, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request)
                 : MPI_Isend(fragment->data, length, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request);
  int done = 0;
  if (code == MPI_SUCCESS && !fragment->receiving) {
    code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
  }
  // codechecker_false_positive [optin.mpi.MPI-Checker] polling completes the request
  SHK_TRY(
      shk_mpi_check(code, SHK_ERR_PEER, fragment->receiving ? "MPI_Irecv" : "MPI_Isend", error));
  *out = done != 0 ? SHK_POST_DONE : SHK_POST_STARTED;
  if (done == 0) {
    pending->messages[pending->count++] = (message_t){.fragment = fragment, .tag = tag};
  }
  // codechecker_false_positive [optin.mpi.MPI-Checker] polling completes the request
  return SHK_OK;
}

void shk_mpi_requests_add_collective(shk_mpi_requests_t *pending, shk_fragment_t *fragment,
                                     MPI_Request request) {
  pending->requests[pending->count] = request;
  pending->messages[pending->count++] = (message_t){.fragment = fragment, .tag = NO_TAG};
}

/* For a lone request MPI_Test is much the quicker. */
static int test_any(shk_mpi_requests_t *pending, int *index, int *done, MPI_Status *status) {
  if (pending->count > 1) {
    return MPI_Testany(pending->count, pending->requests, index, done, status);
  }
  const int code = MPI_Test(pending->requests, done, status);
  *index = pending->requests[0] == MPI_REQUEST_NULL ? 0 : MPI_UNDEFINED;
  return code;
}

static shk_status_t poll_requests(shk_mpi_requests_t *pending, shk_completions_t *out,
                                  shk_error_t *error) {
  int done = 0;
  if (pending->count == 0) {
    TRY_MPI(error, MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &done,
            MPI_STATUS_IGNORE);
    return SHK_OK;
  }
  int index = MPI_UNDEFINED;
  int code = MPI_SUCCESS;
  MPI_Status status = {0};
  /* Open MPI checks for completions before it makes progress, so only a second call sees what the
   * first completed. */
  for (int call = 0; call < 2 && done == 0 && code == MPI_SUCCESS; call++) {
    code = test_any(pending, &index, &done, &status);
  }
  if (index < 0 || index >= pending->count) {
    return shk_mpi_check(code, SHK_ERR_PEER, "a transfer", error);
  }
  shk_fragment_t *fragment = pending->messages[index].fragment;
  pending->count--;
  pending->requests[index] = pending->requests[pending->count];
  pending->messages[index] = pending->messages[pending->count];
  SHK_TRY(shk_mpi_check(code, SHK_ERR_PEER, "a transfer", error));
  int length = 0;
  if (fragment->receiving) {
    TRY_MPI(error, MPI_Get_count, &status, MPI_BYTE, &length);
  }
  out->fragments[out->count] = fragment;
  out->lengths[out->count++] = (size_t)length;
  return SHK_OK;
}

const shk_mpi_plugin_t shk_mpi_plugin = {
    .start = start,
    .finish = finish,
    .create_requests = create_requests,
    .destroy_requests = destroy_requests,
    .post = post,
    .poll = poll_requests,
};
