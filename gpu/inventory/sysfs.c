#include "gpu/inventory/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"

static bool read_all(int file, char *text, size_t size) {
  size_t length = 0;
  ssize_t count = 1;
  while (count > 0 && length + 1 < size) {
    count = read(file, text + length, size - 1 - length);
    length += count > 0 ? (size_t)count : 0;
  }
  while (length > 0 && isspace((unsigned char)text[length - 1])) {
    length--;
  }
  text[count < 0 ? 0 : length] = '\0';
  return count >= 0;
}

bool shk_sysfs_read(const char *folder, const char *name, char *text, size_t size) {
  char path[SHK_PATH_SIZE];
  shk_format(path, sizeof path, "%s/%s", folder, name);
  text[0] = '\0';
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) {
    return false;
  }
  const bool done = read_all(file, text, size);
  (void)close(file);
  return done;
}

bool shk_sysfs_read_number(const char *folder, const char *name, uint64_t *value) {
  char text[32] = "";
  uint64_t number = 0;
  (void)shk_sysfs_read(folder, name, text, sizeof text);
  const char *rest = shk_sysfs_parse_number(text, &number);
  if (rest == NULL || *rest != '\0') {
    return false;
  }
  *value = number;
  return true;
}

const char *shk_sysfs_parse_number(const char *text, uint64_t *value) {
  if (!isdigit((unsigned char)text[0])) {
    return NULL;
  }
  const int base = strncmp(text, "0x", 2) == 0 ? 16 : 10;
  char *rest = NULL;
  errno = 0;
  const uint64_t number = strtoull(text, &rest, base);
  if (errno != 0) {
    return NULL;
  }
  *value = number;
  return rest;
}

bool shk_sysfs_parse_field(const char *text, const char *key, uint64_t *value) {
  for (const char *at = strstr(text, key); at != NULL; at = strstr(at + 1, key)) {
    const char *after = at + strlen(key);
    const size_t gap = strspn(after, ": \t");
    if (gap == 0 || (at != text && !isspace((unsigned char)at[-1]))) {
      continue;
    }
    uint64_t number = 0;
    const char *unit = shk_sysfs_parse_number(after + gap, &number);
    const uint64_t scale = unit != NULL && strncmp(unit, " kB", 3) == 0 ? 1024 : 1;
    if (unit == NULL || number > UINT64_MAX / scale) {
      return false;
    }
    *value = number * scale;
    return true;
  }
  return false;
}
