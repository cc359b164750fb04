/* Limits that several layers share. */
#ifndef CORE_BASE_LIMITS_H
#define CORE_BASE_LIMITS_H

enum {
  SHK_MAX_HOSTS = 65536,
  SHK_MAX_RANKS = 65536,
  SHK_HOST_NAME_SIZE = 256, /* with the terminator */
  SHK_MAX_SIZES = 32,       /* message sizes in one latency test */
  SHK_MAX_LATENCY_BYTES = 1 << 30,
};

#endif
