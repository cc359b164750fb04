#include "core/report/prometheus_gauge.h"

#include <math.h>

#include "core/report/escape.h"

void shk_gauge_label(shk_gauge_t *gauge, const char *name, const char *value) {
  if (value[0] != '\0') {
    shk_text_add(&gauge->labels, "%s%s=\"", gauge->labels.length == 0 ? "" : ",", name);
    shk_escape(SHK_IN_PROMETHEUS_LABEL, value, &gauge->labels);
    shk_text_add(&gauge->labels, "\"");
  }
}

static double fold(shk_gauge_fold_t how, double known, double value) {
  if (how == SHK_GAUGE_SUM) {
    return known + value;
  }
  return how == SHK_GAUGE_LEAST ? SHK_MIN(known, value) : SHK_MAX(known, value);
}

void shk_gauge_set(shk_gauge_t *gauge, double value) {
  const char *labels = shk_text_get(&gauge->labels);
  json_t *known = json_object_get(gauge->series, labels);
  if (isfinite(value) && known != NULL) {
    (void)json_real_set(known, fold(gauge->fold, json_real_value(known), value));
  } else if (isfinite(value)) {
    gauge->series = gauge->series == NULL ? json_object() : gauge->series;
    gauge->failed =
        json_object_set_new(gauge->series, labels, json_real(value)) != 0 || gauge->failed;
  }
  gauge->failed = gauge->failed || gauge->labels.failed;
  shk_text_clear(&gauge->labels);
}

static void *begin(const shk_gauge_t *gauge, const char *name, const char *help, shk_text_t *out) {
  if (json_object_size(gauge->series) > 0) {
    shk_text_add(out, "# HELP shakedown_%s %s\n# TYPE shakedown_%s gauge\n", name, help, name);
  }
  return json_object_iter(gauge->series);
}

static void end(shk_gauge_t *gauge, shk_text_t *out) {
  out->failed = out->failed || gauge->failed;
  shk_text_free(&gauge->labels);
  json_decref(gauge->series);
  *gauge = (shk_gauge_t){.fold = gauge->fold};
}

void shk_gauge_finish(shk_gauge_t *gauge, const char *name, const char *help, shk_text_t *out) {
  for (void *at = begin(gauge, name, help, out); at != NULL;
       at = json_object_iter_next(gauge->series, at)) {
    const char *labels = json_object_iter_key(at);
    const bool bare = labels[0] == '\0';
    shk_text_add(out, "shakedown_%s%s%s%s %.12g\n", name, bare ? "" : "{", labels, bare ? "" : "}",
                 json_real_value(json_object_iter_value(at)));
  }
  end(gauge, out);
}

void shk_gauge_finish_states(shk_gauge_t *gauge, const char *name, const char *help,
                             const char *label, const char *const *states, shk_text_t *out) {
  for (void *at = begin(gauge, name, help, out); at != NULL;
       at = json_object_iter_next(gauge->series, at)) {
    const char *labels = json_object_iter_key(at);
    const size_t own = (size_t)json_real_value(json_object_iter_value(at));
    for (size_t i = 0; states[i] != NULL; i++) {
      shk_text_add(out, "shakedown_%s{%s%s%s=\"%s\"} %d\n", name, labels,
                   labels[0] == '\0' ? "" : ",", label, states[i], i == own ? 1 : 0);
    }
  }
  end(gauge, out);
}
