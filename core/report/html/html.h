/* report.html: one file that needs no network, in which all data stays text. */
#ifndef CORE_REPORT_HTML_HTML_H
#define CORE_REPORT_HTML_HTML_H

#include "core/model/result.h"
#include "core/report/maps/pair_maps.h"

SHK_BEGIN_DECLS

/* Appends the page, without the heat maps of pairs. It is a shk_format_fn. */
void shk_report_html(const shk_result_t *result, shk_text_t *out);

/* The same with them. `maps` are of this result. */
void shk_report_html_with_maps(const shk_result_t *result, const shk_pair_maps_t *maps,
                               shk_text_t *out);

SHK_END_DECLS

#endif
