/* usage: violate VIOLATION
 * Posts one receive through the strict libfabric, breaking the rule that is named, or
 * "none". It proves that the rules are enforced. */
#include <stdlib.h>
#include <string.h>

#include "transport/fabric/endpoint.h"

enum { LENGTH = 4096 };

static bool is(const char *violation, const char *name) {
  return strcmp(violation, name) == 0;
}

static bool violate(const shk_backend_ep_t *ep, shk_buffer_t *buffer, const char *violation) {
  static shk_fragment_t fragment;
  fragment = (shk_fragment_t){
      .receiving = true,
      .tag = is(violation, "wide-tag") ? UINT64_C(1) << 48U : 1,
      .data = (char *)buffer->data + (is(violation, "past-region") ? 1 : 0),
      .length = is(violation, "long-message") ? ep->fragment_bytes + 1 : LENGTH,
      .registration = is(violation, "no-descriptor") ? NULL : buffer->registration,
  };
  shk_post_t posted = SHK_POST_NO_ROOM;
  shk_completions_t done = {0};
  bool ok = shk_fabric_ep_post(ep->state, &fragment, &posted, NULL) == SHK_OK;
  if (is(violation, "shared-context")) {
    fragment.tag++;
    ok = shk_fabric_ep_post(ep->state, &fragment, &posted, NULL) == SHK_OK;
  }
  if (is(violation, "touched-context")) {
    fragment.scratch[7] = NULL;
  }
  ok = ok && shk_fabric_ep_poll(ep->state, is(violation, "sleep") ? 1 : 0, &done, NULL) == SHK_OK;
  return shk_fabric_ep_close(ep->state, is(violation, "bound-region") ? NULL : buffer, true) && ok;
}

int main(int argc, char **argv) {
  static char data[LENGTH];
  static shk_libfabric_t library;
  shk_buffer_t buffer = {.data = data, .size = sizeof data};
  struct fi_info *entries = NULL;
  shk_backend_ep_t ep = {0};
  if (argc != 2 || shk_libfabric_load(&library, NULL) != SHK_OK ||
      shk_libfabric_query(&library, NULL, &entries, NULL) != SHK_OK || entries == NULL) {
    return EXIT_FAILURE;
  }
  const bool ok = shk_fabric_ep_open(&library, entries, true, &ep, NULL) == SHK_OK &&
                  shk_fabric_ep_register(ep.state, &buffer, NULL) == SHK_OK &&
                  violate(&ep, &buffer, argv[1]);
  library.fi_freeinfo(entries);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
