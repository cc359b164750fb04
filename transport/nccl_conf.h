/* A site's settings for NCCL, which may be variables or lines of a file on each node. */
#ifndef TRANSPORT_NCCL_CONF_H
#define TRANSPORT_NCCL_CONF_H

#include "core/config/textfile.h"
#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_NCCL_SETTING_SIZE = 1024 };

/* The value on the first of the file's remaining lines that sets the name, or NULL. */
const char *shk_nccl_conf_find(shk_textfile_t *file, const char *name);

/* Looks where NCCL does: in the environment, in $NCCL_CONF_FILE or else ~/.nccl.conf, and in
 * etc/nccl.conf under the root. False if none sets it. */
bool shk_nccl_setting(const char *root, const char *name, char value[SHK_NCCL_SETTING_SIZE]);

/* Fills in the options that the user left open. As in NCCL, what follows a number is ignored; so is
 * a value that is no number, or out of range. */
void shk_nccl_conf_apply(const char *root, shk_rdma_options_t *options);

SHK_END_DECLS

#endif
