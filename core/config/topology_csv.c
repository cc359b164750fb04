/* A table of host, rail and switch. */
#include "core/config/csv.h"
#include "core/config/quote.h"
#include "core/config/topology_graph.h"

enum { HOST, RAIL, SWITCH };

static const shk_csv_schema_t schema = {
    .headings = {[HOST] = " host hosts hostname node nodes ",
                 [RAIL] = " rail ",
                 [SWITCH] = " switch switchname leaf "},
    .required = (1U << HOST) | (1U << SWITCH),
};

typedef struct {
  shk_topology_t *graph;
  shk_csv_t csv;
  uint32_t leaf;
} reader_t;

bool shk_topology_csv_recognises(const char *line) {
  shk_csv_t csv = {.schema = &schema};
  bool found = false;
  (void)shk_csv_read_header(&csv, line, &found, NULL);
  return found;
}

static shk_status_t attach(void *context, const char *host, shk_error_t *error) {
  const reader_t *reader = context;
  shk_graph_port_t *port = NULL;
  SHK_TRY(
      shk_graph_attach(reader->graph, host, reader->csv.cells[RAIL], reader->leaf, &port, error));
  if (port->leaf != reader->leaf) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "an earlier row puts %s on %s for the same rail", host,
                    shk_quote(reader->graph->switches[port->leaf].name).text);
  }
  return SHK_OK;
}

static shk_status_t read_row(reader_t *reader, char *line, shk_error_t *error) {
  bool is_row = false;
  SHK_TRY(shk_csv_read_row(&reader->csv, line, &is_row, error));
  if (!is_row) {
    return SHK_OK;
  }
  const char *const *cells = reader->csv.cells;
  if (cells[HOST][0] == '\0' || cells[SWITCH][0] == '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the row has no %s",
                    cells[HOST][0] == '\0' ? "host" : "switch");
  }
  SHK_TRY(shk_graph_add_switch(reader->graph, cells[SWITCH], &reader->leaf, error));
  return shk_hostlist_expand(cells[HOST], attach, reader, error);
}

static shk_status_t read_lines(reader_t *reader, shk_textfile_t *file, shk_error_t *error) {
  bool has_header = false;
  for (char *line = shk_textfile_next_line(file); line != NULL;
       line = shk_textfile_next_line(file)) {
    SHK_TRY(has_header ? read_row(reader, line, error)
                       : shk_csv_read_header(&reader->csv, line, &has_header, error));
  }
  return shk_csv_finish(&reader->csv, error);
}

shk_status_t shk_topology_csv_read(shk_topology_t *graph, shk_textfile_t *file,
                                   shk_error_t *error) {
  reader_t reader = {.graph = graph, .csv = {.schema = &schema}};
  const shk_status_t status = read_lines(&reader, file, error);
  if (status != SHK_OK) {
    shk_textfile_locate(file, error);
  }
  shk_csv_free(&reader.csv);
  return status;
}
