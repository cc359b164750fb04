#include "core/report/formats.h"

#include "core/model/result_file.h"

#define WRITER(id, name, writer) writer,

void shk_report_json(const shk_result_t *result, shk_text_t *out) {
  shk_result_write(result, out);
}

void shk_report(shk_format_t format, const shk_result_t *result, shk_text_t *out) {
  static shk_format_fn *const writers[] = {SHK_FORMATS(WRITER)};
  writers[format](result, out);
}
