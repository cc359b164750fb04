/* The switches that join a run's hosts on one rail, whatever kind of file described them. */
#ifndef CORE_CONFIG_SWITCHES_H
#define CORE_CONFIG_SWITCHES_H

#include "core/base/api.h"

typedef struct {
  char name[80];
  uint32_t level;  /* 0: hosts attach to it */
  uint32_t *hosts; /* indexes, ascending, of all the hosts below it */
  uint32_t host_count;
} shk_switch_t;

typedef struct {
  shk_switch_t *items; /* lowest level first; only switches with at least one of the hosts */
  uint32_t count;
} shk_switches_t;

#endif
