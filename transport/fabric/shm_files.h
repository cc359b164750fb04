/* The files behind the shm provider. A rank that is killed cannot remove its own, so they get names
 * by which any later rank can. */
#ifndef TRANSPORT_FABRIC_SHM_FILES_H
#define TRANSPORT_FABRIC_SHM_FILES_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

#define SHK_SHM_FOLDER "/dev/shm"

enum { SHK_SHM_NAME_SIZE = 64 };

/* A name that was never used before. */
void shk_shm_new_name(char name[SHK_SHM_NAME_SIZE]);

/* Marks the file as in use until the descriptor that is returned, unless it is -1, is closed. */
int shk_shm_hold(const char *folder, const char *name);

/* Removes the files with such names whose process is gone. */
void shk_shm_sweep(const char *folder);

SHK_END_DECLS

#endif
