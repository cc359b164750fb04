#include "cli/process/startup.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "core/base/resource_limits.h"

/* The stack that glibc gives a thread when there is no limit, and Linux's usual limit. */
enum { LEAST_STACK_BYTES = 2 << 20, USUAL_STACK_BYTES = 8 << 20 };

/* makecontext() can pass only integers. */
static struct {
  int (*program)(int argc, char **argv);
  int argc;
  char **argv;
  int status;
} call;

static void make_call(void) {
  call.status = call.program(call.argc, call.argv);
}

/* Returns false if it could not make the call. */
static bool call_on_own_stack(void) {
  ucontext_t caller;
  ucontext_t callee;
  if (getcontext(&callee) != 0) {
    return false;
  }
  void *stack = mmap(NULL, USUAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) {
    return false;
  }
  (void)mprotect(stack, (size_t)getpagesize(), PROT_NONE); /* so that an overflow is a crash */
  callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = USUAL_STACK_BYTES};
  callee.uc_link = &caller;
  makecontext(&callee, make_call, 0);
  return swapcontext(&caller, &callee) == 0;
}

/* A thread's stack is as large as ulimit -s, also in libraries. */
static void set_thread_stacks(size_t bytes) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) == 0) {
    (void)pthread_attr_setstacksize(&attributes, bytes);
    (void)pthread_setattr_default_np(&attributes);
    (void)pthread_attr_destroy(&attributes);
  }
}

/* `ulimit -t` sets the hard limit too, at which the kernel sends SIGKILL with no warning. */
static void ask_for_cpu_warning(void) {
  struct rlimit limit = {0};
  if (getrlimit(RLIMIT_CPU, &limit) == 0 && limit.rlim_max != RLIM_INFINITY &&
      limit.rlim_cur == limit.rlim_max && limit.rlim_max > 1) {
    limit.rlim_cur--;
    (void)setrlimit(RLIMIT_CPU, &limit);
  }
}

int shk_run_within_limits(int (*program)(int argc, char **argv), int argc, char **argv) {
  ask_for_cpu_warning();
  const uint64_t stack_bytes = shk_limit_of(RLIMIT_STACK);
  const bool has_few_addresses = shk_limit_of(RLIMIT_AS) != UINT64_MAX;
  if (has_few_addresses) {
    // codechecker_intentional [concurrency-mt-unsafe] no other thread exists yet
    (void)mallopt(M_ARENA_MAX, 1); /* each further arena reserves 64 MiB */
  }
  if (stack_bytes < LEAST_STACK_BYTES || (has_few_addresses && stack_bytes > USUAL_STACK_BYTES)) {
    set_thread_stacks(LEAST_STACK_BYTES);
  }
  call.program = program;
  call.argc = argc;
  call.argv = argv;
  if (stack_bytes >= LEAST_STACK_BYTES || !call_on_own_stack()) {
    make_call();
  }
  return call.status;
}
