/* Decides which of the ports that are down are explained by a dead switch. */
#ifndef CLI_COORDINATOR_NETWORK_DEAD_SWITCHES_H
#define CLI_COORDINATOR_NETWORK_DEAD_SWITCHES_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_PORT_ABSENT, /* or not to be judged */
  SHK_PORT_UP,
  SHK_PORT_DOWN,
  SHK_PORT_BEHIND_SWITCH, /* down, and part of a finding that blames no node */
} shk_port_state_t;

typedef struct {
  const char *rail;
  shk_port_state_t *states; /* of each host's port */
  const char *example;      /* the state of one that is down: "DOWN (Polling)" */
  bool has_retest;
} shk_rail_ports_t;

/* Adds a finding for each group of ports that went down together, and changes their states. */
void shk_blame_dead_switches(shk_run_t *run, const shk_rail_ports_t *ports);

SHK_END_DECLS

#endif
