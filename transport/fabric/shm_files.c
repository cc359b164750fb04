#include "transport/fabric/shm_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"

enum { MAKING_SECONDS = 60 };

static const char prefix[] = "shakedown-rank-";

/* Containers may share the folder, and a process id means something only within its own. */
static void write_own_prefix(char name[SHK_SHM_NAME_SIZE]) {
  struct stat space = {0};
  (void)stat("/proc/self/ns/pid", &space);
  shk_format(name, SHK_SHM_NAME_SIZE, "%s%ju-", prefix, (uintmax_t)space.st_ino);
}

void shk_shm_new_name(char name[SHK_SHM_NAME_SIZE]) {
  write_own_prefix(name);
  shk_format_append(name, SHK_SHM_NAME_SIZE, "%d-%" PRIx64, (int)getpid(),
                    (uint64_t)shk_clock_ns());
}

static int lock(const char *path, int kind) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file >= 0 && flock(file, kind | LOCK_NB) != 0) {
    (void)close(file);
    return -1;
  }
  return file;
}

int shk_shm_hold(const char *folder, const char *name) {
  char path[PATH_MAX] = "";
  shk_format(path, sizeof path, "%s/%s", folder, name);
  return lock(path, LOCK_SH);
}

/* An unlocked file is stale, unless its owner has just created it and is about to lock it. */
static bool may_be_new(const char *name, int file) {
  struct stat facts = {0};
  if (fstat(file, &facts) == 0 && difftime(time(NULL), facts.st_mtime) > MAKING_SECONDS) {
    return false;
  }
  char own[SHK_SHM_NAME_SIZE] = "";
  write_own_prefix(own);
  if (strncmp(name, own, strlen(own)) != 0) {
    return true;
  }
  const long pid = strtol(name + strlen(own), NULL, 10);
  return pid <= 0 || pid > INT_MAX || kill((pid_t)pid, 0) == 0 || errno != ESRCH;
}

void shk_shm_sweep(const char *folder) {
  DIR *listing = opendir(folder);
  if (listing == NULL) {
    return;
  }
  for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    char path[PATH_MAX] = "";
    shk_format(path, sizeof path, "%s/%s", folder, entry->d_name);
    const bool ours = strncmp(entry->d_name, prefix, sizeof prefix - 1) == 0;
    const int file = ours ? lock(path, LOCK_EX) : -1;
    if (file >= 0) {
      if (!may_be_new(entry->d_name, file)) {
        (void)unlink(path);
      }
      (void)close(file);
    }
  }
  (void)closedir(listing);
}
