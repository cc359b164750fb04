#include "cli/checks/suite/runner/attempt.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/checks/suite/runner/plan_variables.h"
#include "cli/checks/suite/runner/verdict.h"
#include "cli/launch/launch_env.h"
#include "core/base/clock.h"
#include "core/config/shell.h"

#define PYTEST_OPTIONS "PYTEST_ADDOPTS"
#define XML_FILE "XML_OUTPUT_FILE" /* Bazel's convention, which GoogleTest and absltest follow */
#define SUBREAPER_NS (15 * SHK_SECOND) /* longer than a subreaper takes to give up */

enum { MOST_PIECES_IN_A_PIPE = 64 };

struct shk_attempt {
  shk_suite_context_t *suite;
  const shk_suite_test_t *test;
  shk_subreaper_t subreaper;
  int64_t start_ns;
  int64_t duration_ns;
  bool timed_out;
  char scratch[PATH_MAX];     /* a folder of ours, or "" */
  char scratch_xml[PATH_MAX]; /* in it */
  char own_xml[PATH_MAX];     /* where the test says that it writes, or "" */
  struct stat own_xml_before;
  shk_case_counts_t cases;
  shk_test_output_t output;
};

/* Variables that a test does not inherit: it is not one of our ranks, and may launch its own. */
static const char *const withheld[] = {
    SHK_PLAN_VARIABLE_PREFIX "*",
    "SHAKEDOWN_COORDINATOR=*",
    "SHAKEDOWN_RANK=*",
    "SHAKEDOWN_RANKS=*",
    "SHAKEDOWN_TOKEN_FILE=*",
    PYTEST_OPTIONS "=*",
    XML_FILE "=*",
};

static bool is_withheld(const char *entry, const char *variable) {
  for (size_t i = 0; i < SHK_COUNT_OF(withheld); i++) {
    if (fnmatch(withheld[i], entry, 0) == 0) {
      return true;
    }
  }
  const size_t length = strlen(variable);
  return shk_variable_is_of_outer_launch(entry) ||
         (length > 0 && strncmp(entry, variable, length) == 0 && entry[length] == '=');
}

static bool turns_off_junit(const shk_suite_test_t *test, const char *options) {
  static const char flag[] = "no:junitxml";
  bool off = strstr(options, flag) != NULL;
  for (size_t i = 0; i < test->command.count; i++) {
    off = off || strstr(test->command.items[i], flag) != NULL;
  }
  return off;
}

/* pytest reads these before its command line, so that a --junitxml of the user's wins. */
static void add_pytest_options(const shk_attempt_t *attempt, shk_words_t *out) {
  const char *given = shk_env_get(attempt->suite->env, PYTEST_OPTIONS);
  given = given == NULL ? "" : given;
  shk_text_t ours = {0};
  if (attempt->scratch[0] != '\0' && attempt->own_xml[0] == '\0' &&
      !turns_off_junit(attempt->test, given)) {
    shk_text_add(&ours, "--junitxml=");
    shk_shell_quote(attempt->scratch_xml, &ours);
  }
  shk_words_add(out, PYTEST_OPTIONS "=%s %s", shk_text_get(&ours), given);
  shk_text_free(&ours);
}

static void make_environment(const shk_attempt_t *attempt, const char *devices, shk_words_t *out) {
  const char *variable = devices[0] == '\0' ? "" : attempt->suite->accelerators.variable;
  for (shk_env_t entry = attempt->suite->env; *entry != NULL; entry++) {
    if (!is_withheld(*entry, variable)) {
      shk_words_add(out, "%s", *entry);
    }
  }
  if (variable[0] != '\0') {
    shk_words_add(out, "%s=%s", variable, devices);
  }
  if (attempt->scratch[0] != '\0') {
    shk_words_add(out, XML_FILE "=%s", attempt->scratch_xml);
  }
  add_pytest_options(attempt, out);
}

/* With nowhere to write, the test still runs, and only its cases are unknown. */
static void prepare_for_xml(shk_attempt_t *attempt) {
  const char *temporary = shk_env_get(attempt->suite->env, "TMPDIR");
  shk_format(attempt->scratch, sizeof attempt->scratch, "%s/shakedown-suite-XXXXXX",
             temporary != NULL && temporary[0] == '/' ? temporary : "/tmp");
  if (mkdtemp(attempt->scratch) == NULL) {
    attempt->scratch[0] = '\0';
  } else {
    shk_format(attempt->scratch_xml, sizeof attempt->scratch_xml, "%s/junit.xml", attempt->scratch);
  }
  const shk_suite_test_t *test = attempt->test;
  if (test->junit[0] != '\0') {
    const bool within = test->folder[0] != '\0' && test->junit[0] != '/';
    shk_format(attempt->own_xml, sizeof attempt->own_xml, "%s%s%s", within ? test->folder : "",
               within ? "/" : "", test->junit);
    (void)stat(attempt->own_xml, &attempt->own_xml_before); /* left zero if there is none */
  }
}

static shk_status_t launch(shk_attempt_t *attempt, const char *devices, shk_error_t *error) {
  const shk_suite_test_t *test = attempt->test;
  SHK_TRY(shk_search_open(&attempt->output.pass, test->pass, error));
  SHK_TRY(shk_search_open(&attempt->output.fail, test->fail, error));
  prepare_for_xml(attempt);
  shk_words_t environment = {0};
  make_environment(attempt, devices, &environment);
  const shk_subreaper_job_t job = {.arguments = test->command.items,
                                   .environment = environment.items,
                                   .folder = test->folder,
                                   .numa = test->numa,
                                   .affinity = attempt->suite->affinity};
  attempt->start_ns = shk_clock_ns();
  const shk_status_t status = environment.failed
                                  ? SHK_FAIL_NO_MEMORY(error)
                                  : shk_subreaper_start(&job, &attempt->subreaper, error);
  shk_words_free(&environment);
  return status;
}

shk_status_t shk_attempt_start(shk_suite_context_t *suite, uint32_t test, const char *devices,
                               shk_attempt_t **out, shk_error_t *error) {
  *out = NULL;
  shk_attempt_t *attempt = calloc(1, sizeof *attempt);
  if (attempt == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  attempt->suite = suite;
  attempt->test = &suite->plan.tests[test];
  attempt->output.events = &suite->events;
  attempt->output.test = test;
  const shk_status_t status = launch(attempt, devices, error);
  if (status != SHK_OK) {
    shk_attempt_free(attempt);
    return status;
  }
  shk_event_t event = {.kind = SHK_EVENT_BEGAN, .test = test};
  (void)shk_copy_text(event.as.devices, sizeof event.as.devices, devices);
  shk_event_queue_add(&suite->events, &event);
  *out = attempt;
  return SHK_OK;
}

int shk_attempt_descriptor(const shk_attempt_t *attempt) {
  return attempt->subreaper.output;
}

bool shk_attempt_poll(shk_attempt_t *attempt) {
  shk_subreaper_t *subreaper = &attempt->subreaper;
  attempt->duration_ns = shk_clock_ns() - attempt->start_ns;
  const int64_t overdue_ns = attempt->duration_ns - attempt->test->timeout_ns;
  const bool ended =
      shk_subreaper_has_ended(subreaper) || (attempt->timed_out && overdue_ns > SUBREAPER_NS);
  /* Does not wait for end of file: a process that still holds the pipe is one that we cannot
   * kill. */
  for (int left = ended ? MOST_PIECES_IN_A_PIPE : 1; left > 0; left--) {
    if (!shk_test_output_read(&attempt->output, subreaper->output)) {
      break;
    }
  }
  if (!ended && overdue_ns > 0 && !attempt->timed_out) {
    attempt->timed_out = true;
    shk_subreaper_stop(subreaper, false);
  }
  return ended;
}

void shk_attempt_cancel(shk_attempt_t *attempt) {
  shk_subreaper_stop(&attempt->subreaper, true);
}

static void send_case(void *context, const shk_test_case_t *item) {
  shk_attempt_t *attempt = context;
  shk_case_counts_t *cases = &attempt->cases;
  cases->total++;
  if (cases->counts[item->status]++ == 0 && item->status == SHK_CASE_FAIL) {
    (void)shk_copy_text(cases->first_failure, sizeof cases->first_failure, item->name);
  }
  shk_event_t event = {.kind = SHK_EVENT_CASE, .test = attempt->output.test};
  event.as.item = *item;
  shk_event_queue_add(&attempt->suite->events, &event);
}

/* Whether the file has changed since the attempt began. An old one must not count. */
static bool is_fresh(const char *path, const struct stat *before) {
  struct stat now;
  return stat(path, &now) == 0 && (now.st_ino != before->st_ino || now.st_size != before->st_size ||
                                   now.st_ctim.tv_sec != before->st_ctim.tv_sec ||
                                   now.st_ctim.tv_nsec != before->st_ctim.tv_nsec);
}

static void read_cases(shk_attempt_t *attempt, shk_error_t *xml_error) {
  const bool own = is_fresh(attempt->own_xml, &attempt->own_xml_before);
  if (!own && access(attempt->scratch_xml, F_OK) != 0) {
    return;
  }
  const char *path = own ? attempt->own_xml : attempt->scratch_xml;
  const bool whole = shk_junit_read(path, send_case, attempt, xml_error) == SHK_OK;
  if (!whole) {
    shk_error_prefix(xml_error, "%s", own ? path : "its JUnit XML");
  }
  /* On a shared file system another node may have written the same path. */
  attempt->cases.read =
      (whole || attempt->cases.counts[SHK_CASE_FAIL] > 0) && (!own || !attempt->suite->has_peers);
}

void shk_attempt_finish(shk_attempt_t *attempt, shk_suite_outcome_t *outcome) {
  *outcome = (shk_suite_outcome_t){.duration_ns = attempt->duration_ns};
  shk_test_output_close(&attempt->output);
  read_cases(attempt, &outcome->junit_error);
  const shk_attempt_facts_t facts = {.test = attempt->test,
                                     .command_exit = attempt->subreaper.command_exit,
                                     .timed_out = attempt->timed_out,
                                     .output = &attempt->output,
                                     .cases = attempt->cases};
  shk_suite_decide(&facts, outcome);
}

void shk_attempt_free(shk_attempt_t *attempt) {
  if (attempt == NULL) {
    return;
  }
  if (attempt->subreaper.command_exit != NULL) {
    shk_subreaper_close(&attempt->subreaper);
  }
  shk_search_close(&attempt->output.pass);
  shk_search_close(&attempt->output.fail);
  if (attempt->scratch[0] != '\0') {
    (void)unlink(attempt->scratch_xml);
    (void)rmdir(attempt->scratch);
  }
  free(attempt);
}
