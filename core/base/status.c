#include "core/base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/text.h"

const char *shk_status_text(shk_status_t status) {
  static const char *const texts[SHK_STATUS_COUNT] = {
      [SHK_OK] = "ok",
      [SHK_ERR_INVALID] = "invalid input",
      [SHK_ERR_NO_MEMORY] = "out of memory",
      [SHK_ERR_UNAVAILABLE] = "not available",
      [SHK_ERR_SYSTEM] = "system error",
      [SHK_ERR_TIMEOUT] = "timed out",
      [SHK_ERR_PEER] = "peer lost",
      [SHK_ERR_CORRUPT] = "wrong data",
      [SHK_ERR_CANCELLED] = "cancelled",
  };
  return (size_t)status < SHK_COUNT_OF(texts) ? texts[status] : "unknown status";
}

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
