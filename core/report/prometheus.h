/* A result in Prometheus's text format, fit for node_exporter's textfile collector. */
#ifndef CORE_REPORT_PROMETHEUS_H
#define CORE_REPORT_PROMETHEUS_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Appends gauges in base units. No series comes twice, and none is for a pair of nodes. */
void shk_report_prometheus(const shk_result_t *result, shk_text_t *out);

SHK_END_DECLS

#endif
