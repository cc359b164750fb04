/* Structs that are described by a table of their fields. The table is all that is needed to read
 * one from a file, to write it, to copy it and to compare it. rows.h has the structs. */
#ifndef CORE_MODEL_RECORD_H
#define CORE_MODEL_RECORD_H

#include <math.h>

#include "core/model/value.h"

SHK_BEGIN_DECLS

/* The first member of every record. */
typedef struct {
  const char *file;              /* in a merge, the file that a row came from; else "" */
  const char *started;           /* in a merge, when that file's run started, if it said; else "" */
  int64_t time;                  /* of a row, in seconds since 1970; 0 if unknown */
  const struct shk_run_row *run; /* that measured a row; NULL if unknown */
  uint32_t omitted;    /* a bit for each field that is not written, as its file lacked it */
  shk_value_t unknown; /* members of the file that are written back as they were */
} shk_record_t;

/* A count that is not known. */
enum { SHK_NO_COUNT = -1 };

/* For a figure in which 0 means that it was not measured. */
static inline double shk_figure_if_any(double figure) {
  return figure > 0 ? figure : NAN;
}

typedef enum { SHK_UNSAID, SHK_NO, SHK_YES } shk_answer_t;

/* In order of increasing severity, after the first. */
typedef enum {
  SHK_TEST_STATUS_OTHER,
  SHK_TEST_STATUS_SKIPPED,
  SHK_TEST_STATUS_PASS,
  SHK_TEST_STATUS_FLAKY,
  SHK_TEST_STATUS_TIMEOUT,
  SHK_TEST_STATUS_FAIL,
} shk_test_status_t;

/* One host's summary of its pairs. */
typedef struct {
  const char *host;
  double median;
  double best;
  double spread; /* of the readings' logarithms */
  int64_t readings;
} shk_host_figure_t;

typedef SHK_LIST(shk_host_figure_t) shk_host_figures_t;

/* Each kind's C type, and its blank value. A blank field is left out of the file if it is optional.
 * Otherwise a blank count or number is written as null. */
#define SHK_C_TYPE_TEXT const char *        /* "" */
#define SHK_C_TYPE_COUNT int64_t            /* SHK_NO_COUNT */
#define SHK_C_TYPE_NUMBER double            /* NaN */
#define SHK_C_TYPE_FLAG bool                /* false */
#define SHK_C_TYPE_ANSWER shk_answer_t      /* SHK_UNSAID */
#define SHK_C_TYPE_STATUS shk_test_status_t /* SHK_TEST_STATUS_OTHER */
#define SHK_C_TYPE_VALUE shk_value_t        /* SHK_VALUE_NONE */
#define SHK_C_TYPE_TEXTS shk_texts_t        /* no items, as for the next two */
#define SHK_C_TYPE_HOST_FIGURES shk_host_figures_t
#define SHK_C_TYPE_RECORDS(type) SHK_LIST(type)
#define SHK_C_TYPE_RECORD(type) type * /* NULL */

typedef enum {
  SHK_FIELD_TEXT,
  SHK_FIELD_COUNT,
  SHK_FIELD_NUMBER,
  SHK_FIELD_FLAG,
  SHK_FIELD_ANSWER,
  SHK_FIELD_STATUS,
  SHK_FIELD_VALUE,
  SHK_FIELD_TEXTS,
  SHK_FIELD_HOST_FIGURES,
  SHK_FIELD_RECORDS,
  SHK_FIELD_RECORD,
} shk_field_kind_t;

typedef struct {
  const char *key;
  size_t offset;
  shk_field_kind_t kind;
  bool optional;
  const struct shk_record_type *(*type)(void); /* of the records that it holds */
} shk_field_t;

typedef struct shk_record_type {
  size_t size;
  const shk_field_t *fields; /* at most 32 */
  size_t field_count;
} shk_record_type_t;

/* Fills a record from a value of any shape, and loses nothing of it. A field that the value lacks
 * is blank if it is optional, and else 0 or "". Texts and lists are copied into the pool. */
void shk_record_read(shk_pool_t *pool, const shk_record_type_t *type, const shk_value_t *value,
                     void *record);

/* These borrow the record's texts. The second gives no value for a field that is not written. */
shk_value_t shk_record_value(shk_pool_t *pool, const shk_record_type_t *type, const void *record);
shk_value_t shk_field_value(shk_pool_t *pool, const shk_field_t *field, const void *holder);

/* For a field of the kind SHK_FIELD_RECORDS: its list, and one of its records. */
static inline shk_any_list_t *shk_field_list(const shk_field_t *field, const void *holder) {
  return (shk_any_list_t *)((char *)holder + field->offset);
}

static inline shk_record_t *shk_field_record(const shk_field_t *field, const void *holder,
                                             size_t index) {
  return (shk_record_t *)(shk_field_list(field, holder)->items + (index * field->type()->size));
}

/* Reads one field of a struct. False if the value is of another kind. */
bool shk_field_read(shk_pool_t *pool, const shk_field_t *field, const shk_value_t *value,
                    void *holder);

/* The value of the field at that offset; no value if the record's file lacked it. */
shk_value_t shk_record_get(shk_pool_t *pool, const shk_record_type_t *type, const void *record,
                           size_t offset);

/* Makes the record point to copies, in the pool, of all that it points to. NULL texts become "". */
void shk_record_keep(shk_pool_t *pool, const shk_record_type_t *type, void *record);

/* Leaves the field at that offset, and those after it, out of the file. */
void shk_record_omit_from(const shk_record_type_t *type, void *record, size_t offset);

/* The index of the field with that key, or the number of fields. The search begins at `first`. */
size_t shk_record_find_field(const shk_record_type_t *type, const char *key, size_t first);

SHK_END_DECLS

#endif
