#include "core/report/pairs_csv.h"

#include <inttypes.h>
#include <string.h>

/* A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe. */
void shk_csv_put_text(FILE *stream, const char *text) {
  const bool formula = text[0] != '\0' && strchr("=+-@", text[0]) != NULL;
  if (!formula && text[strcspn(text, ",\"\r\n")] == '\0') {
    (void)fprintf(stream, "%s,", text);
    return;
  }
  (void)fputs(formula ? "\"'" : "\"", stream);
  for (; *text != '\0'; text++) {
    if (*text == '"') {
      (void)fputc('"', stream);
    }
    (void)fputc(*text, stream);
  }
  (void)fputs("\",", stream);
}

static void put_figure(FILE *stream, double figure, int decimals, char separator) {
  if (figure > 0) {
    (void)fprintf(stream, "%.*f", decimals, figure);
  }
  (void)fputc(separator, stream);
}

void shk_pairs_csv_row(FILE *stream, const shk_pair_row_t *row) {
  shk_csv_put_text(stream, row->source);
  shk_csv_put_text(stream, row->destination);
  shk_csv_put_text(stream, row->rail);
  if (row->has_bytes) {
    (void)fprintf(stream, "%" PRIu64, row->bytes);
  }
  (void)fputc(',', stream);
  put_figure(stream, row->latency_ns / 1e3, 3, ',');
  put_figure(stream, row->bytes_per_second / 1e9, 6, ',');
  shk_csv_put_text(stream, row->status);
  put_figure(stream, row->minimum_ns / 1e3, 3, ',');
  put_figure(stream, row->p99_ns / 1e3, 3, '\n');
}
