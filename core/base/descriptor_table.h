/* Closing file descriptors in bulk. */
#ifndef CORE_BASE_DESCRIPTOR_TABLE_H
#define CORE_BASE_DESCRIPTOR_TABLE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* For a child: closes every descriptor from `first` up. */
void shk_close_from(int first);

/* Gives the calling thread a table of its own, with just the standard descriptors and these. While
 * threads share one, each system call on a descriptor costs them more: a twentieth of a round trip
 * over TCP. Before Linux 5.9 it does nothing, and returns false. */
bool shk_thread_keep_descriptors(const int *descriptors, size_t count);

SHK_END_DECLS

#endif
