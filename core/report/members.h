/* Members of JSON objects that came from a file, and so may be missing or of any type. */
#ifndef CORE_REPORT_MEMBERS_H
#define CORE_REPORT_MEMBERS_H

#include <jansson.h>
#include <math.h>
#include <stdint.h>

/* "" if there is no such text. */
static inline const char *shk_member_text(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text == NULL ? "" : text;
}

/* NaN if there is no such number. */
static inline double shk_member_figure(const json_t *object, const char *key) {
  const json_t *figure = json_object_get(object, key);
  return json_is_number(figure) ? json_number_value(figure) : NAN;
}

/* 0 if there is no such number. */
static inline double shk_member_number(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

/* 0 if it is no count. A tool that rewrites the file may spell 8 as 8.0. */
static inline uint64_t shk_json_count(const json_t *value) {
  const double real = json_real_value(value);
  return real > 0 && real < (double)INT64_MAX ? (uint64_t)real
                                              : (uint64_t)json_integer_value(value);
}

/* 0 if there is no such count. */
static inline uint64_t shk_member_count(const json_t *object, const char *key) {
  return shk_json_count(json_object_get(object, key));
}

#endif
