#include "core/report/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/text.h"

enum { FOLDER_MODE = 0777, FILE_MODE = 0666, MOST_IN_A_MINUTE = 10000 };

shk_status_t shk_folder_make(const char *path, shk_error_t *error) {
  char part[PATH_MAX];
  for (size_t end = 0; path[end] != '\0';) {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    shk_format(part, sizeof part, "%.*s", (int)end, path);
    if (mkdir(part, FOLDER_MODE) != 0 && errno != EEXIST) {
      return SHK_FAIL_ERRNO(error, "cannot make the folder %s", part);
    }
  }
  return SHK_OK;
}

shk_status_t shk_folder_make_for(const char *file, shk_error_t *error) {
  const char *slash = strrchr(file, '/');
  char parent[PATH_MAX];
  shk_format(parent, sizeof parent, "%.*s", slash == NULL ? 0 : (int)(slash - file), file);
  return shk_folder_make(parent, error);
}

shk_status_t shk_folder_check_writable(const char *path, shk_error_t *error) {
  char nearest[PATH_MAX]; /* the last folder on the way that exists */
  shk_format(nearest, sizeof nearest, "%s", path[0] == '/' ? "/" : ".");
  for (size_t end = 0; path[end] != '\0';) {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    char part[PATH_MAX];
    shk_format(part, sizeof part, "%.*s", (int)end, path);
    struct stat about;
    if (lstat(part, &about) != 0) {
      if (errno != ENOENT) {
        return SHK_FAIL_ERRNO(error, "cannot make the folder %s", part);
      }
      break;
    }
    if (stat(part, &about) != 0 || !S_ISDIR(about.st_mode)) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a folder", part);
    }
    (void)shk_copy_text(nearest, sizeof nearest, part);
  }
  return faccessat(AT_FDCWD, nearest, (int)((unsigned)W_OK | (unsigned)X_OK), AT_EACCESS) == 0
             ? SHK_OK
             : SHK_FAIL_ERRNO(error, "cannot write in %s", nearest);
}

shk_status_t shk_folder_make_dated(const char *parent, time_t when, char *name, size_t size,
                                   shk_error_t *error) {
  struct tm local = {0};
  char stem[64];
  if (localtime_r(&when, &local) == NULL ||
      strftime(stem, sizeof stem, "shakedown-%Y%m%d-%H%M", &local) == 0) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot tell the date");
  }
  shk_format(name, size, "%s%s%s", parent == NULL ? "" : parent, parent == NULL ? "" : "/", stem);
  const size_t length = strlen(name);
  for (int number = 2; mkdir(name, FOLDER_MODE) != 0; number++) {
    if (errno != EEXIST || number > MOST_IN_A_MINUTE) {
      return SHK_FAIL_ERRNO(error, "cannot make the folder %s", name);
    }
    shk_format(name + length, size - length, "-%d", number);
  }
  return SHK_OK;
}

shk_status_t shk_outfile_write(const char *folder, const char *name, const char *text,
                               shk_error_t *error) {
  char path[2 * PATH_MAX];
  char temporary[2 * PATH_MAX];
  shk_format(path, sizeof path, "%s/%s", folder, name);
  shk_format(temporary, sizeof temporary, "%s/.%s.%ld", folder, name, (long)getpid());
  /* Made afresh, so that a link left under this name is not followed. */
  (void)unlink(temporary);
  FILE *file = fopen(temporary, "wxe");
  if (file == NULL) {
    return SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  const bool written = fputs(text, file) >= 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
  shk_status_t status = written ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot write %s", path);
  const bool closed = fclose(file) == 0;
  if (written && (!closed || rename(temporary, path) != 0)) {
    status = SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  if (status != SHK_OK) {
    (void)unlink(temporary);
  }
  return status;
}

FILE *shk_open_to_append(const char *path) {
  const int file =
      open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, FILE_MODE);
  if (file < 0) {
    return NULL;
  }
  FILE *stream = fcntl(file, F_SETFL, O_APPEND) == 0 ? fdopen(file, "a") : NULL;
  if (stream == NULL) {
    (void)close(file);
  }
  return stream;
}
