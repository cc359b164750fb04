/* What a rank says of a suite: events that are accepted take the same room when written again. */
#include "cli/checks/suite/runner/events.h"
#include "fuzz/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  shk_suite_node_info_t info = {0};
  if (shk_wire_decode(data, size, shk_suite_node_info_codec, &info)) {
    shk_text_t description = {0};
    shk_accelerators_describe(&info.accelerators, &description);
    const uint32_t ours = info.accelerators.count + info.accelerators.busy;
    FUZZ_REQUIRE(shk_accelerators_default_count(&info.accelerators) <= ours &&
                 ours <= SHK_MAX_ACCELERATORS);
    shk_text_free(&description);
  }
  shk_wire_t wire = shk_wire_reader(data, size);
  shk_event_queue_t events = {0};
  shk_event_t event = {0};
  while (shk_event_read(&wire, &event)) {
    shk_event_queue_add(&events, &event);
    FUZZ_REQUIRE(event.test < SHK_MAX_TESTS && shk_event_queue_waiting(&events) == wire.used);
  }
  shk_text_free(&events.queue);
  return 0;
}
