#include "cli/checks/coll/data_files.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/report/outfile.h"

enum { LINES_BETWEEN_SIGNS_OF_LIFE = 4096, PATH_SIZE = 2 * SHK_DATA_FOLDER_SIZE };

static void name_file(const shk_data_writer_t *writer, bool is_output, char path[PATH_SIZE]) {
  const shk_coll_step_t *step = writer->step;
  const time_t started = (time_t)step->files.started;
  char stamp[32] = "";
  struct tm local;
  if (localtime_r(&started, &local) != NULL) {
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%d_%H%M", &local);
  }
  if (*writer->number > 1) {
    shk_format_append(stamp, sizeof stamp, "-%u", *writer->number);
  }
  shk_format(path, PATH_SIZE, "%s/HCCL_demo_%s_%s_%u_%s.csv", step->files.folder,
             shk_collective_info(step->request.call.collective)->name,
             is_output ? "output" : "input", step->files.rank, stamp);
}

/* Takes the first number that neither an input nor an output has, since a rank may write only one.
 */
static FILE *create_first(const shk_data_writer_t *writer, bool is_output, char path[PATH_SIZE]) {
  FILE *file = NULL;
  for (bool is_taken = true; is_taken;) {
    ++*writer->number;
    name_file(writer, !is_output, path);
    if (access(path, F_OK) != 0) {
      name_file(writer, is_output, path);
      file = fopen(path, "wxe");
      is_taken = file == NULL && errno == EEXIST;
    }
  }
  return file;
}

static FILE *open_file(const shk_data_writer_t *writer, bool is_output, char path[PATH_SIZE]) {
  if (*writer->number == 0) {
    return create_first(writer, is_output, path);
  }
  name_file(writer, is_output, path);
  return shk_open_to_append(path);
}

static shk_status_t append(const shk_data_writer_t *writer, bool is_output, const void *elements,
                           size_t count, shk_error_t *error) {
  const shk_type_t type = writer->step->request.call.type;
  char path[PATH_SIZE];
  SHK_TRY(shk_folder_make(writer->step->files.folder, error));
  FILE *file = open_file(writer, is_output, path);
  if (file == NULL) {
    return SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  bool written = true;
  for (size_t i = 0; i < count && written; i++) {
    if (i % LINES_BETWEEN_SIGNS_OF_LIFE == 0 && !shk_client_keep_going(writer->client)) {
      break;
    }
    char value[48];
    shk_element_format(type, shk_element_load(type, elements, i), value, sizeof value);
    written = fprintf(file, "%s\n", value) > 0;
  }
  return fclose(file) == 0 && written ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot write %s", path);
}

void shk_data_writer_look(void *writer, bool is_output, const void *elements, size_t count) {
  const shk_data_writer_t *own = writer;
  if (count > 0 && own->reply->saved == SHK_OK) {
    own->reply->saved = append(own, is_output, elements, count, &own->reply->why_not);
  }
}
