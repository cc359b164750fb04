#include "core/base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/text.h"

/* Goes through a copy, so that the old text may be among the arguments. */
SHK_PRINTF(3, 0)
static void compose(shk_error_t *error, const char *cause, const char *format, va_list arguments) {
  if (error == NULL) {
    return;
  }
  shk_error_t composed;
  shk_vformat(composed.text, sizeof composed.text, format, arguments);
  if (cause != NULL) {
    shk_format_append(composed.text, sizeof composed.text, ": %s", cause);
  }
  *error = composed;
}

void shk_error_set(shk_error_t *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(error, NULL, format, arguments);
  va_end(arguments);
}

void shk_error_set_errno(shk_error_t *error, const char *format, ...) {
  char scratch[128];
  const char *cause = strerror_r(errno, scratch, sizeof scratch);
  va_list arguments;
  va_start(arguments, format);
  compose(error, cause, format, arguments);
  va_end(arguments);
}

void shk_error_prefix(shk_error_t *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(error, error == NULL ? NULL : error->text, format, arguments);
  va_end(arguments);
}
