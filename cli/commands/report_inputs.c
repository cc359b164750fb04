#include "cli/commands/report_inputs.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/coordinator/copied_files.h"
#include "cli/coordinator/saving.h"
#include "core/config/quote.h"

static shk_phrase_t identity_of(const struct stat *file) {
  shk_phrase_t identity;
  shk_format(identity.text, sizeof identity.text, "%ju %ju", (uintmax_t)file->st_dev,
             (uintmax_t)file->st_ino);
  return identity;
}

/* Byte for byte, since a path need not be UTF-8. */
static void *keep(shk_report_inputs_t *inputs, const void *bytes, size_t size) {
  void *copy = shk_pool_alloc(&inputs->pool, 1, size);
  shk_require_memory(copy != NULL);
  return memcpy(copy, bytes, size);
}

/* A file that is named twice is read once, or each of its readings would pass for repeated. */
static void add_input(shk_report_inputs_t *inputs, const shk_saved_t *saved) {
  const uint32_t known = inputs->identities.count;
  uint32_t index = 0;
  shk_require_memory(shk_nameset_add(&inputs->identities, identity_of(&saved->about).text, &index,
                                     NULL) == SHK_OK);
  inputs->mentions++;
  if (index == known) {
    const bool is_a_run =
        saved->folder[0] != '\0' || saved->pairs[0] != '\0' || saved->is_unfinished;
    const shk_report_input_t input = {.run = is_a_run ? keep(inputs, saved, sizeof *saved) : NULL,
                                      .file = keep(inputs, saved->path, strlen(saved->path) + 1)};
    SHK_APPEND(&inputs->pool, &inputs->found, input);
  }
}

static void add_failure(shk_report_inputs_t *inputs, const shk_error_t *why) {
  SHK_APPEND(&inputs->pool, &inputs->failures, keep(inputs, why->text, strlen(why->text) + 1));
}

static bool is_same_file(const char *path, const struct stat *file) {
  struct stat about;
  return path != NULL && stat(path, &about) == 0 && about.st_dev == file->st_dev &&
         about.st_ino == file->st_ino;
}

/* Beside each log, a scheduler leaves a file for errors, which is empty if there were none. */
static bool is_no_input(const FTSENT *entry, const char *out) {
  const char *suffix = strrchr(entry->fts_name, '.');
  return shk_summary_ignores(entry->fts_name) ||
         (entry->fts_info == FTS_D && is_same_file(out, entry->fts_statp)) ||
         (entry->fts_info == FTS_F && entry->fts_statp->st_size == 0 && suffix != NULL &&
          (strcmp(suffix, ".err") == 0 || strcmp(suffix, ".stderr") == 0));
}

typedef struct {
  const char *folder;
  shk_nameset_t *identities;
} outdated_t;

static shk_status_t add_outdated(void *context, const char *name, shk_error_t *error) {
  const outdated_t *outdated = context;
  struct stat about;
  uint32_t index = 0;
  return lstat(shk_path_in(outdated->folder, name).text, &about) == 0
             ? shk_nameset_add(outdated->identities, identity_of(&about).text, &index, error)
             : SHK_OK;
}

/* Returns whether the run is a summary that no longer holds: the files beside it have changed, or
 * it is about to be made anew. */
static bool pass_over_summary(shk_report_inputs_t *inputs, const shk_saved_t *saved, bool is_out) {
  const char *path = saved->folder;
  shk_summary_t summary;
  if (!shk_summary_read(path, &summary)) {
    return false;
  }
  const uint64_t digest = shk_summary_digest(path);
  const bool is_remade = is_out && !summary.holds_run;
  if (digest == 0 || (digest == summary.digest && !is_remade)) {
    return false;
  }
  outdated_t outdated = {path, &inputs->outdated};
  shk_require_memory(add_outdated(&outdated, SHK_UNFINISHED_FILE, NULL) == SHK_OK &&
                     shk_run_files_visit(path, add_outdated, &outdated, NULL) == SHK_OK);
  if (summary.holds_run) {
    add_input(inputs, saved);
  } else if (!is_remade) {
    const char *note = shk_pool_format(
        &inputs->pool, "%s/" SHK_RESULT_FILE " is not read, since the files beside it have changed",
        path);
    SHK_APPEND(&inputs->pool, &inputs->notes, note);
  }
  return true;
}

/* Returns whether `path`, in which that was found, is a folder to walk all the same. Another tool's
 * pairs.csv makes no run of it. */
static bool stands_for_its_files(shk_report_inputs_t *inputs, const char *path,
                                 const shk_saved_t *saved, const char *out) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode)) {
    return false;
  }
  return saved->folder[0] == '\0' || pass_over_summary(inputs, saved, is_same_file(out, &about));
}

/* Returns whether the walk should look into it, if it is a folder. */
static bool visit(shk_report_inputs_t *inputs, const FTSENT *entry, const char *out) {
  shk_saved_t saved;
  shk_error_t why;
  if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
    errno = entry->fts_errno;
    shk_error_set_errno(&why, "%s: cannot be read", entry->fts_path);
    add_failure(inputs, &why);
    return false;
  }
  if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DP) {
    return true;
  }
  if (is_no_input(entry, out) ||
      (entry->fts_info != FTS_NS &&
       shk_nameset_find(&inputs->outdated, identity_of(entry->fts_statp).text, NULL))) {
    return false;
  }
  if (shk_saved_find(entry->fts_path, &saved, &why) != SHK_OK) {
    if (entry->fts_info != FTS_D) {
      add_failure(inputs, &why);
    }
    return true;
  }
  if (entry->fts_info == FTS_D && stands_for_its_files(inputs, entry->fts_path, &saved, out)) {
    return true;
  }
  if (S_ISFIFO(saved.about.st_mode)) { /* nobody may ever write to it */
    shk_error_set(&why, "%s: is a pipe, which is read only if it is named", entry->fts_path);
    add_failure(inputs, &why);
  } else {
    add_input(inputs, &saved);
  }
  return false;
}

static int by_name(const FTSENT **left, const FTSENT **right) {
  return shk_host_name_compare((*left)->fts_name, (*right)->fts_name);
}

/* Follows no link to a folder but the operand itself, so that the walk stays below it. */
static shk_status_t walk(shk_report_inputs_t *inputs, const char *folder, const char *out,
                         shk_error_t *error) {
  char *roots[] = {keep(inputs, folder, strlen(folder) + 1), NULL};
  FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
  shk_require_memory(tree != NULL);
  size_t count = 0;
  for (FTSENT *entry = fts_read(tree); entry != NULL && ++count <= SHK_MOST_FOLDER_ENTRIES;
       entry = fts_read(tree)) {
    if (!visit(inputs, entry, out)) {
      (void)fts_set(tree, entry, FTS_SKIP);
    }
  }
  (void)fts_close(tree);
  return count <= SHK_MOST_FOLDER_ENTRIES
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "%s: has more than %d files and folders", folder,
                        SHK_MOST_FOLDER_ENTRIES);
}

static shk_status_t add_operand(shk_report_inputs_t *inputs, const char *operand, const char *out,
                                shk_error_t *error) {
  shk_saved_t saved;
  shk_error_t why;
  if ((strcmp(operand, "-") == 0 ? shk_saved_find_stdin(&saved, &why)
                                 : shk_saved_find(operand, &saved, &why)) == SHK_OK) {
    if (stands_for_its_files(inputs, operand, &saved, out)) {
      return walk(inputs, operand, out, error);
    }
    add_input(inputs, &saved);
    return SHK_OK;
  }
  const size_t before = inputs->mentions + inputs->failures.count;
  SHK_TRY(S_ISDIR(saved.about.st_mode) ? walk(inputs, operand, out, error) : SHK_OK);
  if (inputs->mentions + inputs->failures.count == before) {
    add_failure(inputs, &why);
  }
  return SHK_OK;
}

static shk_status_t fail_for_all(const shk_report_inputs_t *inputs, shk_error_t *error) {
  const size_t count = inputs->failures.count;
  if (count == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "report needs a result folder or a file, or '-' for standard input");
  }
  return count == 1 ? SHK_FAIL(error, SHK_ERR_INVALID, "%s", inputs->failures.items[0])
                    : SHK_FAIL(error, SHK_ERR_INVALID, "none of the %zu files can be read: %s",
                               count, inputs->failures.items[0]);
}

static void leave_out_pairs_if_named(const shk_nameset_t *identities, shk_saved_t *run) {
  struct stat about;
  if (run != NULL && stat(run->pairs, &about) == 0 &&
      shk_nameset_find(identities, identity_of(&about).text, NULL)) {
    run->pairs[0] = '\0';
  }
}

typedef enum { ELSEWHERE, REPLACED, STAYING } place_t;

/* Where an input is, for a result that is saved in `top`. */
static place_t place_of(const shk_report_input_t *input, const char *top) {
  const bool has_folder = input->run != NULL && input->run->folder[0] != '\0';
  char file[PATH_MAX];
  char folder[PATH_MAX];
  struct stat about;
  if (stat(input->file, &about) == 0 && shk_saved_is_in_the_way(&about, top, file)) {
    return REPLACED;
  }
  (void)shk_copy_text(file, sizeof file, input->file);
  // codechecker_intentional [concurrency-mt-unsafe] glibc's keeps no state
  const char *parent = has_folder ? input->run->folder : dirname(file);
  const size_t length = strlen(top);
  if (input->file[0] == '\0' || realpath(parent, folder) == NULL ||
      strncmp(folder, top, length) != 0) {
    return ELSEWHERE;
  }
  const char *rest = folder + length;
  if (rest[0] == '\0') {
    return has_folder ? REPLACED : STAYING;
  }
  return rest[0] == '/' && strstr(rest, "/" SHK_EARLIER_FOLDER) == NULL ? STAYING : ELSEWHERE;
}

/* The digest is taken before the inputs are read, so that it cannot cover a later file. A summary
 * that is only saved again stays as old as it was. */
static void plan_summary(shk_report_inputs_t *inputs, const char *out) {
  char top[PATH_MAX];
  if (out == NULL || strcmp(out, "none") == 0 || realpath(out, top) == NULL) {
    return;
  }
  bool has[STAYING + 1] = {false};
  SHK_EACH (input, inputs->found) {
    has[place_of(input, top)] = true;
  }
  if (has[STAYING]) {
    inputs->summary = (shk_summary_t){shk_summary_digest(top), has[REPLACED]};
  }
  inputs->saves_summary =
      has[STAYING] || (has[REPLACED] && shk_summary_read(top, &inputs->summary));
}

shk_status_t shk_report_inputs_find(const shk_settings_t *settings, shk_report_inputs_t *inputs,
                                    shk_error_t *error) {
  for (size_t i = 0; i < settings->operand_count; i++) {
    SHK_TRY(add_operand(inputs, settings->operands[i], settings->out, error));
  }
  shk_require_memory(!inputs->pool.out_of_memory);
  SHK_EACH (input, inputs->found) {
    leave_out_pairs_if_named(&inputs->identities, input->run);
  }
  plan_summary(inputs, settings->out);
  return inputs->found.count > 0 ? SHK_OK : fail_for_all(inputs, error);
}

static shk_status_t read_input(const shk_report_input_t *input, shk_run_t *run,
                               shk_import_t *importer, shk_error_t *error) {
  if (input->run == NULL) {
    return shk_saved_read_file(input->file, importer, error);
  }
  const size_t first = importer->results.count;
  SHK_TRY(shk_saved_read(input->run, importer, error));
  shk_copy_saved_files(run, input->run->folder, &importer->results, first);
  return SHK_OK;
}

/* A newer schema is no damage to one file: it takes a newer program to judge them all. */
shk_status_t shk_report_inputs_read(shk_report_inputs_t *inputs, shk_run_t *run,
                                    shk_import_t *importer, shk_error_t *error) {
  if (inputs->saves_summary &&
      shk_summary_write(run->result.folder, &inputs->summary, error) != SHK_OK) {
    shk_saving_fail(run, error);
  }
  SHK_EACH (note, inputs->notes) {
    SHK_APPEND(&importer->pool, &importer->notes, shk_pool_text(&importer->pool, *note));
  }
  bool any_was_read = false;
  SHK_EACH (input, inputs->found) {
    const shk_status_t status = read_input(input, run, importer, error);
    if (status == SHK_ERR_NO_MEMORY || (status != SHK_OK && importer->has_newer_schema)) {
      return status;
    }
    if (status != SHK_OK) {
      add_failure(inputs, error);
    }
    any_was_read = any_was_read || status == SHK_OK;
  }
  shk_require_memory(!inputs->pool.out_of_memory);
  SHK_EACH (failure, inputs->failures) {
    SHK_APPEND(&importer->pool, &importer->gaps, shk_pool_text(&importer->pool, *failure));
  }
  return any_was_read ? SHK_OK : fail_for_all(inputs, error);
}

void shk_report_inputs_free(shk_report_inputs_t *inputs) {
  shk_nameset_free(&inputs->identities);
  shk_nameset_free(&inputs->outdated);
  shk_pool_free(&inputs->pool, NULL);
}
