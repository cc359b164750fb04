#include "core/report/junit_document.h"

#include "core/report/escape.h"

#define MOST_SECONDS 1e9

/* flakyFailure is Maven Surefire's. A reader that does not know it sees a pass. */
static const char *const elements[] = {[SHK_JUNIT_FAILURE] = "failure",
                                       [SHK_JUNIT_ERROR] = "error",
                                       [SHK_JUNIT_SKIPPED] = "skipped",
                                       [SHK_JUNIT_FLAKY] = "flakyFailure"};

static bool is_given(const char *text) {
  return text != NULL && text[0] != '\0';
}

static double usable(double seconds) {
  return seconds > 0 && seconds < MOST_SECONDS ? seconds : 0;
}

static void add_attribute(const char *name, const char *value, shk_text_t *out) {
  if (is_given(value)) {
    shk_text_add(out, " %s=\"", name);
    shk_escape(SHK_IN_XML_ATTRIBUTE, value, out);
    shk_text_add(out, "\"");
  }
}

static void add_identity(shk_junit_t *junit, const shk_junit_case_t *entry) {
  shk_text_t own = {0};
  add_attribute("classname", entry->class_name, &own);
  shk_text_add(&own, " name=\"");
  shk_escape(SHK_IN_XML_ATTRIBUTE, is_given(entry->name) ? entry->name : "unnamed", &own);
  size_t *uses = SHK_DICT_AT(&junit->pool, &junit->names, shk_text_get(&own));
  while (uses != NULL && ++*uses > 1 && !own.failed) {
    shk_text_add(&own, " (%zu)", *uses);
    uses = SHK_DICT_AT(&junit->pool, &junit->names, shk_text_get(&own));
  }
  shk_text_add(&junit->suite.text, "%s\"", shk_text_get(&own));
  junit->suite.text.failed = junit->suite.text.failed || own.failed;
  shk_text_free(&own);
}

static void add_outcome(const shk_junit_case_t *entry, shk_text_t *out) {
  const char *element = elements[entry->outcome];
  shk_text_add(out, "   <%s", element);
  add_attribute("type", entry->outcome == SHK_JUNIT_SKIPPED ? NULL : entry->type, out);
  add_attribute("message", entry->message, out);
  shk_text_add(out, ">");
  /* GitLab shows only the body. */
  const char *body = is_given(entry->details) ? entry->details : entry->message;
  shk_escape(SHK_IN_XML_TEXT, body == NULL ? "" : body, out);
  shk_text_add(out, "</%s>\n", element);
}

void shk_junit_add(shk_junit_t *junit, const shk_junit_case_t *entry) {
  shk_text_t *out = &junit->suite.text;
  junit->suite.cases++;
  junit->suite.counts[entry->outcome]++;
  junit->suite.seconds += usable(entry->seconds);
  shk_text_add(out, "  <testcase");
  add_identity(junit, entry);
  shk_text_add(out, " time=\"%.3f\"", usable(entry->seconds));
  if (entry->outcome == SHK_JUNIT_PASS && !is_given(entry->output)) {
    shk_text_add(out, "/>\n");
    return;
  }
  shk_text_add(out, ">\n");
  if (entry->outcome != SHK_JUNIT_PASS) {
    add_outcome(entry, out);
  }
  if (is_given(entry->output)) {
    shk_text_add(out, "   <system-out>");
    shk_escape(SHK_IN_XML_TEXT, entry->output, out);
    shk_text_add(out, "</system-out>\n");
  }
  shk_text_add(out, "  </testcase>\n");
}

static void add_counts(const shk_junit_part_t *part, double seconds, shk_text_t *out) {
  shk_text_add(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"", part->cases,
               part->counts[SHK_JUNIT_FAILURE], part->counts[SHK_JUNIT_ERROR], usable(seconds));
}

static void move_text(shk_text_t *from, shk_text_t *to) {
  shk_text_add_bytes(to, shk_text_get(from), from->length);
  to->failed = to->failed || from->failed;
  shk_text_free(from);
}

void shk_junit_close_suite(shk_junit_t *junit, const char *name) {
  shk_junit_part_t *suite = &junit->suite;
  shk_text_t *out = &junit->closed.text;
  if (suite->cases == 0) {
    return;
  }
  shk_text_add(out, " <testsuite");
  add_attribute("name", name, out);
  add_counts(suite, suite->seconds, out);
  shk_text_add(out, " skipped=\"%zu\">\n", suite->counts[SHK_JUNIT_SKIPPED]);
  move_text(&suite->text, out);
  shk_text_add(out, " </testsuite>\n");
  junit->closed.cases += suite->cases;
  for (size_t i = 0; i < SHK_COUNT_OF(suite->counts); i++) {
    junit->closed.counts[i] += suite->counts[i];
  }
  *suite = (shk_junit_part_t){0};
}

void shk_junit_finish(shk_junit_t *junit, double seconds, shk_text_t *out) {
  shk_text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"shakedown\"");
  add_counts(&junit->closed, seconds, out);
  shk_text_add(out, ">\n");
  move_text(&junit->closed.text, out);
  shk_text_add(out, "</testsuites>\n");
  shk_text_free(&junit->suite.text);
  shk_nameset_free(&junit->names.keys);
  shk_pool_free(&junit->pool, out);
  *junit = (shk_junit_t){0};
}
