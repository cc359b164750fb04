/* Stands in for libFuzzer's main: runs the target once on each file of the folders it is given. */
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "core/base/text.h"
#include "fuzz/support/fuzz.h"

static bool replay_stream(FILE *file) {
  struct stat facts;
  if (fstat(fileno(file), &facts) != 0) {
    return false;
  }
  /* Not a byte to spare, so that a sanitizer sees a read past the end. */
  const size_t size = (size_t)facts.st_size;
  uint8_t *data = malloc(size > 0 ? size : 1);
  const bool read = data != NULL && fread(data, 1, size, file) == size;
  if (read) {
    (void)LLVMFuzzerTestOneInput(data, size);
  }
  free(data);
  return read;
}

static bool replay_file(const char *path) {
  (void)fprintf(stderr, "replaying %s\n", path);
  FILE *file = fopen(path, "rb");
  if (file == NULL) {
    return false;
  }
  const bool replayed = replay_stream(file);
  (void)fclose(file);
  return replayed;
}

static bool replay_folder(const char *folder) {
  char pattern[PATH_MAX];
  shk_format(pattern, sizeof pattern, "%s/*", folder);
  glob_t found = {0};
  // codechecker_false_positive [concurrency-mt-unsafe] this program has one thread
  bool replayed = glob(pattern, 0, NULL, &found) == 0;
  for (size_t i = 0; replayed && i < found.gl_pathc; i++) {
    replayed = replay_file(found.gl_pathv[i]);
  }
  globfree(&found);
  return replayed;
}

int main(int argc, char **argv) {
  int folders = 0;
  for (int i = 1; i < argc; i++) {
    if (argv[i][0] == '-') {
      continue; /* One of libFuzzer's options. */
    }
    if (!replay_folder(argv[i])) {
      (void)fprintf(stderr, "%s: the corpus is empty or cannot be read\n", argv[i]);
      return EXIT_FAILURE;
    }
    folders++;
  }
  if (folders == 0) {
    (void)fprintf(stderr, "usage: %s CORPUS_FOLDER...\n", argv[0]);
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
