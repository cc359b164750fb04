#include "cli/commands/report_inputs.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/coordinator/copied_files.h"
#include "core/config/quote.h"

/* Stops a walk that was started in the wrong folder. */
enum { MOST_ENTRIES = 1 << 17 };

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
  return entry->fts_name[0] == '.' || strcmp(entry->fts_name, SHK_EARLIER_FOLDER) == 0 ||
         (entry->fts_info == FTS_D && is_same_file(out, entry->fts_statp)) ||
         (entry->fts_info == FTS_F && entry->fts_statp->st_size == 0 && suffix != NULL &&
          (strcmp(suffix, ".err") == 0 || strcmp(suffix, ".stderr") == 0));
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
  if (is_no_input(entry, out)) {
    return false;
  }
  if (shk_saved_find(entry->fts_path, &saved, &why) != SHK_OK) {
    if (entry->fts_info != FTS_D) {
      add_failure(inputs, &why);
    }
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
  for (FTSENT *entry = fts_read(tree); entry != NULL && ++count <= MOST_ENTRIES;
       entry = fts_read(tree)) {
    if (!visit(inputs, entry, out)) {
      (void)fts_set(tree, entry, FTS_SKIP);
    }
  }
  (void)fts_close(tree);
  return count <= MOST_ENTRIES
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "%s: has more than %d files and folders", folder,
                        MOST_ENTRIES);
}

static shk_status_t add_operand(shk_report_inputs_t *inputs, const char *operand, const char *out,
                                shk_error_t *error) {
  shk_saved_t saved;
  shk_error_t why;
  if ((strcmp(operand, "-") == 0 ? shk_saved_find_stdin(&saved, &why)
                                 : shk_saved_find(operand, &saved, &why)) == SHK_OK) {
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

shk_status_t shk_report_inputs_find(const shk_settings_t *settings, shk_report_inputs_t *inputs,
                                    shk_error_t *error) {
  for (size_t i = 0; i < settings->operand_count; i++) {
    SHK_TRY(add_operand(inputs, settings->operands[i], settings->out, error));
  }
  shk_require_memory(!inputs->pool.out_of_memory);
  SHK_EACH (input, inputs->found) {
    leave_out_pairs_if_named(&inputs->identities, input->run);
  }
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
  shk_pool_free(&inputs->pool, NULL);
}
