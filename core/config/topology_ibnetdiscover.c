/* The output of ibnetdiscover. Each cable is listed from both ends, so the switches' records say it
 * all:
 *
 *   Switch 36 "S-0002c90300001000"  # "MF0;leaf1:MQM8700/U1" enhanced port 0 lid 3 lmc 0
 *   [1]  "H-0002c90300002000"[1](2c90300002001)  # "node01 mlx5_0" lid 7 4xHDR
 *   [35] "S-0002c90300003000"[1]                 # "MF0;spine1:MQM8700/U1" lid 2 4xHDR
 */
#include <stdlib.h>
#include <string.h>

#include "core/config/topology_graph.h"

#define BLANKS " \t"

enum { LONGEST_DESCRIPTION = 52 }; /* leaves room in a name for the GUID */

/* The quoted parts of a line. */
typedef struct {
  char *identity;
  unsigned long port; /* at that end */
  char *description;
} peer_t;

static bool opens_record(const char *line, const char *kind) {
  const size_t length = strlen(kind);
  if (strncmp(line, kind, length) != 0 || strspn(line + length, BLANKS) == 0) {
    return false;
  }
  const char *quote = line + length + strspn(line + length, BLANKS "0123456789");
  return quote[0] == '"' && quote[1] != '\0' && quote[2] == '-';
}

bool shk_ibnetdiscover_recognises(const char *line) {
  line += strspn(line, BLANKS);
  return opens_record(line, "Switch") || opens_record(line, "Ca");
}

static shk_status_t cut_peer(char *line, peer_t *peer, shk_error_t *error) {
  char *opening = strchr(line, '"');
  char *closing = opening == NULL ? NULL : strchr(opening + 1, '"');
  if (closing == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "has no GUID in quotes; is the file cut short?");
  }
  *closing = '\0';
  *peer = (peer_t){.identity = opening + 1, .description = closing};
  peer->port = closing[1] == '[' ? strtoul(closing + 2, NULL, 10) : 1;
  opening = strchr(closing + 1, '"');
  closing = opening == NULL ? NULL : strrchr(opening + 1, '"');
  if (closing != NULL) {
    *closing = '\0';
    peer->description = opening + 1;
  } else if (opening != NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a quote is never closed; is the file cut short?");
  }
  return SHK_OK;
}

/* A managed switch describes itself as "MF0;NAME:MODEL/U1". */
static void name_switch(shk_graph_switch_t *named, char *description) {
  if (strncmp(description, "MF0;", 4) == 0) {
    description += 4;
    description[strcspn(description, ":")] = '\0';
  }
  for (char *at = description; *at != '\0'; at++) {
    if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') {
      *at = '?';
    }
  }
  if (description[0] != '\0') {
    shk_format(named->name, LONGEST_DESCRIPTION + 1, "%s", description);
  }
}

static shk_status_t add_switch(shk_topology_t *graph, const peer_t *peer, uint32_t *index,
                               shk_error_t *error) {
  SHK_TRY(shk_graph_add_switch(graph, peer->identity, index, error));
  name_switch(&graph->switches[*index], peer->description);
  return SHK_OK;
}

/* A host describes its adapter as "HOST DEVICE". Anything longer is the maker's own text. */
static shk_status_t add_adapter(shk_topology_t *graph, const peer_t *peer, uint32_t leaf,
                                shk_error_t *error) {
  char *rest = NULL;
  const char *host = strtok_r(peer->description, BLANKS, &rest);
  const char *device = host == NULL ? NULL : strtok_r(NULL, BLANKS, &rest);
  if (host == NULL || shk_host_name_check(host, NULL) != SHK_OK ||
      (device != NULL && strtok_r(NULL, BLANKS, &rest) != NULL)) {
    return SHK_OK;
  }
  char rail[SHK_HOST_NAME_SIZE];
  shk_format(rail, sizeof rail, "%s", device == NULL ? "" : device);
  if (peer->port > 1) {
    shk_format_append(rail, sizeof rail, ":%lu", peer->port);
  }
  shk_graph_port_t *port = NULL;
  SHK_TRY(shk_graph_attach(graph, host, rail, leaf, &port, error));
  if (port->leaf != leaf) {
    port->leaf = SHK_GRAPH_NONE; /* two machines with one name, such as "localhost" */
  }
  return SHK_OK;
}

/* *current is the switch whose record this is, or SHK_GRAPH_NONE. */
static shk_status_t read_line(shk_topology_t *graph, char *line, uint32_t *current,
                              shk_error_t *error) {
  peer_t peer = {0};
  if (opens_record(line, "Switch")) {
    SHK_TRY(cut_peer(line, &peer, error));
    return add_switch(graph, &peer, current, error);
  }
  if (line[0] != '[' && line[0] != '#' && line[0] != '\0') {
    *current = SHK_GRAPH_NONE;
  }
  if (line[0] != '[' || *current == SHK_GRAPH_NONE) {
    return SHK_OK;
  }
  SHK_TRY(cut_peer(line, &peer, error));
  if (peer.identity[0] == 'S') {
    uint32_t other = 0;
    SHK_TRY(add_switch(graph, &peer, &other, error));
    return shk_graph_add_cable(graph, *current, other, error);
  }
  return peer.identity[0] == 'H' ? add_adapter(graph, &peer, *current, error) : SHK_OK;
}

/* Unmanaged switches all have their model's description. */
static shk_status_t make_names_unique(shk_topology_t *graph, shk_error_t *error) {
  const uint32_t count = graph->keys.count;
  shk_nameset_t names = {0};
  uint32_t *uses = calloc((size_t)count + 1, sizeof *uses);
  if (uses == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_status_t status = SHK_OK;
  uint32_t name = 0;
  for (uint32_t i = 0; status == SHK_OK && i < count; i++) {
    status = shk_nameset_add(&names, graph->switches[i].name, &name, error);
    uses[name]++;
  }
  for (uint32_t i = 0; status == SHK_OK && i < count; i++) {
    shk_graph_switch_t *named = &graph->switches[i];
    if (shk_nameset_find(&names, named->name, &name) && uses[name] > 1) {
      shk_format_append(named->name, sizeof named->name, " %s", graph->keys.names[i]);
    }
  }
  free(uses);
  shk_nameset_free(&names);
  return status;
}

shk_status_t shk_ibnetdiscover_read(shk_topology_t *graph, shk_textfile_t *file,
                                    shk_error_t *error) {
  uint32_t current = SHK_GRAPH_NONE;
  for (char *line = shk_textfile_next_line(file); line != NULL;
       line = shk_textfile_next_line(file)) {
    const shk_status_t status = read_line(graph, line + strspn(line, BLANKS), &current, error);
    if (status != SHK_OK) {
      shk_textfile_locate(file, error);
      return status;
    }
  }
  return make_names_unique(graph, error);
}
