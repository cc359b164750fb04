/* A suite's tests, the worst first, each with its attempts and its JUnit cases. */
#include <string.h>

#include "core/report/html/sections.h"

/* Past the first budget a test is one line, and past the second it is only counted. */
enum { BYTES_WITH_DETAIL = 2500000, BYTES_IN_ALL = 3500000, MOST_CASES = 2000, MOST_OPEN = 20 };

/* The last takes any status that is not known here. */
static const char *const order[] = {"fail", "timeout", "flaky", "skipped", "pass", "other"};
enum { FLAKY = 2, GRADE_COUNT = SHK_COUNT_OF(order) };

static size_t grade_of(const json_t *item) {
  size_t grade = 0;
  while (grade + 1 < GRADE_COUNT && strcmp(order[grade], shk_member_text(item, "status")) != 0) {
    grade++;
  }
  return grade;
}

static void add_tally(const json_t *items, const char *noun, shk_text_t *out) {
  size_t counts[GRADE_COUNT] = {0};
  for (size_t i = 0; i < json_array_size(items); i++) {
    counts[grade_of(json_array_get(items, i))]++;
  }
  shk_html(out, "<p class=\"tally\"><span>%zu %s%s:</span>", json_array_size(items), noun,
           shk_plural(json_array_size(items)));
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    if (counts[grade] > 0) {
      shk_html(out, " <span><b>%zu</b> ", counts[grade]);
      shk_html_badge(out, order[grade]);
      shk_html(out, "</span>");
    }
  }
  shk_html(out, "</p>\n");
}

static void add_case(const json_t *item, shk_text_t *out) {
  const char *message = shk_member_text(item, "message");
  shk_html(out, "<tr><td>");
  shk_html_badge(out, shk_member_text(item, "status"));
  shk_html(out, "<td class=\"wide\">%s <span class=\"aside\">%s</span>",
           shk_member_text(item, "name"), shk_member_text(item, "class"));
  if (message[0] != '\0') {
    shk_html(out, "<pre>\n%s</pre>", message);
  }
  shk_html(out, "<td class=\"figure\">");
  shk_html_seconds(out, shk_member_number(item, "seconds"));
}

static void add_cases(const json_t *cases, size_t limit, shk_text_t *out) {
  size_t shown = 0;
  add_tally(cases, "case", out);
  shk_html(out, "<table class=\"cases\">");
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    for (size_t i = 0; i < json_array_size(cases) && shown < MOST_CASES && out->length < limit;
         i++) {
      if (grade_of(json_array_get(cases, i)) == grade) {
        add_case(json_array_get(cases, i), out);
        shown++;
      }
    }
  }
  shk_html(out, "</table>\n");
  shk_html_more(out, shown, json_array_size(cases), "cases");
}

static void add_attempt(const json_t *attempt, size_t number, bool open, shk_text_t *out) {
  const char *output = shk_member_text(attempt, "output");
  json_t *signal = json_object_get(attempt, "signal");
  shk_text_add(out, "<details class=\"attempt\"%s>", open ? " open" : "");
  shk_html(out, "<summary><b>Attempt %zu</b> ", number);
  shk_html_badge(out, shk_member_text(attempt, "status"));
  shk_html(out, " <span class=\"aside\">");
  if (json_number_value(signal) > 0 || json_string_length(signal) > 0) {
    shk_html(out, "signal ");
    shk_html_value(out, signal);
    shk_html(out, " &middot; ");
  } else if (json_is_number(json_object_get(attempt, "exit_status"))) {
    shk_html(out, "exit status %g &middot; ", shk_member_number(attempt, "exit_status"));
  }
  shk_html_seconds(out, shk_member_number(attempt, "seconds"));
  shk_html(out, "</span></summary><pre>\n%s</pre>", output[0] == '\0' ? "(no output)" : output);
  if (shk_member_text(attempt, "log")[0] != '\0') {
    shk_html(out, "<p class=\"aside\">The whole output is in <code>%s</code>.</p>",
             shk_member_text(attempt, "log"));
  }
  shk_html(out, "</details>\n");
}

static void add_detail(const json_t *test, size_t limit, shk_text_t *out) {
  const json_t *attempts = json_object_get(test, "attempts");
  const size_t count = json_array_size(attempts);
  if (shk_member_text(test, "file")[0] != '\0') {
    shk_html(out, "<p class=\"aside\">From <code>%s</code>; its logs are beside that file.</p>",
             shk_member_text(test, "file"));
  }
  shk_html_command_of(out, "Command", json_object_get(test, "command"));
  if (shk_member_text(test, "variable")[0] != '\0') {
    shk_html(out, "<p class=\"aside\">With <code>%s=%s</code></p>",
             shk_member_text(test, "variable"), shk_member_text(test, "devices"));
  }
  if (json_array_size(json_object_get(test, "cases")) > 0) {
    add_cases(json_object_get(test, "cases"), limit, out);
  }
  size_t shown = 0;
  for (; shown < count && out->length < limit; shown++) {
    /* Of a flaky test, the attempt to read is the one before the pass. */
    const size_t shown_open = grade_of(test) == FLAKY && count > 1 ? count - 2 : count - 1;
    add_attempt(json_array_get(attempts, shown), shown + 1, shown == shown_open, out);
  }
  shk_html_more(out, shown, count, "attempts");
}

static void add_test(const json_t *test, bool open, size_t limit, shk_text_t *out) {
  shk_text_add(out, "<details class=\"test\"%s><summary>", open ? " open" : "");
  shk_html_badge(out, shk_member_text(test, "status"));
  shk_html(out, "<span class=\"name\"><b>%s</b> <span class=\"aside\">%s</span></span>",
           shk_member_text(test, "name"), shk_member_text(test, "reason"));
  shk_html(out, "<span class=\"host\">%s</span><span class=\"figure\">",
           shk_member_text(test, "host"));
  shk_html_seconds(out, shk_member_number(test, "seconds"));
  shk_html(out, "</span></summary>\n");
  if (out->length < limit) {
    add_detail(test, limit, out);
  } else {
    shk_html(out, "<p class=\"aside\">See result.json.</p>");
  }
  shk_html(out, "</details>\n");
}

void shk_html_tests(const shk_result_t *result, shk_text_t *out) {
  const json_t *tests = json_object_get(result->sections, "tests");
  const size_t count = json_array_size(tests);
  const size_t start = out->length;
  if (count == 0) {
    return;
  }
  shk_html_section(out, "tests", "Tests");
  add_tally(tests, "test", out);
  size_t shown = 0;
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    for (size_t i = 0; i < count && out->length < start + BYTES_IN_ALL; i++) {
      if (grade_of(json_array_get(tests, i)) == grade) {
        const bool open = count == 1 || (grade <= FLAKY && shown < MOST_OPEN);
        add_test(json_array_get(tests, i), open, start + BYTES_WITH_DETAIL, out);
        shown++;
      }
    }
  }
  shk_html_more(out, shown, count, "tests");
  shk_html(out, "</section>\n");
}
