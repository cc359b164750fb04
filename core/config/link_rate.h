/* The width and speed at which an InfiniBand link runs. */
#ifndef CORE_CONFIG_LINK_RATE_H
#define CORE_CONFIG_LINK_RATE_H

#include "core/config/quote.h"

SHK_BEGIN_DECLS

enum { SHK_LINK_MOST_LANES = 12, SHK_LINK_SPEED_COUNT = 9 };

/* All zeros if it is not known. */
typedef struct {
  uint8_t lanes;
  uint8_t speed; /* below SHK_LINK_SPEED_COUNT, and higher for a faster one */
} shk_link_rate_t;

/* From "4x" and "HDR", which may be followed by other words. */
shk_link_rate_t shk_link_rate_parse(const char *width, const char *speed);

/* The nominal rate, as ibstat gives it. */
double shk_link_rate_gbps(shk_link_rate_t rate);

/* "4xHDR (200 Gb/s)" */
shk_phrase_t shk_link_rate_phrase(shk_link_rate_t rate);

SHK_END_DECLS

#endif
