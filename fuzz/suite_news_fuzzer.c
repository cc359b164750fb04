/* What a rank says of a suite: events that are accepted take the same room when written again. */
#include "cli/suite/news.h"
#include "fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  shk_suite_offer_t offer = {0};
  if (shk_wire_decode(data, size, shk_suite_offer_codec, &offer)) {
    shk_text_t description = {0};
    shk_accelerators_describe(&offer.accelerators, &description);
    const uint32_t ours = offer.accelerators.count + offer.accelerators.busy;
    FUZZ_REQUIRE(shk_accelerators_usual(&offer.accelerators) <= ours &&
                 ours <= SHK_MAX_ACCELERATORS);
    shk_text_free(&description);
  }
  shk_wire_t wire = shk_wire_reader(data, size);
  shk_news_t news = {0};
  shk_event_t event = {0};
  while (shk_news_read(&wire, &event)) {
    shk_news_add(&news, &event);
    FUZZ_REQUIRE(event.test < SHK_MAX_TESTS && shk_news_waiting(&news) == wire.used);
  }
  shk_text_free(&news.queue);
  return 0;
}
