#include "cli/launch/token_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/config/textfile.h"

#define VISIBLE_WITHIN_NS (5 * SHK_SECOND)
#define LOOK_EVERY_NS (50 * SHK_MILLISECOND)

enum { LARGEST_FILE = 4096 };

static shk_status_t take_token(shk_textfile_t *file, shk_token_t *token, shk_error_t *error) {
  const shk_status_t status = shk_token_read(shk_text_get(&file->text), token, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", file->name);
  }
  shk_textfile_free(file);
  return status;
}

shk_status_t shk_token_file_read(const char *path, shk_token_t *token, shk_error_t *error) {
  shk_textfile_t file;
  SHK_TRY(shk_textfile_read(path, LARGEST_FILE, &file, error));
  return take_token(&file, token, error);
}

/* Of several drafts, one becomes the file, whole. link() does that on NFS too, and the rename is
 * for file systems without links. */
static bool publish(const char *draft, const char *path) {
  return link(draft, path) == 0 || errno == EEXIST ||
         renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 || errno == EEXIST;
}

static shk_status_t create(const char *path, shk_error_t *error) {
  shk_token_t random;
  SHK_TRY(shk_token_create(&random, error));
  char draft[PATH_MAX];
  shk_format(draft, sizeof draft, "%s.XXXXXX", path);
  const int file = mkostemp(draft, O_CLOEXEC);
  if (file < 0) {
    return SHK_FAIL_ERRNO(error, "cannot make %s", path);
  }
  const bool made =
      dprintf(file, "%s\n", random.text) > 0 && fsync(file) == 0 && publish(draft, path);
  const shk_status_t status = made ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot make %s", path);
  (void)close(file);
  (void)unlink(draft);
  return status;
}

/* A failure shows when the file is made. */
static void make_folders(char *path, size_t home_length) {
  for (char *slash = strchr(path + home_length + 1, '/'); slash != NULL;
       slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    (void)mkdir(path, S_IRWXU);
    *slash = '/';
  }
}

static int open_token(const char *path) {
  return open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* NFS may remember for a while that a file was absent, though another node has just made it. */
static shk_status_t open_or_create(char *path, size_t home_length, int *file, shk_error_t *error) {
  const int64_t deadline_ns = shk_clock_ns() + VISIBLE_WITHIN_NS;
  *file = open_token(path);
  for (int64_t pause_ns = 0; *file < 0 && errno == ENOENT; pause_ns = LOOK_EVERY_NS) {
    shk_sleep_ns(pause_ns);
    make_folders(path, home_length);
    SHK_TRY(create(path, error));
    const bool is_late = shk_clock_ns() > deadline_ns;
    *file = open_token(path);
    if (is_late) {
      break;
    }
  }
  if (*file < 0 && errno == ELOOP) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is a link; remove it", path);
  }
  return *file < 0 ? SHK_FAIL_ERRNO(error, "cannot read %s", path) : SHK_OK;
}

/* Others may know a token that they could read, so changing its mode would not mend it. */
static shk_status_t read_private(const char *path, int descriptor, shk_token_t *token,
                                 shk_error_t *error) {
  struct stat about;
  if (fstat(descriptor, &about) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot read %s", path);
  }
  if (!S_ISREG(about.st_mode) || about.st_uid != geteuid()) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a file of your own; remove it", path);
  }
  if ((about.st_mode & (mode_t)(S_IRWXG | S_IRWXO)) != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is open to other users; remove it", path);
  }
  shk_textfile_t file;
  SHK_TRY(shk_textfile_read_stream(path, descriptor, LARGEST_FILE,
                                   shk_clock_ns() + VISIBLE_WITHIN_NS, &file, error));
  return take_token(&file, token, error);
}

static shk_status_t read_home(const char *home, shk_token_t *token, shk_error_t *error) {
  char path[PATH_MAX - sizeof ".XXXXXX"];
  if (home == NULL || home[0] != '/' || strlen(home) + sizeof "/" SHK_HOME_TOKEN > sizeof path) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "HOME names no folder to keep a token in; set it");
  }
  shk_format(path, sizeof path, "%s/" SHK_HOME_TOKEN, home);
  int descriptor = -1;
  SHK_TRY(open_or_create(path, strlen(home), &descriptor, error));
  const shk_status_t status = read_private(path, descriptor, token, error);
  (void)close(descriptor);
  return status;
}

shk_status_t shk_token_file_of_home(const char *home, shk_token_t *token, shk_error_t *error) {
  const shk_status_t status = read_home(home, token, error);
  if (status != SHK_OK && error != NULL) {
    shk_format_append(error->text, sizeof error->text,
                      "; or set " SHK_TOKEN_FILE_VARIABLE
                      " on every rank, to a file with the same output of 'openssl rand -hex 16'");
  }
  return status;
}
