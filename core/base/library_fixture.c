/* A library that takes over SIGTERM as it loads, as some builds of libfabric do. */
#include <signal.h>

int shk_fixture_answer(void);

int shk_fixture_answer(void) {
  return 42;
}

__attribute__((constructor)) static void take_over_signal(void) {
  (void)signal(SIGTERM, SIG_IGN);
}
