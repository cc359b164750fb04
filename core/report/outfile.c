#include "core/report/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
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

shk_status_t shk_folder_make_dated(time_t when, char *name, size_t size, shk_error_t *error) {
  struct tm local = {0};
  char stem[64];
  if (localtime_r(&when, &local) == NULL ||
      strftime(stem, sizeof stem, "shakedown-%Y%m%d-%H%M", &local) == 0) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot tell the date");
  }
  shk_format(name, size, "%s", stem);
  for (int number = 2; mkdir(name, FOLDER_MODE) != 0; number++) {
    if (errno != EEXIST || number > MOST_IN_A_MINUTE) {
      return SHK_FAIL_ERRNO(error, "cannot make the folder %s", name);
    }
    shk_format(name, size, "%s-%d", stem, number);
  }
  return SHK_OK;
}

static void forget(shk_outfile_t *file) {
  free(file->path);
  free(file->temporary);
  *file = (shk_outfile_t){0};
}

shk_status_t shk_outfile_open(const char *folder, const char *name, shk_outfile_t *file,
                              shk_error_t *error) {
  shk_text_t path = {0};
  shk_text_t temporary = {0};
  shk_text_add(&path, "%s/%s", folder, name);
  shk_text_add(&temporary, "%s/.%s.%ld", folder, name, (long)getpid());
  *file = (shk_outfile_t){.path = path.data, .temporary = temporary.data};
  if (path.data == NULL || temporary.data == NULL) {
    forget(file);
    return SHK_FAIL_NO_MEMORY(error);
  }
  /* Made afresh, so that a link left under this name is not followed. */
  (void)unlink(file->temporary);
  file->stream = fopen(file->temporary, "wxe");
  if (file->stream == NULL) {
    shk_error_set_errno(error, "cannot write %s", file->path);
    forget(file);
    return SHK_ERR_SYSTEM;
  }
  return SHK_OK;
}

shk_status_t shk_outfile_commit(shk_outfile_t *file, shk_error_t *error) {
  shk_status_t status = SHK_OK;
  if (fflush(file->stream) != 0 || fsync(fileno(file->stream)) != 0) {
    status = SHK_FAIL_ERRNO(error, "cannot write %s", file->path);
  } else if (ferror(file->stream) != 0) {
    status = SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot write %s: is the disk full?", file->path);
  }
  if (fclose(file->stream) != 0 && status == SHK_OK) {
    status = SHK_FAIL_ERRNO(error, "cannot write %s", file->path);
  }
  if (status == SHK_OK && rename(file->temporary, file->path) != 0) {
    status = SHK_FAIL_ERRNO(error, "cannot write %s", file->path);
  }
  if (status != SHK_OK) {
    (void)unlink(file->temporary);
  }
  forget(file);
  return status;
}

void shk_outfile_discard(shk_outfile_t *file) {
  if (file->stream != NULL) {
    (void)fclose(file->stream);
    (void)unlink(file->temporary);
  }
  forget(file);
}

shk_status_t shk_outfile_write(const char *folder, const char *name, const char *text,
                               shk_error_t *error) {
  shk_outfile_t file;
  SHK_TRY(shk_outfile_open(folder, name, &file, error));
  (void)fputs(text, file.stream); /* a failure shows on committing */
  return shk_outfile_commit(&file, error);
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
