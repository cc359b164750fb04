#include "cli/commands/report_summary.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/allocate.h"
#include "core/base/map.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/config/nameset.h"
#include "core/report/outfile.h"

#define HOLDS_RUN " and the run that was here"

enum { HEXADECIMAL = 16, LONGEST_LINE = 64 };

bool shk_summary_ignores(const char *name) {
  return name[0] == '.' || strcmp(name, SHK_EARLIER_FOLDER) == 0;
}

static shk_status_t add_name(void *context, const char *name, shk_error_t *error) {
  uint32_t index = 0;
  return shk_nameset_add(context, name, &index, error);
}

static uint64_t digest_of_file(const char *path, const char *name) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
    return 0;
  }
  const uint64_t hash = shk_hash_add(shk_hash_text(0, name), (uint64_t)about.st_size);
  return shk_hash_add(shk_hash_add(hash, (uint64_t)about.st_mtim.tv_sec),
                      (uint64_t)about.st_mtim.tv_nsec);
}

/* A sum, so that the order of the files does not matter. */
uint64_t shk_summary_digest(const char *folder) {
  shk_nameset_t own = {0};
  shk_require_memory(add_name(&own, SHK_UNFINISHED_FILE, NULL) == SHK_OK &&
                     shk_run_files_visit(folder, add_name, &own, NULL) == SHK_OK);
  shk_path_t root = shk_path_in(folder, ".");
  char *roots[] = {root.text, NULL};
  FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
  uint64_t digest = 0;
  for (size_t count = 0; tree != NULL && count < SHK_MOST_FOLDER_ENTRIES; count++) {
    FTSENT *entry = fts_read(tree);
    if (entry == NULL) {
      break;
    }
    if (entry->fts_level == FTS_ROOTLEVEL) {
      continue;
    }
    const char *name = entry->fts_path + strlen(root.text) + 1;
    if (shk_summary_ignores(entry->fts_name) || shk_nameset_find(&own, name, NULL)) {
      (void)fts_set(tree, entry, FTS_SKIP);
    } else {
      digest += digest_of_file(entry->fts_path, name);
    }
  }
  if (tree != NULL) {
    (void)fts_close(tree);
  }
  shk_nameset_free(&own);
  return digest;
}

bool shk_summary_read(const char *folder, shk_summary_t *summary) {
  const shk_path_t path = shk_path_in(folder, SHK_INPUTS_FILE);
  struct stat about;
  FILE *file =
      stat(path.text, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path.text, "re") : NULL;
  if (file == NULL) {
    return false;
  }
  char line[LONGEST_LINE] = "";
  const bool has_line = fgets(line, sizeof line, file) != NULL;
  (void)fclose(file);
  *summary = (shk_summary_t){.digest = has_line ? strtoull(line, NULL, HEXADECIMAL) : 0,
                             .holds_run = has_line && strstr(line, HOLDS_RUN) != NULL};
  return true;
}

shk_status_t shk_summary_write(const char *folder, const shk_summary_t *summary,
                               shk_error_t *error) {
  char line[LONGEST_LINE];
  shk_format(line, sizeof line, "%016" PRIx64 "%s\n", summary->digest,
             summary->holds_run ? HOLDS_RUN : "");
  return shk_outfile_write(folder, SHK_INPUTS_FILE, line, error);
}
