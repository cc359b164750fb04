/* A suite's tests, the worst first, each with its attempts and its JUnit cases. */

#include "core/model/words.h"
#include "core/report/html/sections.h"

/* Past the first budget a test is one line, and past the second it is only counted. */
enum { BYTES_WITH_DETAIL = 2500000, BYTES_IN_ALL = 3500000, MOST_CASES = 2000, MOST_OPEN = 20 };

static const shk_test_status_t order[] = {SHK_TEST_STATUS_FAIL,  SHK_TEST_STATUS_TIMEOUT,
                                          SHK_TEST_STATUS_FLAKY, SHK_TEST_STATUS_SKIPPED,
                                          SHK_TEST_STATUS_PASS,  SHK_TEST_STATUS_OTHER};

enum { GRADE_COUNT = SHK_COUNT_OF(order) };

/* `counts` has one for each status. */
static void add_tally(const size_t *counts, size_t total, const char *noun, shk_text_t *out) {
  shk_html(out, "<p class=\"tally\"><span>%zu %s%s:</span>", total, noun, shk_plural(total));
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    if (counts[order[grade]] > 0) {
      shk_html(out, " <span><b>%zu</b> ", counts[order[grade]]);
      shk_html_badge(out, test_statuses[order[grade]]);
      shk_html(out, "</span>");
    }
  }
  shk_html(out, "</p>\n");
}

static void add_case(const shk_case_row_t *item, shk_text_t *out) {
  shk_html(out, "<tr><td>");
  shk_html_badge(out, test_statuses[item->status]);
  shk_html(out, "<td class=\"wide\">%s <span class=\"aside\">%s</span>", item->name, item->class_);
  if (item->message[0] != '\0') {
    shk_html(out, "<pre>\n%s</pre>", item->message);
  }
  shk_html(out, "<td class=\"figure\">");
  shk_html_seconds(out, item->seconds);
}

static void add_cases(const shk_test_row_t *test, size_t limit, shk_text_t *out) {
  size_t counts[GRADE_COUNT] = {0};
  size_t shown = 0;
  SHK_EACH (item, test->cases) {
    counts[item->status]++;
  }
  add_tally(counts, test->cases.count, "case", out);
  shk_html(out, "<table class=\"cases\">");
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    SHK_EACH (item, test->cases) {
      if (item->status == order[grade] && shown < MOST_CASES && out->length < limit) {
        add_case(item, out);
        shown++;
      }
    }
  }
  shk_html(out, "</table>\n");
  shk_html_more(out, shown, test->cases.count, "cases");
}

static void add_attempt(const shk_attempt_row_t *attempt, size_t number, bool open,
                        shk_text_t *out) {
  shk_text_add(out, "<details class=\"attempt\"%s>", open ? " open" : "");
  shk_html(out, "<summary><b>Attempt %zu</b> ", number);
  shk_html_badge(out, test_statuses[attempt->status]);
  shk_html(out, " <span class=\"aside\">");
  if (attempt->signal > 0) {
    shk_html(out, "signal %g &middot; ", (double)attempt->signal);
  } else if (attempt->exit_status >= 0) {
    shk_html(out, "exit status %g &middot; ", (double)attempt->exit_status);
  }
  shk_html_seconds(out, attempt->seconds);
  shk_html(out, "</span></summary><pre>\n%s</pre>",
           attempt->output[0] == '\0' ? "(no output)" : attempt->output);
  if (attempt->log[0] != '\0') {
    shk_html(out, "<p class=\"aside\">The whole output is in <code>%s</code>.</p>", attempt->log);
  }
  shk_html(out, "</details>\n");
}

static void add_detail(const shk_test_row_t *test, size_t limit, shk_text_t *out) {
  const size_t count = test->attempts.count;
  if (test->record.file[0] != '\0') {
    shk_html(out, "<p class=\"aside\">From <code>%s</code>; its logs are beside that file.</p>",
             test->record.file);
  }
  shk_html_command(out, "Command", test->command);
  if (test->variable[0] != '\0') {
    shk_html(out, "<p class=\"aside\">With <code>%s=%s</code></p>", test->variable, test->devices);
  }
  if (test->cases.count > 0) {
    add_cases(test, limit, out);
  }
  size_t shown = 0;
  for (; shown < count && out->length < limit; shown++) {
    /* Of a flaky test, the attempt to read is the one before the pass. */
    const size_t shown_open =
        test->status == SHK_TEST_STATUS_FLAKY && count > 1 ? count - 2 : count - 1;
    add_attempt(&test->attempts.items[shown], shown + 1, shown == shown_open, out);
  }
  shk_html_more(out, shown, count, "attempts");
}

static void add_test(const shk_test_row_t *test, bool open, size_t limit, shk_text_t *out) {
  shk_text_add(out, "<details class=\"test\"%s><summary>", open ? " open" : "");
  shk_html_badge(out, test_statuses[test->status]);
  shk_html(out, "<span class=\"name\"><b>%s</b> <span class=\"aside\">%s</span></span>", test->name,
           test->reason);
  shk_html(out, "<span class=\"host\">%s</span><span class=\"figure\">", test->host);
  shk_html_seconds(out, test->seconds);
  shk_html(out, "</span></summary>\n");
  if (out->length < limit) {
    add_detail(test, limit, out);
  } else {
    shk_html(out, "<p class=\"aside\">See result.json.</p>");
  }
  shk_html(out, "</details>\n");
}

void shk_html_tests(const shk_result_t *result, shk_text_t *out) {
  const size_t count = result->rows.tests.count;
  const size_t start = out->length;
  if (count == 0) {
    return;
  }
  shk_html_section(out, "tests", "Tests");
  size_t counts[GRADE_COUNT] = {0};
  SHK_EACH (test, result->rows.tests) {
    counts[test->status]++;
  }
  add_tally(counts, count, "test", out);
  size_t shown = 0;
  for (size_t grade = 0; grade < GRADE_COUNT; grade++) {
    SHK_EACH (test, result->rows.tests) {
      if (test->status == order[grade] && out->length < start + BYTES_IN_ALL) {
        const bool open =
            count == 1 || (test->status >= SHK_TEST_STATUS_FLAKY && shown < MOST_OPEN);
        add_test(test, open, start + BYTES_WITH_DETAIL, out);
        shown++;
      }
    }
  }
  shk_html_more(out, shown, count, "tests");
  shk_html(out, "</section>\n");
}
