#include "core/config/link_rate.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

static const struct {
  const char *name;
  double lane_gbps;
} speeds[SHK_LINK_SPEED_COUNT] = {{"SDR", 2.5},  {"DDR", 5},   {"QDR", 10},
                                  {"FDR10", 10}, {"FDR", 14},  {"EDR", 25},
                                  {"HDR", 50},   {"NDR", 100}, {"XDR", 200}};

shk_link_rate_t shk_link_rate_parse(const char *width, const char *speed) {
  char *end = NULL;
  const unsigned long lanes = strtoul(width, &end, 10);
  const size_t length = strcspn(speed, " \t");
  for (size_t i = 0; i < SHK_LINK_SPEED_COUNT; i++) {
    if (*end == 'x' && lanes > 0 && lanes <= SHK_LINK_MOST_LANES &&
        strlen(speeds[i].name) == length && strncmp(speed, speeds[i].name, length) == 0) {
      return (shk_link_rate_t){.lanes = (uint8_t)lanes, .speed = (uint8_t)i};
    }
  }
  return (shk_link_rate_t){0};
}

double shk_link_rate_gbps(shk_link_rate_t rate) {
  return rate.lanes * speeds[rate.speed].lane_gbps;
}

shk_phrase_t shk_link_rate_phrase(shk_link_rate_t rate) {
  shk_phrase_t phrase;
  shk_format(phrase.text, sizeof phrase.text, "%ux%s (%g Gb/s)", rate.lanes,
             speeds[rate.speed].name, shk_link_rate_gbps(rate));
  return phrase;
}
