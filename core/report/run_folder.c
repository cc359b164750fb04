#include "core/report/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/report/outfile.h"

enum { FILE_MODE = 0666, RESERVE_BYTES = 65536, MOST_TRIES = 10 };

/* The mark is given a length once the files beside it are its own run's. An empty one says nothing
 * of them: it may have been made a moment ago, by a run that then lost the lock. */
enum { MARK_IN_USE = 1 };

/* Longer than a save takes, and than the whole second to which some file systems round times. */
#define SILENCE_NS (2 * SHK_SECOND)

static bool is_at(int descriptor, const char *path) {
  struct stat held;
  struct stat named;
  return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* A lock of fcntl() works over NFS, ends with its process, and does not pass to a forked rank.
 * Where the file system has no locks, the folder goes to the run that made the mark. *mark is -1 if
 * another run holds the folder. */
static shk_status_t take_mark(const char *folder, int *mark, bool *has_no_locks,
                              shk_error_t *error) {
  const shk_path_t path = shk_path_in(folder, SHK_UNFINISHED_FILE);
  *mark = -1;
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    int file = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    const bool is_new = file >= 0;
    if (!is_new && errno != EEXIST) {
      return SHK_FAIL_ERRNO(error, "cannot write in %s", folder);
    }
    file = is_new ? file : open(path.text, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
      continue;
    }
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool locked = fcntl(file, F_SETLK, &lock) == 0;
    *has_no_locks = !locked && errno != EAGAIN && errno != EACCES;
    if ((locked || (is_new && *has_no_locks)) && is_at(file, path.text)) {
      *mark = file;
      return SHK_OK;
    }
    (void)close(file);
  }
  return SHK_OK;
}

static void drop_mark(const char *folder, int mark, bool removes) {
  if (removes) {
    (void)unlink(shk_path_in(folder, SHK_UNFINISHED_FILE).text);
  }
  (void)close(mark);
}

static shk_status_t make_below(const char *top, time_t when, char path[PATH_MAX],
                               shk_error_t *error) {
  const shk_path_t parent = shk_path_in(top, SHK_EARLIER_FOLDER);
  shk_status_t status = SHK_ERR_SYSTEM;
  /* Another run may remove the parent at any moment while it is empty. */
  for (int tries = 0; tries < MOST_TRIES && status != SHK_OK; tries++) {
    SHK_TRY(shk_folder_make(parent.text, error));
    status = shk_folder_make_dated(parent.text, when, path, PATH_MAX, error);
  }
  if (status != SHK_OK) {
    path[0] = '\0';
  }
  return status;
}

/* Removes the folders on the way to a file that has gone, as far as they are empty. */
static void prune(const char *folder, const char *name) {
  shk_path_t path = shk_path_in(folder, name);
  for (char *slash = strrchr(path.text, '/'); slash != NULL && slash > path.text + strlen(folder);
       slash = strrchr(path.text, '/')) {
    *slash = '\0';
    (void)rmdir(path.text);
  }
}

static void remove_below(const char *top, const char *path) {
  (void)rmdir(path);
  (void)rmdir(shk_path_in(top, SHK_EARLIER_FOLDER).text);
}

static shk_status_t move(const char *from, const char *to, const char *name, shk_error_t *error) {
  SHK_TRY(shk_file_move(shk_path_in(from, name).text, shk_path_in(to, name).text, error));
  prune(from, name);
  return SHK_OK;
}

/* The folder is named for the time of the first file, which is the result if there is one. */
static shk_status_t set_aside(void *context, const char *name, shk_error_t *error) {
  shk_run_folder_t *folder = context;
  struct stat about;
  if (lstat(shk_path_in(folder->top, name).text, &about) != 0) {
    return SHK_OK;
  }
  if (folder->earlier[0] == '\0') {
    SHK_TRY(make_below(folder->top, about.st_mtime, folder->earlier, error));
    SHK_TRY(folder->earlier_is_unfinished
                ? shk_outfile_write(folder->earlier, SHK_UNFINISHED_FILE, "", error)
                : SHK_OK);
  }
  return move(folder->top, folder->earlier, name, error);
}

static shk_status_t put_back(void *context, const char *name, shk_error_t *error) {
  const shk_run_folder_t *folder = context;
  return move(folder->earlier, folder->top, name, error);
}

static void give_back_top(shk_run_folder_t *folder, int mark) {
  if (folder->earlier[0] != '\0' &&
      shk_run_files_visit(folder->earlier, put_back, folder, NULL) == SHK_OK) {
    (void)unlink(shk_path_in(folder->earlier, SHK_UNFINISHED_FILE).text);
    remove_below(folder->top, folder->earlier);
    folder->earlier[0] = '\0';
  }
  drop_mark(folder->top, mark, !folder->earlier_is_unfinished);
}

static void set_length(int mark, off_t length) {
  if (ftruncate(mark, length) != 0) {
    return; /* what is saved next will fail too, and say why */
  }
}

/* *mark is -1 if another run holds the top. */
static shk_status_t take_top(shk_run_folder_t *folder, int *mark, shk_error_t *error) {
  SHK_TRY(take_mark(folder->top, mark, &folder->has_no_locks, error));
  if (*mark < 0) {
    return SHK_OK;
  }
  folder->earlier_is_unfinished = lseek(*mark, 0, SEEK_END) > 0;
  const shk_status_t status = shk_run_files_visit(folder->top, set_aside, folder, error);
  if (status == SHK_OK) {
    set_length(*mark, MARK_IN_USE);
  } else {
    give_back_top(folder, *mark);
  }
  return status;
}

shk_status_t shk_run_folder_open(const char *top, bool starts_below, shk_run_folder_t *folder,
                                 shk_error_t *error) {
  *folder = (shk_run_folder_t){.mark = -1};
  (void)shk_copy_text(folder->top, sizeof folder->top, top);
  (void)shk_copy_text(folder->path, sizeof folder->path, top);
  SHK_TRY(starts_below ? SHK_OK : take_top(folder, &folder->mark, error));
  if (folder->mark >= 0) {
    return SHK_OK;
  }
  SHK_TRY(make_below(top, time(NULL), folder->path, error));
  const shk_status_t status = take_mark(folder->path, &folder->mark, &folder->has_no_locks, error);
  if (status != SHK_OK) {
    remove_below(top, folder->path);
  }
  return status;
}

bool shk_run_folder_is_below(const shk_run_folder_t *folder) {
  return strcmp(folder->path, folder->top) != 0;
}

static bool is_marked_by(const char *folder, int mark) {
  return is_at(mark, shk_path_in(folder, SHK_UNFINISHED_FILE).text);
}

void shk_run_folder_follow(shk_run_folder_t *folder) {
  if (!folder->has_no_locks || shk_run_folder_is_below(folder)) {
    return;
  }
  (void)futimens(folder->mark, NULL);
  const shk_path_t parent = shk_path_in(folder->top, SHK_EARLIER_FOLDER);
  struct dirent **entries = NULL;
  const int count =
      is_marked_by(folder->top, folder->mark) ? 0 : scandir(parent.text, &entries, NULL, alphasort);
  for (int i = 0; i < count; i++) {
    const shk_path_t below = shk_path_in(parent.text, entries[i]->d_name);
    if (is_marked_by(below.text, folder->mark)) {
      memcpy(folder->path, below.text, sizeof folder->path);
      folder->earlier[0] = '\0'; /* it has an older run's files, so it can take no others */
    }
    free(entries[i]);
  }
  free((void *)entries);
}

/* Opening a file makes NFS ask the server for its times. */
static bool read_times(const char *path, struct stat *about) {
  const int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  const bool is_there = file >= 0 && fstat(file, about) == 0;
  if (file >= 0) {
    (void)close(file);
  }
  return is_there;
}

/* Without locks, nothing tells whether the run at the top was killed. If it is not writing, its
 * mark moves to the folder that its files will go to, and there it finds them if it still runs. */
static shk_status_t move_silent_mark(shk_run_folder_t *folder, shk_error_t *error) {
  const shk_path_t mark = shk_path_in(folder->top, SHK_UNFINISHED_FILE);
  struct stat before;
  struct stat after;
  if (!read_times(mark.text, &before)) {
    return SHK_OK;
  }
  shk_sleep_ns(SILENCE_NS);
  if (!read_times(mark.text, &after) || after.st_ino != before.st_ino ||
      after.st_mtime != before.st_mtime) {
    return SHK_OK;
  }
  SHK_TRY(make_below(folder->top, after.st_mtime, folder->earlier, error));
  if (rename(mark.text, shk_path_in(folder->earlier, SHK_UNFINISHED_FILE).text) != 0) {
    remove_below(folder->top, folder->earlier);
    folder->earlier[0] = '\0';
  }
  return SHK_OK;
}

static shk_status_t make_way_at_top(shk_run_folder_t *folder, const char *name,
                                    shk_error_t *error) {
  for (const char *slash = strchr(name, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    char part[PATH_MAX];
    struct stat about;
    shk_format(part, sizeof part, "%.*s", (int)(slash - name), name);
    if (stat(shk_path_in(folder->top, part).text, &about) != 0 || !S_ISDIR(about.st_mode)) {
      return set_aside(folder, part, error);
    }
  }
  return set_aside(folder, name, error);
}

shk_status_t shk_run_folder_make_way(shk_run_folder_t *folder, const char *name,
                                     shk_error_t *error) {
  SHK_TRY(shk_run_folder_is_below(folder) ? SHK_OK : make_way_at_top(folder, name, error));
  return shk_folder_make_for(shk_path_in(folder->path, name).text, error);
}

static shk_status_t bring_up(void *context, const char *name, shk_error_t *error) {
  shk_run_folder_t *folder = context;
  SHK_TRY(make_way_at_top(folder, name, error));
  return move(folder->path, folder->top, name, error);
}

shk_status_t shk_run_folder_move_up(shk_run_folder_t *folder, shk_error_t *error) {
  int mark = -1;
  if (!shk_run_folder_is_below(folder)) {
    return SHK_OK;
  }
  SHK_TRY(folder->has_no_locks ? move_silent_mark(folder, error) : SHK_OK);
  SHK_TRY(take_top(folder, &mark, error));
  if (mark < 0) {
    return SHK_OK;
  }
  const shk_status_t status = shk_run_files_visit(folder->path, bring_up, folder, error);
  drop_mark(folder->path, folder->mark, status == SHK_OK);
  remove_below(folder->top, folder->path);
  memcpy(folder->path, folder->top, sizeof folder->path);
  folder->mark = mark;
  return status;
}

void shk_run_folder_reserve(const shk_run_folder_t *folder, bool holds_room) {
  if (!holds_room || posix_fallocate(folder->mark, 0, RESERVE_BYTES) != 0) {
    set_length(folder->mark, MARK_IN_USE);
  }
}

void shk_run_folder_close(shk_run_folder_t *folder, bool is_whole) {
  shk_run_folder_reserve(folder, false);
  drop_mark(folder->path, folder->mark, is_whole);
}

static shk_status_t remove_file(void *context, const char *name, shk_error_t *error) {
  const shk_run_folder_t *folder = context;
  (void)error;
  (void)unlink(shk_path_in(folder->path, name).text);
  prune(folder->path, name);
  return SHK_OK;
}

void shk_run_folder_abandon(shk_run_folder_t *folder) {
  (void)shk_run_files_visit(folder->path, remove_file, folder, NULL);
  if (shk_run_folder_is_below(folder)) {
    drop_mark(folder->path, folder->mark, true);
    remove_below(folder->top, folder->path);
  } else {
    give_back_top(folder, folder->mark);
  }
}
