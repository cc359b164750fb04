/* The output of an attempt. The first part is sent as it comes; of the rest, only the tail is sent,
 * at the end. */
#ifndef CLI_CHECKS_SUITE_RUNNER_TEST_OUTPUT_H
#define CLI_CHECKS_SUITE_RUNNER_TEST_OUTPUT_H

#include "cli/checks/suite/runner/events.h"
#include "cli/checks/suite/runner/pattern.h"

SHK_BEGIN_DECLS

enum { SHK_LOG_HEAD_BYTES = 16 << 20, SHK_LOG_TAIL_BYTES = 64 << 10 };

typedef struct {
  shk_event_queue_t *events;
  uint32_t test;
  uint64_t total;
  shk_search_t pass;
  shk_search_t fail;
  size_t tail_length;
  char tail[2 * SHK_LOG_TAIL_BYTES];
} shk_test_output_t;

/* Reads one piece from a non-blocking descriptor, and sends it. False if there was none. */
bool shk_test_output_read(shk_test_output_t *output, int descriptor);

/* Sends the tail, if the output was too long to send whole, and completes the searches. */
void shk_test_output_close(shk_test_output_t *output);

/* The last line that is not blank, or "". */
void shk_test_output_last_line(const shk_test_output_t *output, char *line, size_t size);

/* Whether the last few lines hold the word, in any case. */
bool shk_test_output_ends_with(const shk_test_output_t *output, const char *word);

SHK_END_DECLS

#endif
