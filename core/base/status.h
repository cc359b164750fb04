/* How every layer reports failure: a status for the caller, and a sentence for the user. */
#ifndef CORE_BASE_STATUS_H
#define CORE_BASE_STATUS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_OK = 0,
  SHK_ERR_INVALID,     /* bad input, or input past a limit */
  SHK_ERR_NO_MEMORY,   /* an allocation failed, or would */
  SHK_ERR_UNAVAILABLE, /* the library or hardware is not there */
  SHK_ERR_SYSTEM,      /* it is there, and a call into it failed */
  SHK_ERR_TIMEOUT,     /* nothing moved before the deadline */
  SHK_ERR_PEER,        /* the other end is gone or cannot be reached */
  SHK_ERR_CORRUPT,     /* data arrived wrong */
  SHK_ERR_CANCELLED,   /* told to stop */
} shk_status_t;

enum { SHK_STATUS_COUNT = SHK_ERR_CANCELLED + 1, SHK_ERROR_SIZE = 512 };

/* Written only on failure. Every function that takes one also accepts NULL. */
typedef struct {
  char text[SHK_ERROR_SIZE];
} shk_error_t;

void shk_error_set(shk_error_t *error, const char *format, ...) SHK_PRINTF(2, 3);

/* As shk_error_set(), followed by ": " and the text of errno. */
void shk_error_set_errno(shk_error_t *error, const char *format, ...) SHK_PRINTF(2, 3);

/* Puts the context, and ": ", before the text that is there. */
void shk_error_prefix(shk_error_t *error, const char *format, ...) SHK_PRINTF(2, 3);

/* Each sets the error and evaluates to the status. They are macros so that static analysers see
 * which status it is. */
#define SHK_FAIL(error, status, ...) (shk_error_set((error), __VA_ARGS__), (status))
#define SHK_FAIL_ERRNO(error, ...) (shk_error_set_errno((error), __VA_ARGS__), SHK_ERR_SYSTEM)
#define SHK_FAIL_NO_MEMORY(error) SHK_FAIL((error), SHK_ERR_NO_MEMORY, "out of memory")

/* Returns a failure to the caller. For functions that hold nothing to release. */
#define SHK_TRY(call)                   \
  do {                                  \
    const shk_status_t tried_ = (call); \
    if (tried_ != SHK_OK) {             \
      return tried_;                    \
    }                                   \
  } while (0)

SHK_END_DECLS

#endif
