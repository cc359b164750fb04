/* The output of ibnetdiscover. Each cable is listed from both ends, so the switches' records say it
 * all:
 *
 *   Switch 36 "S-0002c90300001000"  # "MF0;leaf1:MQM8700/U1" enhanced port 0 lid 3 lmc 0
 *   [1]  "H-0002c90300002000"[1](2c90300002001)  # "node01 mlx5_0" lid 7 4xHDR
 *   [35] "S-0002c90300003000"[1]                 # "MF0;spine1:MQM8700/U1" lid 2 4xHDR
 *
 * With -p there is a line for each port, which gives the LID, number and GUID of both ends:
 *
 *   CA 7 1 0x0002c90300002001 4x HDR - SW 3 1 0x0002c90300001000 ( 'node01 mlx5_0' - 'leaf1' )
 */
#include <stdlib.h>
#include <string.h>

#include "core/config/topology_graph.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define BETWEEN_DESCRIPTIONS "' - '"

enum { LONGEST_DESCRIPTION = 52 }; /* leaves room in a name for the GUID */

/* The words of a line of -p, before its descriptions. Those of the far end repeat the first four.
 */
enum { KIND, LID, PORT, GUID, WIDTH, SPEED, DASH, FAR_END };
enum { WORDS_OF_A_CABLE = FAR_END + GUID + 2 };

/* One end of a cable. */
typedef struct {
  char identity[sizeof(shk_phrase_t)]; /* "S-" for a switch or "H-" for an adapter, and its GUID */
  uint32_t port;                       /* 0 if it is not known */
  char *description;
  shk_link_rate_t rate;
} peer_t;

static bool opens_record(const char *line, const char *kind) {
  const size_t length = strlen(kind);
  if (strncmp(line, kind, length) != 0 || strspn(line + length, BLANKS) == 0) {
    return false;
  }
  const char *quote = line + length + strspn(line + length, BLANKS DIGITS);
  return quote[0] == '"' && quote[1] != '\0' && quote[2] == '-';
}

static bool lists_port(const char *line) {
  if (strncmp(line, "CA", 2) != 0 && strncmp(line, "SW", 2) != 0 && strncmp(line, "RT", 2) != 0) {
    return false;
  }
  const size_t numbers = strspn(line + 2, BLANKS DIGITS);
  return numbers > strlen(" 1 1 ") && line[2 + numbers] == 'x';
}

bool shk_ibnetdiscover_recognises(const char *line) {
  line += strspn(line, BLANKS);
  return opens_record(line, "Switch") || opens_record(line, "Ca") || lists_port(line);
}

static uint32_t port_number(const char *text) {
  const unsigned long number = strtoul(text, NULL, 10);
  return number <= SHK_TOPOLOGY_LAST_PORT ? (uint32_t)number : 0;
}

/* From what follows a description: " lid 7 4xHDR". */
static shk_link_rate_t find_rate(const char *text) {
  const char *times = strchr(text, 'x');
  if (times == NULL) {
    return (shk_link_rate_t){0};
  }
  const char *width = times;
  while (width > text && strchr(DIGITS, width[-1]) != NULL) {
    width--;
  }
  return shk_link_rate_parse(width, times + 1);
}

static shk_status_t cut_peer(char *line, peer_t *peer, shk_error_t *error) {
  char *opening = strchr(line, '"');
  char *closing = opening == NULL ? NULL : strchr(opening + 1, '"');
  if (closing == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "has no GUID in quotes; is the file cut short?");
  }
  *closing = '\0';
  *peer = (peer_t){.description = closing};
  (void)shk_copy_text(peer->identity, sizeof peer->identity, opening + 1);
  peer->port = closing[1] == '[' ? port_number(closing + 2) : 0;
  opening = strchr(closing + 1, '"');
  closing = opening == NULL ? NULL : strrchr(opening + 1, '"');
  if (closing != NULL) {
    *closing = '\0';
    peer->description = opening + 1;
    peer->rate = find_rate(closing + 1);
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
                                uint32_t leaf_port, shk_error_t *error) {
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
    shk_format_append(rail, sizeof rail, ":%u", peer->port);
  }
  shk_graph_port_t *port = NULL;
  const size_t known_ports = graph->port_count;
  SHK_TRY(shk_graph_attach(graph, host, rail, leaf, &port, error));
  /* Two machines may have one name, such as "localhost". */
  const bool is_new = graph->port_count > known_ports;
  port->leaf_port = is_new || port->leaf_port == leaf_port ? leaf_port : 0;
  port->leaf = port->leaf == leaf ? leaf : SHK_GRAPH_NONE;
  graph->switches[leaf].links[leaf_port].has_host = true;
  graph->switches[leaf].links[leaf_port].rail = port->rail;
  return SHK_OK;
}

static shk_status_t record_link(shk_graph_switch_t *at, uint32_t port, const peer_t *peer,
                                shk_error_t *error) {
  at->links = at->links != NULL ? at->links : calloc(SHK_TOPOLOGY_LAST_PORT + 1, sizeof *at->links);
  if (at->links == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  at->link_count = SHK_MAX(at->link_count, port + 1);
  at->links[port] = (shk_graph_link_t){.rate = peer->rate, .to_switch = peer->identity[0] == 'S'};
  return SHK_OK;
}

/* The cable from a port of the switch `own`. */
static shk_status_t add_cable(shk_topology_t *graph, uint32_t own, uint32_t port,
                              const peer_t *peer, shk_error_t *error) {
  SHK_TRY(record_link(&graph->switches[own], port, peer, error));
  if (peer->identity[0] != 'S') {
    return peer->identity[0] == 'H' ? add_adapter(graph, peer, own, port, error) : SHK_OK;
  }
  uint32_t other = 0;
  SHK_TRY(add_switch(graph, peer, &other, error));
  SHK_TRY(shk_graph_add_cable(graph, own, other, error));
  graph->cables[graph->cable_count - 1].lower_port = port;
  graph->cables[graph->cable_count - 1].upper_port = peer->port;
  return SHK_OK;
}

static peer_t listed_end(char *const *words, char *description, shk_link_rate_t rate) {
  peer_t end = {.port = port_number(words[PORT]), .description = description, .rate = rate};
  const int kind = strcmp(words[KIND], "CA") == 0 ? 'H' : words[KIND][0];
  const char *times = strchr(words[GUID], 'x');
  shk_format(end.identity, sizeof end.identity, "%c-%s", kind,
             times == NULL ? words[GUID] : times + 1);
  return end;
}

/* A line of -p. That of a port without a cable ends after its speed, with one description. */
static shk_status_t read_port(shk_topology_t *graph, char *line, shk_error_t *error) {
  char *opening = strchr(line, '\'');
  char *closing = opening == NULL ? NULL : strrchr(opening + 1, '\'');
  if (closing == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "has no description in quotes; is the file cut short?");
  }
  *opening = *closing = '\0';
  char *words[WORDS_OF_A_CABLE] = {0};
  char *rest = NULL;
  size_t count = 0;
  for (char *word = strtok_r(line, BLANKS, &rest); word != NULL && count < WORDS_OF_A_CABLE;
       word = strtok_r(NULL, BLANKS, &rest)) {
    words[count++] = word;
  }
  if (count == DASH) {
    return SHK_OK;
  }
  char *between = strstr(opening + 1, BETWEEN_DESCRIPTIONS);
  if (count < WORDS_OF_A_CABLE || between == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "does not have both ends of a cable; is the file cut short?");
  }
  *between = '\0';
  const shk_link_rate_t rate = shk_link_rate_parse(words[WIDTH], words[SPEED]);
  const peer_t ends[] = {listed_end(words, opening + 1, rate),
                         listed_end(words + FAR_END, between + strlen(BETWEEN_DESCRIPTIONS), rate)};
  const size_t own = ends[0].identity[0] == 'S' ? 0 : 1;
  if (ends[own].identity[0] != 'S') {
    return SHK_OK;
  }
  uint32_t index = 0;
  SHK_TRY(add_switch(graph, &ends[own], &index, error));
  return add_cable(graph, index, ends[own].port, &ends[1 - own], error);
}

/* *current is the switch whose record this is, or SHK_GRAPH_NONE. */
static shk_status_t read_line(shk_topology_t *graph, char *line, uint32_t *current,
                              shk_error_t *error) {
  peer_t peer = {0};
  if (lists_port(line)) {
    return read_port(graph, line, error);
  }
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
  return add_cable(graph, *current, port_number(line + 1), &peer, error);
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
  graph->has_links = true;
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
