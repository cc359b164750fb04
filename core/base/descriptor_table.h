/* Closing file descriptors in bulk. */
#ifndef CORE_BASE_DESCRIPTOR_TABLE_H
#define CORE_BASE_DESCRIPTOR_TABLE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* For a child: closes every descriptor from `first` up. */
void shk_close_from(int first);

/* Gives the calling thread its own descriptor table, holding only the standard descriptors and
 * these. A shared table makes each system call on a descriptor slower, by a twentieth of a TCP
 * round trip. Before Linux 5.9 it does nothing, and returns false. */
bool shk_thread_keep_descriptors(const int *descriptors, size_t count);

SHK_END_DECLS

#endif
