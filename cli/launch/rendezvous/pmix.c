#include "cli/launch/rendezvous/pmix.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/rendezvous/pmix_abi.h"
#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "core/base/clock.h"
#include "core/base/descriptor_table.h"
#include "core/base/library.h"
#include "core/config/units.h"

static const shk_symbol_t symbols[] = {
    SHK_SYMBOL(pmix_t, PMIx_Init),
    SHK_SYMBOL(pmix_t, PMIx_Publish),
    SHK_SYMBOL(pmix_t, PMIx_Lookup),
    SHK_SYMBOL(pmix_t, PMIx_Finalize),
};

enum {
  MAX_ANCESTORS = 8,
  MAX_PROC_FILE_BYTES = 4 << 20,
  FINALIZE_SECONDS = 5,
  ANSWER = 3, /* the child's descriptor for it */
};

static void read_proc_file(uint64_t pid, const char *name, shk_text_t *out) {
  char path[64];
  shk_format(path, sizeof path, "/proc/%u/%s", (unsigned)pid, name);
  shk_text_clear(out);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    (void)shk_read_to_end(file, MAX_PROC_FILE_BYTES, shk_clock_ns() + SHK_SECOND, out);
    (void)close(file);
  }
}

static bool find_in_maps(const char *maps, char *path) {
  const char *name = strstr(maps, "/libpmix.so");
  if (name == NULL) {
    return false;
  }
  const char *line = name;
  while (line > maps && line[-1] != '\n') {
    line--;
  }
  const char *start = line + strcspn(line, "/");
  shk_format(path, PATH_MAX, "%.*s", (int)strcspn(start, "\n"), start);
  return true;
}

static uint64_t parent_in_status(const char *status) {
  static const char label[] = "\nPPid:\t";
  const char *at = strstr(status, label);
  char digits[16] = "";
  if (at != NULL) {
    at += sizeof label - 1;
    shk_format(digits, sizeof digits, "%.*s", (int)strcspn(at, "\n"), at);
  }
  uint64_t pid = 0;
  return shk_parse_count(digits, 0, INT32_MAX, &pid, NULL) == SHK_OK ? pid : 0;
}

/* The copy that the launcher's daemon has loaded is the one sure to speak its protocol, and it is
 * often on no library path. */
static bool find_library(char *path) {
  shk_text_t text = {0};
  bool found = false;
  uint64_t pid = (uint64_t)getppid();
  for (int i = 0; i < MAX_ANCESTORS && pid > 0 && !found; i++) {
    read_proc_file(pid, "maps", &text);
    found = find_in_maps(shk_text_get(&text), path);
    read_proc_file(pid, "status", &text);
    pid = parent_in_status(shk_text_get(&text));
  }
  shk_text_free(&text);
  return found;
}

/* Publishes a copy for each rank, which is removed when read, so that a later run in the same
 * launch finds no stale one. */
static bool publish(const pmix_t *pmix, const pmix_proc_t *self, uint32_t ranks, char *contact) {
  for (uint32_t rank = 1; rank < ranks; rank++) {
    pmix_info_t info[] = {
        {.value = {.type = PMIX_STRING, .data.string = contact}},
        {.key = SHK_PMIX_PERSISTENCE_KEY,
         .value = {.type = PMIX_PERSIST, .data.persist = PMIX_PERSIST_FIRST_READ}},
    };
    shk_format(info[0].key, sizeof info[0].key, "shakedown-%s-%u", self->job, rank);
    if (pmix->PMIx_Publish(info, SHK_COUNT_OF(info)) != PMIX_SUCCESS) {
      return false;
    }
  }
  return true;
}

static bool look_up(const pmix_t *pmix, const pmix_proc_t *self, int64_t deadline_ns,
                    char *contact) {
  for (int64_t pause_ns = 10 * SHK_MILLISECOND; shk_clock_ns() < deadline_ns;
       pause_ns = SHK_MIN(2 * pause_ns, SHK_SECOND / 2)) {
    pmix_pdata_t data = {0};
    shk_format(data.key, sizeof data.key, "shakedown-%s-%u", self->job, self->rank);
    const int result = pmix->PMIx_Lookup(&data, 1, NULL, 0);
    if (result == PMIX_SUCCESS && data.value.type == PMIX_STRING &&
        data.value.data.string != NULL) {
      (void)shk_copy_text(contact, SHK_CONTACT_SIZE, data.value.data.string);
      free(data.value.data.string);
      return true;
    }
    if (result != PMIX_SUCCESS && result != PMIX_ERR_NOT_FOUND) {
      return false;
    }
    shk_sleep_ns(pause_ns);
  }
  return false;
}

/* The server stops counting a rank in its barriers once a connection of that rank closes, which
 * would break MPI's. So ours stays open until the rank has ended. */
static void wait_for_parent(pid_t parent, const sigset_t *ending) {
  int number = 0;
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent) {
    (void)close(ANSWER);
    (void)sigwait(ending, &number);
  }
}

/* Runs in the child. Writes the contact string to ANSWER, or nothing. */
static void exchange(const char *path, const shk_placement_t *placement, int64_t deadline_ns,
                     char *contact) {
  const pid_t parent = getppid();
  sigset_t ending;
  (void)sigemptyset(&ending);
  (void)sigaddset(&ending, SIGTERM);
  (void)pthread_sigmask(SIG_BLOCK, &ending, NULL);
  shk_library_t library;
  pmix_t pmix = {0};
  pmix_proc_t self = {0};
  if (shk_library_open_global(path, &library, NULL) != SHK_OK ||
      shk_library_bind(&library, symbols, SHK_COUNT_OF(symbols), &pmix, NULL) != SHK_OK ||
      pmix.PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS) {
    return;
  }
  if (placement->rank == 0 ? publish(&pmix, &self, placement->ranks, contact)
                           : look_up(&pmix, &self, deadline_ns, contact)) {
    (void)dprintf(ANSWER, "%s", contact);
  }
  if (placement->for_mpi) {
    wait_for_parent(parent, &ending);
  }
  (void)alarm(FINALIZE_SECONDS);
  (void)pmix.PMIx_Finalize(NULL, 0);
}

static struct {
  pid_t parent;
  pid_t pid;
} lasting_child;

/* If MPI never started, mpirun must hear the child's PMIx_Finalize before it sees the rank end. */
static void end_lasting_child(void) {
  if (getpid() == lasting_child.parent && waitpid(lasting_child.pid, NULL, WNOHANG) == 0) {
    (void)kill(lasting_child.pid, SIGTERM);
    shk_process_reap(lasting_child.pid, shk_clock_ns() + (FINALIZE_SECONDS * SHK_SECOND));
  }
}

shk_status_t shk_pmix_exchange(const shk_placement_t *placement, int64_t deadline_ns,
                               char *contact) {
  char path[PATH_MAX];
  int ends[2] = {-1, -1};
  if (strcmp(placement->launcher, "openmpi") != 0 || !find_library(path) ||
      pipe2(ends, O_CLOEXEC) != 0) {
    return SHK_ERR_UNAVAILABLE;
  }
  /* With the stores in shared memory, the server describes the job to a rank's first connection
   * only, and MPI_Init makes the second. */
  // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
  (void)setenv("PMIX_MCA_gds", "hash", 1);
  const pid_t pid = shk_process_fork(SIGKILL);
  if (pid == 0) {
    if (dup2(ends[1], ANSWER) == ANSWER) {
      shk_close_from(ANSWER + 1);
      exchange(path, placement, deadline_ns, contact);
    }
    _exit(0);
  }
  (void)close(ends[1]);
  shk_text_t answer = {0};
  const bool ended = shk_read_to_end(ends[0], SHK_CONTACT_SIZE,
                                     deadline_ns + (FINALIZE_SECONDS * SHK_SECOND), &answer);
  (void)close(ends[0]);
  if (pid > 0 && ended && placement->for_mpi) {
    lasting_child.parent = getpid();
    lasting_child.pid = pid;
    (void)atexit(end_lasting_child);
  } else if (pid > 0) {
    shk_process_reap(pid, shk_clock_ns() + SHK_SECOND);
  }
  const bool answered = ended && answer.length > 0;
  if (answered) {
    (void)shk_copy_text(contact, SHK_CONTACT_SIZE, shk_text_get(&answer));
  }
  shk_text_free(&answer);
  return answered ? SHK_OK : SHK_ERR_UNAVAILABLE;
}
