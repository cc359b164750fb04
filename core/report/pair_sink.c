#include "core/report/pair_sink.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/text.h"

/* Leaves room for each host to be spelled in two ways, and for the rails. */
enum { MOST_NAMES = 3 * SHK_MAX_HOSTS };

void shk_pair_sink_spool(shk_pair_sink_t *sink, const char *folder) {
  char path[PATH_MAX];
  shk_format(path, sizeof path, "%s/.pairs.XXXXXX", folder == NULL ? P_tmpdir : folder);
  const int descriptor = mkostemp(path, O_CLOEXEC);
  if (descriptor < 0) {
    return;
  }
  (void)unlink(path);
  sink->spool = fdopen(descriptor, "w+");
  if (sink->spool == NULL) {
    (void)close(descriptor);
  }
}

static uint32_t number_of(shk_pair_sink_t *sink, const char *name) {
  uint32_t index = 0;
  sink->failed = sink->failed || sink->names.count == MOST_NAMES ||
                 shk_nameset_add(&sink->names, name, &index, NULL) != SHK_OK;
  return index;
}

void shk_pair_sink_add(shk_pair_sink_t *sink, const shk_pair_row_t *row, bool auto_sized) {
  if (sink->csv != NULL) {
    shk_pairs_csv_row(sink->csv, row);
  }
  if (sink->spool == NULL) {
    return;
  }
  shk_spooled_pair_t pair = {.bytes = auto_sized ? 0 : row->bytes,
                             .latency_us = (float)(row->latency_ns / 1e3),
                             .bandwidth_GBps = (float)(row->bytes_per_second / 1e9)};
  pair.source = number_of(sink, row->source);
  pair.destination = number_of(sink, row->destination);
  pair.rail = number_of(sink, row->rail);
  if (strcmp(row->status, "ok") != 0) {
    pair.status = strcmp(row->status, "failed") == 0 ? SHK_PAIR_FAILED : SHK_PAIR_CORRUPT;
  }
  sink->failed = sink->failed || fwrite(&pair, sizeof pair, 1, sink->spool) != 1;
}

void shk_pair_sink_free(shk_pair_sink_t *sink) {
  if (sink->spool != NULL) {
    (void)fclose(sink->spool);
  }
  shk_nameset_free(&sink->names);
  *sink = (shk_pair_sink_t){0};
}
