/* File descriptors, as child processes need them. */
#ifndef CLI_PROCESS_DESCRIPTORS_H
#define CLI_PROCESS_DESCRIPTORS_H

#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

/* For a child: reads `input`, or /dev/null for -1; writes both its outputs to `output`; and keeps
 * no other descriptor. */
bool shk_redirect_standard(int input, int output);

/* Each launcher process costs a descriptor or two, and the usual soft limit is 1024. */
void shk_allow_many_files(void);

/* A file without a name that holds the text, open at its start. The caller closes *out. */
shk_status_t shk_memory_file(const shk_text_t *text, int *out, shk_error_t *error);

/* False if the end did not come within the limit and the deadline. */
bool shk_read_to_end(int input, size_t limit, int64_t deadline_ns, shk_text_t *out);

/* Waits for the events of poll(), through signals. False at the deadline. */
bool shk_wait_for(int descriptor, short events, int64_t deadline_ns);

SHK_END_DECLS

#endif
