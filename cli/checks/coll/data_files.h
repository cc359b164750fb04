/* hccl_demo's data files: a rank's input and output, a value a line. */
#ifndef CLI_CHECKS_COLL_DATA_FILES_H
#define CLI_CHECKS_COLL_DATA_FILES_H

#include "cli/checks/coll/messages.h"
#include "transport/control/client.h"

SHK_BEGIN_DECLS

typedef struct {
  const shk_coll_step_t *step;
  shk_client_t *client;
  uint32_t *number; /* that tells its files from other runs' of that minute; 0 to choose one */
  shk_coll_reply_t *reply; /* is told of a file that could not be written */
} shk_data_writer_t;

/* For a shk_coll_observer_t. Appends to the file, and makes its folder if need be. */
void shk_data_writer_look(void *writer, bool is_output, const void *elements, size_t count);

SHK_END_DECLS

#endif
