#include "cli/coordinator/interrupt.h"

#include <signal.h>

static volatile sig_atomic_t interrupted;

static void note_interruption(int signal_number) {
  (void)signal_number;
  interrupted = 1;
}

void shk_interrupt_catch(void) {
  static const int signals[] = {SIGHUP, SIGINT, SIGTERM};
  for (size_t i = 0; i < SHK_COUNT_OF(signals); i++) {
    struct sigaction action = {0};
    /* Under nohup, a hang-up stays ignored. */
    if (signals[i] == SIGHUP && sigaction(SIGHUP, NULL, &action) == 0 &&
        action.sa_handler == SIG_IGN) {
      continue;
    }
    action = (struct sigaction){.sa_flags = SA_RESTART};
    action.sa_flags |= signals[i] == SIGINT ? (int)SA_RESETHAND : 0;
    action.sa_handler = note_interruption;
    (void)sigaction(signals[i], &action, NULL); /* fails only for a signal that does not exist */
  }
}

bool shk_interrupted(void) {
  return interrupted != 0;
}
