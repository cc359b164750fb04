#include "cli/launch/rendezvous/shared_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "core/base/clock.h"
#include "core/base/descriptor_table.h"
#include "core/base/random.h"

/* The file is a count of fixed width, the contact string, and a newline. */
enum { COUNT_WIDTH = 16, RECORD_SIZE = COUNT_WIDTH + SHK_CONTACT_SIZE + 1 };
static const int64_t rewrite_every_ns = 50 * SHK_MILLISECOND;

static const char advice[] =
    "set SHAKEDOWN_RENDEZVOUS_DIR to a folder that all nodes share, or else SHAKEDOWN_COORDINATOR "
    "and SHAKEDOWN_TOKEN_FILE";

/* What is the same for all ranks of one launch, and differs between launches that run at once. */
static const struct {
  const char *launcher;
  const char *variable;
} job_names[] = {
    {"openmpi", "PMIX_NAMESPACE"},  {"openmpi", "OMPI_MCA_orte_precondition_transports"},
    {"hydra", "I_MPI_HYDRA_UUID"},  {"hydra", "SLURM_JOB_ID"},
    {"hydra", "PBS_JOBID"},         {"pals", "PALS_APID"},
    {"jsrun", "LSB_JOBID"},         {"jsrun", "PMIX_NAMESPACE"},
    {"flux", "FLUX_JOB_ID"},        {"torchrun", "TORCHELASTIC_RUN_ID"},
    {"torchrun", "MASTER_PORT"},    {"torchrun", "MASTER_ADDR"},
    {"srun", "SLURM_CLUSTER_NAME"}, {"srun", "SLURM_JOB_ID"},
    {"srun", "SLURM_STEP_ID"},
};

static uint64_t hash_text(uint64_t hash, const char *text) {
  for (; text != NULL && *text != '\0'; text++) {
    hash = shk_hash_add(hash, (unsigned char)*text);
  }
  return shk_hash_add(hash, 0);
}

static uint64_t job_key(const shk_placement_t *placement, shk_env_t env) {
  uint64_t key = shk_hash_add(placement->ranks, geteuid());
  for (size_t i = 0; i < SHK_COUNT_OF(job_names); i++) {
    if (strcmp(job_names[i].launcher, placement->launcher) == 0) {
      key = hash_text(key, shk_env_get(env, job_names[i].variable));
    }
  }
  /* Every node of a cluster has a "localhost" with torchrun's default port. */
  return placement->single_host ? hash_text(key, placement->node_name) : key;
}

void shk_rendezvous_file_locate(const shk_placement_t *placement, shk_env_t env,
                                shk_rendezvous_file_t *location) {
  *location = (shk_rendezvous_file_t){0};
  const char *folder = shk_env_get(env, "SHAKEDOWN_RENDEZVOUS_DIR");
  const char *home = shk_env_get(env, "HOME");
  if (folder != NULL) {
    shk_format(location->folder, sizeof location->folder, "%s", folder);
  } else if (home != NULL) {
    shk_format(location->folder, sizeof location->folder, "%s/.cache/shakedown", home);
  }
  shk_format(location->file, sizeof location->file, "%s/%s-%016" PRIx64, location->folder,
             placement->launcher, job_key(placement, env));
}

/* A failure of mkdir() is reported later, when the folder is used. */
static shk_status_t make_folders(const shk_rendezvous_file_t *location, shk_error_t *error) {
  if (location->folder[0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "HOME is not set; %s", advice);
  }
  if (strlen(location->file) + 1 == sizeof location->file) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "SHAKEDOWN_RENDEZVOUS_DIR or HOME is too long");
  }
  char path[PATH_MAX];
  (void)shk_copy_text(path, sizeof path, location->file);
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    (void)mkdir(path, S_IRWXU);
    *slash = '/';
  }
  return SHK_OK;
}

/* Opened and closed each time, since that is when NFS sends and fetches what has changed. */
static bool write_record(const char *path, int flags, uint64_t count, const char *contact) {
  char record[RECORD_SIZE];
  shk_format(record, sizeof record, "%016" PRIx64 "%s\n", count, contact);
  const int file = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
  if (file < 0) {
    return false;
  }
  struct stat about;
  const bool written = fstat(file, &about) == 0 && about.st_uid == geteuid() &&
                       write(file, record, strlen(record)) == (ssize_t)strlen(record);
  return close(file) == 0 && written;
}

static _Noreturn void rewrite_until_terminated(const char *path, const char *contact, int ready) {
  sigset_t ending;
  (void)sigemptyset(&ending);
  (void)sigaddset(&ending, SIGTERM);
  (void)pthread_sigmask(SIG_BLOCK, &ending, NULL);
  (void)close(ready);
  shk_close_from(0);
  const struct timespec interval = {.tv_nsec = rewrite_every_ns};
  for (uint64_t count = 1; sigtimedwait(&ending, NULL, &interval) != SIGTERM; count++) {
    (void)write_record(path, 0, count, contact);
  }
  (void)unlink(path);
  _exit(0);
}

/* Returns once the child is ready to remove the file on SIGTERM. */
static pid_t start_writer(const char *path, const char *contact) {
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return -1;
  }
  const pid_t pid = shk_process_fork(SIGTERM);
  if (pid == 0) {
    rewrite_until_terminated(path, contact, ends[1]);
  }
  (void)close(ends[1]);
  shk_text_t nothing = {0};
  (void)shk_read_to_end(ends[0], 0, shk_clock_ns() + (5 * SHK_SECOND), &nothing);
  shk_text_free(&nothing);
  (void)close(ends[0]);
  return pid;
}

shk_status_t shk_rendezvous_file_start(const shk_rendezvous_file_t *location, const char *contact,
                                       pid_t *writer, shk_error_t *error) {
  SHK_TRY(make_folders(location, error));
  (void)unlink(location->file);
  if (!write_record(location->file, O_CREAT | O_EXCL, 0, contact)) {
    shk_error_set_errno(error, "%s, since this one cannot be written: %s", advice,
                        location->folder);
    return SHK_ERR_SYSTEM;
  }
  const pid_t pid = start_writer(location->file, contact);
  if (pid < 0) {
    (void)unlink(location->file);
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot start a process to keep %s", location->file);
  }
  *writer = pid;
  return SHK_OK;
}

void shk_rendezvous_file_stop(pid_t writer) {
  (void)kill(writer, SIGTERM);
  shk_process_reap(writer, shk_clock_ns() + (2 * SHK_SECOND));
}

/* Only a whole record, in a file of this user's that nobody else can have read or written. */
static bool read_record(const shk_rendezvous_file_t *location, char *record) {
  /* Opening the folder makes NFS forget that the file was not there. */
  const int folder = open(location->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    (void)close(folder);
  }
  const int file = open(location->file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  struct stat about;
  const bool ours = fstat(file, &about) == 0 && about.st_uid == geteuid() &&
                    (about.st_mode & (mode_t)(S_IRWXG | S_IRWXO)) == 0;
  const ssize_t length = ours ? read(file, record, RECORD_SIZE - 1) : 0;
  (void)close(file);
  if (length <= COUNT_WIDTH || record[length - 1] != '\n') {
    return false;
  }
  record[length - 1] = '\0';
  return true;
}

shk_status_t shk_rendezvous_file_await(const shk_rendezvous_file_t *location, int64_t deadline_ns,
                                       char *contact, shk_error_t *error) {
  /* So that no node caches the folder's absence. */
  SHK_TRY(make_folders(location, error));
  char before[RECORD_SIZE] = "";
  do {
    char now[RECORD_SIZE] = "";
    if (read_record(location, now)) {
      if (before[0] != '\0' && strcmp(before, now) != 0) {
        (void)shk_copy_text(contact, SHK_CONTACT_SIZE, now + COUNT_WIDTH);
        return SHK_OK;
      }
      memcpy(before, now, sizeof before);
    }
    shk_sleep_ns(rewrite_every_ns);
  } while (shk_clock_ns() < deadline_ns);
  return SHK_FAIL(error, SHK_ERR_TIMEOUT, "no word from rank 0 in %s; if it is running, %s",
                  location->folder, advice);
}
