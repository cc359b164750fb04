#include "cli/checks/suite/runner/sources.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/checks/suite/runner/suite_file.h"

enum { COMMAND_NAME_SIZE = 64 };

/* How pytest, GoogleTest and CTest are told where to write JUnit XML. */
static const char *const junit_flags[] = {"--junitxml", "--junit-xml", "--output-junit",
                                          "--gtest_output=xml"};

static bool is_program(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

static int may_be_test(const struct dirent *entry) {
  return entry->d_name[0] != '.' && fnmatch("*.so", entry->d_name, 0) != 0 &&
         fnmatch("*.so.[0-9]*", entry->d_name, 0) != 0;
}

static shk_status_t add_program(const shk_suite_test_t *model, const char *program,
                                shk_suite_plan_t *plan, shk_error_t *error) {
  char text[PATH_MAX];
  shk_format(text, sizeof text, "%s/%s", model->folder, program);
  if (!is_program(text)) {
    return SHK_OK;
  }
  shk_suite_test_t test = *model;
  shk_format(text, sizeof text, "%s%s%s", model->name, model->name[0] == '\0' ? "" : "/", program);
  shk_suite_test_set_name(&test, text);
  shk_words_add(&test.command, "./%s", program);
  return shk_suite_plan_add(plan, &test, error);
}

static shk_status_t add_folder(const shk_suite_test_t *model, shk_suite_plan_t *plan,
                               shk_error_t *error) {
  struct dirent **entries = NULL;
  const int count = scandir(model->folder, &entries, may_be_test, versionsort);
  if (count < 0) {
    shk_error_set_errno(error, "cannot read the folder %s", model->folder);
    return SHK_ERR_INVALID;
  }
  const uint32_t before = plan->count;
  shk_status_t status = SHK_OK;
  for (int i = 0; i < count; i++) {
    status = status == SHK_OK ? add_program(model, entries[i]->d_name, plan, error) : status;
    free(entries[i]);
  }
  free((void *)entries);
  SHK_TRY(status);
  return plan->count > before
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "the folder %s holds no executable", model->folder);
}

static shk_status_t add_file(const char *path, const shk_settings_t *settings,
                             shk_suite_plan_t *plan, shk_error_t *error) {
  shk_textfile_t file;
  shk_suite_plan_t written = {0};
  shk_status_t status = shk_textfile_read(path, SHK_MAX_SUITE_FILE_BYTES, &file, error);
  if (status == SHK_OK) {
    status = shk_suite_file_parse(&file, settings, &written, error);
    shk_textfile_free(&file);
  }
  if (status != SHK_OK && error != NULL && is_program(path)) {
    shk_format_append(error->text, sizeof error->text, "; a program to run goes after --");
  }
  for (uint32_t i = 0; i < written.count && status == SHK_OK; i++) {
    shk_suite_test_t *test = &written.tests[i];
    status =
        test->is_script ? shk_suite_plan_add(plan, test, error) : add_folder(test, plan, error);
  }
  shk_suite_plan_free(&written);
  return status;
}

static shk_status_t add_path(const char *path, const shk_settings_t *settings,
                             shk_suite_plan_t *plan, shk_error_t *error) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode)) {
    return add_file(path, settings, plan, error);
  }
  shk_suite_test_t model = shk_suite_test_default(settings);
  return shk_copy_text(model.folder, sizeof model.folder, path)
             ? add_folder(&model, plan, error)
             : SHK_FAIL(error, SHK_ERR_INVALID, "the folder's path is longer than %d bytes",
                        SHK_TEST_PATH_SIZE - 1);
}

static shk_status_t add_command(const char *const *words, size_t count,
                                const shk_settings_t *settings, shk_suite_plan_t *plan,
                                shk_error_t *error) {
  if (words[0][0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the command after -- is empty");
  }
  shk_suite_test_t test = shk_suite_test_default(settings);
  char name[COMMAND_NAME_SIZE] = "";
  for (size_t i = 0; i < count; i++) {
    shk_words_add(&test.command, "%s", words[i]);
    const char *slash = strpbrk(words[i], " \n") == NULL ? strrchr(words[i], '/') : NULL;
    const bool is_path = slash != NULL && slash[1] != '\0' && words[i][0] != '-';
    shk_format_append(name, sizeof name, "%s%s", i == 0 ? "" : " ", is_path ? slash + 1 : words[i]);
  }
  shk_suite_test_set_name(&test, name);
  return shk_suite_plan_add(plan, &test, error);
}

/* A path that the shell would still expand is left to the suite file's `junit`. */
static void find_junit_in_script(const char *script, shk_suite_test_t *test) {
  for (size_t i = 0; i < SHK_COUNT_OF(junit_flags); i++) {
    const char *at = strstr(script, junit_flags[i]);
    if (at != NULL && strspn(at + strlen(junit_flags[i]), "=: ") > 0) {
      at += strlen(junit_flags[i]);
      at += strspn(at, "=: ");
      const char quote[] = {*at, '\0'};
      const bool quoted = *at == '"' || *at == '\'';
      at += quoted ? 1 : 0;
      shk_format(test->junit, sizeof test->junit, "%.*s",
                 (int)strcspn(at, quoted ? quote : " \t\n;&|)'\""), at);
    }
  }
}

static void find_junit_in_word(const char *word, const char *next, shk_suite_test_t *test) {
  for (size_t i = 0; i < SHK_COUNT_OF(junit_flags); i++) {
    const size_t length = strlen(junit_flags[i]);
    if (strncmp(word, junit_flags[i], length) == 0 && strchr("=:", word[length]) != NULL) {
      const char *path = word[length] == '\0' ? next : word + length + 1;
      (void)shk_copy_text(test->junit, sizeof test->junit, path == NULL ? "" : path);
      return;
    }
  }
  find_junit_in_script(word, test);
}

static void find_junit(shk_env_t env, shk_suite_test_t *test) {
  const char *options = shk_env_get(env, "PYTEST_ADDOPTS");
  find_junit_in_script(options == NULL ? "" : options, test);
  for (size_t i = 0; i < test->command.count; i++) {
    find_junit_in_word(test->command.items[i], test->command.items[i + 1], test);
  }
}

shk_status_t shk_suite_plan_make(const shk_settings_t *settings, shk_env_t env,
                                 shk_suite_plan_t *plan, shk_error_t *error) {
  const size_t paths = settings->operand_count - settings->verbatim_count;
  if (settings->operand_count == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "suite needs a suite file, a folder of executables, or -- and a command");
  }
  if (paths > 1) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "unexpected argument %s; suite takes one file or folder, and a command goes "
                    "after --",
                    shk_quote(settings->operands[1]).text);
  }
  if (paths == 1) {
    SHK_TRY(add_path(settings->operands[0], settings, plan, error));
  }
  if (settings->verbatim_count > 0) {
    SHK_TRY(
        add_command(settings->operands + paths, settings->verbatim_count, settings, plan, error));
  }
  for (uint32_t i = 0; i < plan->count; i++) {
    if (plan->tests[i].junit[0] == '\0') {
      find_junit(env, &plan->tests[i]);
    }
  }
  return SHK_OK;
}
