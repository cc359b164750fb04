/* The tests of a suite, and how each is to be run and judged. */
#ifndef CLI_CHECKS_SUITE_RUNNER_PLAN_H
#define CLI_CHECKS_SUITE_RUNNER_PLAN_H

#include "cli/process/words.h"
#include "cli/settings/settings.h"

SHK_BEGIN_DECLS

enum {
  SHK_MAX_TESTS = 2000,
  SHK_TEST_NAME_SIZE = 128,
  SHK_TEST_PATTERN_SIZE = 256,
  SHK_TEST_PATH_SIZE = 1024,
  SHK_EXIT_STATUS_COUNT = 256,
};

/* What a test can ask for beside a number of devices. */
enum { SHK_DEVICES_AUTO = SHK_MAX_ACCELERATORS + 1, SHK_DEVICES_ALL };

/* Texts are "" where there is none. */
typedef struct {
  char name[SHK_TEST_NAME_SIZE];
  shk_words_t command;
  bool is_script; /* the command is "/bin/sh", "-c" and the user's text */
  /* the working folder; or, with no command, a folder of test programs */
  char folder[SHK_TEST_PATH_SIZE];
  uint32_t devices;
  uint32_t reruns;
  int64_t timeout_ns;
  int32_t numa; /* or -1 */
  char pass[SHK_TEST_PATTERN_SIZE];
  char fail[SHK_TEST_PATTERN_SIZE];
  char junit[SHK_TEST_PATH_SIZE];           /* where it writes JUnit XML of its own accord */
  uint8_t skips[SHK_EXIT_STATUS_COUNT / 8]; /* a bit for each exit status that means "skipped" */
} shk_suite_test_t;

/* Start from {0}. */
typedef struct {
  shk_suite_test_t *tests;
  uint32_t count;
  size_t capacity;
} shk_suite_plan_t;

/* A test with no name or command, and with the defaults from the settings. */
shk_suite_test_t shk_suite_test_default(const shk_settings_t *settings);

/* Applies the options that the user gave. */
void shk_suite_test_apply_options(shk_suite_test_t *test, const shk_settings_t *settings);

/* Cuts a long name, and replaces control characters. */
void shk_suite_test_set_name(shk_suite_test_t *test, const char *name);

void shk_suite_test_set_skip(shk_suite_test_t *test, uint8_t exit_status);
bool shk_suite_test_skips_on(const shk_suite_test_t *test, uint8_t exit_status);

/* Appends the command as one would type it. */
void shk_suite_test_show(const shk_suite_test_t *test, shk_text_t *out);

/* Takes over the test's command, even on failure. */
shk_status_t shk_suite_plan_add(shk_suite_plan_t *plan, shk_suite_test_t *test, shk_error_t *error);

void shk_suite_plan_free(shk_suite_plan_t *plan);

SHK_END_DECLS

#endif
