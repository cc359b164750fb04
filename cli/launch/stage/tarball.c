#include "cli/launch/stage/tarball.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/process/descriptors.h"
#include "cli/process/process.h"
#include "cli/process/programs.h"
#include "cli/process/words.h"
#include "core/base/clock.h"

#define LIBRARIES "lib/shakedown"

static const int64_t packing_ns = 120 * SHK_SECOND;

/* Splits our path into the package's folder and the rest. */
static shk_status_t find_root(char *root, char *program, shk_error_t *error) {
  SHK_TRY(shk_own_program(root, error));
  size_t start = strlen(root);
  for (int slashes = 0; slashes < 2 && start > 0;) {
    start--;
    slashes += root[start] == '/' ? 1 : 0;
  }
  (void)shk_copy_text(program, PATH_MAX, root + start + 1);
  root[start + 1] = '\0';
  return SHK_OK;
}

static shk_status_t make_command(int file, char *program, shk_words_t *out, shk_error_t *error) {
  char path[PATH_MAX];
  if (!shk_find_program(shk_env_process(), "tar", path)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "tar is not on the PATH");
  }
  shk_words_add(out, "%s", path);
  /* The copy of a read-only package must still be removable. */
  shk_words_split(out, "--create --mode=u+rwX,go=");
  shk_words_add(out, "--use-compress-program=gzip -1");
  shk_words_add(out, "--file=/proc/%d/fd/%d", (int)getpid(), file);
  SHK_TRY(find_root(path, program, error));
  shk_words_add(out, "--directory=%s", path);
  shk_words_add(out, "./%s", program);
  shk_format_append(path, sizeof path, LIBRARIES);
  if (access(path, F_OK) == 0) {
    shk_words_add(out, "./" LIBRARIES);
  }
  return out->failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

static shk_status_t run_tar(const shk_words_t *command, shk_error_t *error) {
  shk_process_t tar = {0};
  SHK_TRY(shk_process_start(&tar, command->items, environ, -1, SIGKILL, error));
  if (!shk_process_wait(&tar, shk_clock_ns() + packing_ns)) {
    return SHK_FAIL(error, SHK_ERR_TIMEOUT, "tar did not finish reading the package");
  }
  char reason[SHK_ERROR_SIZE];
  shk_process_describe(&tar, "tar", true, reason, sizeof reason);
  return tar.status == 0 ? SHK_OK : SHK_FAIL(error, SHK_ERR_SYSTEM, "%s", reason);
}

static shk_status_t map(int file, shk_tarball_t *tarball, shk_error_t *error) {
  const off_t size = lseek(file, 0, SEEK_END);
  void *bytes = size <= 0 ? MAP_FAILED : mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, file, 0);
  if (bytes == MAP_FAILED) {
    return SHK_FAIL_ERRNO(error, "cannot read what tar wrote");
  }
  tarball->bytes = bytes;
  tarball->size = (size_t)size;
  return SHK_OK;
}

shk_status_t shk_tarball_pack(shk_tarball_t *tarball, shk_error_t *error) {
  *tarball = (shk_tarball_t){0};
  int file = -1;
  SHK_TRY(shk_memory_file(&(shk_text_t){0}, &file, error));
  shk_words_t command = {0};
  shk_status_t status = make_command(file, tarball->program, &command, error);
  if (status == SHK_OK) {
    status = run_tar(&command, error);
  }
  if (status == SHK_OK) {
    status = map(file, tarball, error);
  }
  shk_words_free(&command);
  (void)close(file);
  return status;
}

void shk_tarball_free(shk_tarball_t *tarball) {
  if (tarball->bytes != NULL) {
    (void)munmap(tarball->bytes, tarball->size);
  }
  tarball->bytes = NULL;
}
