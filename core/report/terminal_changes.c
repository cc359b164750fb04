/* What changed since the baseline. It may come from a file, so its texts are made printable. */
#include <string.h>

#include "core/config/printable.h"
#include "core/report/figure_phrase.h"
#include "core/report/formats.h"

enum { MOST_SHOWN = 12, MOST_SUBJECTS_SHOWN = 2 };

static void add_printable(const char *text, const char *stops, shk_text_t *out) {
  const size_t start = out->length;
  shk_text_add_bytes(out, text, strcspn(text, stops));
  if (out->length > start) {
    shk_text_cut(out,
                 start + shk_replace_unprintable(out->data + start, out->length - start, "", ' '));
  }
}

/* With a blank before it, unless it is empty. */
static void add_word(const char *text, shk_text_t *out) {
  shk_text_add(out, "%s", text[0] == '\0' ? "" : " ");
  add_printable(text, "", out);
}

static void add_more(size_t count, shk_text_t *out) {
  if (count > MOST_SHOWN) {
    shk_text_add(out, "  and %zu more; --json lists them all\n", count - MOST_SHOWN);
  }
}

static void add_change(const shk_change_row_t *row, shk_text_t *out) {
  shk_text_add(out, " ");
  add_word(row->change, out);
  shk_text_add(out, ":");
  add_word(row->host[0] == '\0' ? "cluster" : row->host, out);
  add_word(row->what, out);
  shk_text_add(out, ", %s%s -> %s\n", strcmp(row->against, "class") == 0 ? "its class's " : "",
               shk_figure_phrase(row->before, row->unit).text,
               shk_figure_phrase(row->now, row->unit).text);
}

static void add_findings(const char *title, const shk_finding_row_t *rows, size_t count,
                         shk_text_t *out) {
  for (size_t k = 0; k < count && k < MOST_SHOWN; k++) {
    const shk_finding_row_t *row = &rows[k];
    const size_t subjects = row->subjects.count > MOST_SUBJECTS_SHOWN ? 0 : row->subjects.count;
    shk_text_add(out, "  %s:", title);
    add_word(subjects == 0 ? row->kind : "", out);
    for (size_t i = 0; i < subjects; i++) {
      shk_text_add(out, "%s", i == 0 ? " " : ", ");
      add_printable(row->subjects.items[i], "", out);
    }
    add_word(row->rail, out);
    if (row->device >= 0) {
      shk_text_add(out, " %s %jd", shk_evidence_is_of_cpu(&row->evidence) ? "CPU" : "GPU",
                   (intmax_t)row->device);
    }
    shk_text_add(out, " (");
    add_printable(row->message, ";", out);
    shk_text_add(out, ")\n");
  }
  add_more(count, out);
}

void shk_report_changes(const shk_result_t *result, shk_text_t *out) {
  const shk_baseline_row_t *baseline = result->metadata.baseline;
  if (baseline == NULL) {
    return;
  }
  const size_t rows = baseline->repaired.count + baseline->persisting.count +
                      baseline->not_retested.count + baseline->changes.count;
  const char *remark =
      baseline->compared > 0 ? ": no figure or fault changed" : ": nothing could be compared";
  shk_text_add(out, "since:  ");
  add_word(baseline->path, out);
  add_word(baseline->started, out);
  shk_text_add(out, "%s\n", rows > 0 ? "" : remark);
  add_findings("repaired", baseline->repaired.items, baseline->repaired.count, out);
  add_findings("persists", baseline->persisting.items, baseline->persisting.count, out);
  add_findings("not retested", baseline->not_retested.items, baseline->not_retested.count, out);
  for (size_t i = 0; i < baseline->changes.count && i < MOST_SHOWN; i++) {
    add_change(&baseline->changes.items[i], out);
  }
  add_more(baseline->changes.count, out);
}
