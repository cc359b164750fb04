#include "cli/console.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/base/status.h"
#include "core/config/printable.h"

#define TERMINAL_EVERY_NS (50 * SHK_MILLISECOND)
#define LOG_EVERY_NS (5 * SHK_SECOND)

enum { LINE_SIZE = 1024, USUAL_COLUMNS = 80 };

static struct {
  bool line_is_showing;
  int64_t shown_ns;
} console;

static bool is_terminal(void) {
  const char *kind = shk_env_get(shk_env_process(), "TERM");
  return isatty(STDERR_FILENO) == 1 && kind != NULL && strcmp(kind, "dumb") != 0;
}

static size_t make_safe(char *text, size_t length) {
  return shk_replace_unprintable(text, length, "\n\t", '?');
}

static void clear_line(void) {
  if (console.line_is_showing) {
    (void)fputs("\r\033[K", stderr);
    console.line_is_showing = false;
  }
}

/* Each line goes out in one write, so that the lines of several ranks do not mix. */
SHK_PRINTF(2, 0)
static void show(bool in_place, const char *format, va_list arguments) {
  char line[LINE_SIZE];
  shk_vformat(line, sizeof line, format, arguments);
  if (in_place) {
    struct winsize window = {0};
    const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    const size_t length = strnlen(line, (known ? window.ws_col : USUAL_COLUMNS) - 1U);
    (void)fprintf(stderr, "\r%.*s\033[K", (int)make_safe(line, length), line);
    console.line_is_showing = true;
  } else {
    clear_line();
    (void)fprintf(stderr, "shakedown: %.*s\n", (int)make_safe(line, strlen(line)), line);
  }
  console.shown_ns = shk_clock_ns();
}

void shk_console_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  show(false, format, arguments);
  va_end(arguments);
}

void shk_console_stage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  show(is_terminal(), format, arguments);
  va_end(arguments);
}

void shk_console_progress(const char *format, ...) {
  if (shk_clock_ns() - console.shown_ns <
      (console.line_is_showing ? TERMINAL_EVERY_NS : LOG_EVERY_NS)) {
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  show(is_terminal(), format, arguments);
  va_end(arguments);
}

void shk_console_echo(const void *bytes, size_t count) {
  shk_text_t text = {0};
  shk_text_add_bytes(&text, bytes, count);
  if (text.length > 0) {
    (void)fwrite(text.data, 1, make_safe(text.data, text.length), stderr);
  }
  shk_text_free(&text);
}

static bool put_safely(char *text, size_t length) {
  const size_t left = make_safe(text, length);
  return fwrite(text, 1, left, stdout) == left;
}

static bool put(const shk_text_t *text, const char *drawing) {
  char *found = strstr(text->data, drawing);
  if (found == NULL) {
    return put_safely(text->data, text->length);
  }
  char *rest = found + strlen(drawing);
  return put_safely(text->data, (size_t)(found - text->data)) && fputs(drawing, stdout) >= 0 &&
         put_safely(rest, text->length - (size_t)(rest - text->data));
}

bool shk_console_print(shk_text_t *text) {
  return shk_console_print_with(text, "");
}

bool shk_console_print_with(shk_text_t *text, const char *drawing) {
  clear_line();
  shk_error_t error;
  shk_status_t status = SHK_OK;
  if (text->failed) {
    status = SHK_FAIL_NO_MEMORY(&error);
  } else if ((text->length > 0 && !put(text, drawing)) || fflush(stdout) != 0) {
    status = SHK_FAIL_ERRNO(&error, "cannot write to standard output");
  }
  if (status != SHK_OK) {
    shk_console_error("%s", error.text);
  }
  shk_text_free(text);
  return status == SHK_OK;
}
