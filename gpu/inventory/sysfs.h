/* The small text files of /sys and /proc. A file that is absent, unreadable or malformed is a thing
 * not known, never an error: every kernel, container and driver leaves some out. */
#ifndef GPU_INVENTORY_SYSFS_H
#define GPU_INVENTORY_SYSFS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

enum { SHK_PATH_SIZE = 1024, SHK_SYSFS_PAGE = 4096 };

/* Reads as much of FOLDER/NAME as fits, less the white space at its end. On failure, "". */
bool shk_sysfs_read(const char *folder, const char *name, char *text, size_t size);

/* A file that holds one number: decimal, or hexadecimal after "0x". */
bool shk_sysfs_read_number(const char *folder, const char *name, uint64_t *value);

/* Returns what follows the number at the start of the text, or NULL if there is none. */
const char *shk_sysfs_parse_number(const char *text, uint64_t *value);

/* The number after the word `key` in a table such as meminfo; in bytes if it is marked "kB". */
bool shk_sysfs_parse_field(const char *text, const char *key, uint64_t *value);

SHK_END_DECLS

#endif
