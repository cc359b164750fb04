/* Escapes any bytes for XML or for a Prometheus label. */
#ifndef CORE_REPORT_ESCAPE_H
#define CORE_REPORT_ESCAPE_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

#define SHK_REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

typedef enum { SHK_IN_XML_TEXT, SHK_IN_XML_ATTRIBUTE, SHK_IN_PROMETHEUS_LABEL } shk_escape_t;

/* Appends the text. What is not UTF-8, or is a character that XML 1.0 forbids, becomes U+FFFD. */
void shk_escape(shk_escape_t place, const char *text, shk_text_t *out);

SHK_END_DECLS

#endif
