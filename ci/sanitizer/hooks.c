/* The sanitizers' settings, compiled in because a rank may be started with a bare environment. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The runtime looks these up by names that are reserved for it. */
const char *asan_options(void) __asm__("__asan_default_options");
const char *tsan_options(void) __asm__("__tsan_default_options");
const char *ubsan_options(void) __asm__("__ubsan_default_options");
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");
void copy_to_log(const char *text) __asm__("__sanitizer_on_print");

/* The sanitizers' usual exit status, 1, means "fault found" in this product. An allocation that is
 * too large must fail as it does in use, since the product handles that. */
#define COMMON_OPTIONS                                           \
  "exitcode=86:allocator_may_return_null=1:print_suppressions=0" \
  ":external_symbolizer_path=" SYMBOLIZER

const char *asan_options(void) {
  /* A plug-in holds its own copy of the libraries that it shares with the program. */
  return COMMON_OPTIONS ":detect_leaks=1:detect_odr_violation=0";
}

const char *tsan_options(void) {
  return COMMON_OPTIONS ":halt_on_error=1";
}

const char *ubsan_options(void) {
  return COMMON_OPTIONS ":print_stacktrace=1";
}

/* Open MPI and PMIx do not free all that they allocate. They have no frame pointers, so a stack
 * that starts in vasprintf(), which we never call, does not reach them. */
const char *leak_suppressions(void) {
  return "leak:libmpi.so\n"
         "leak:libopen-pal.so\n"
         "leak:libpmix.so\n"
         "leak:vasprintf\n";
}

/* UCX, which MPI libraries load, would write its own code over the sanitizers' mmap(). */
__attribute__((constructor)) static void restrain_ucx(void) {
  // codechecker_intentional [concurrency-mt-unsafe] main() has not started yet
  (void)setenv("UCX_MEM_EVENTS", "no", 0);
}

/* Replaces libc's. What an unloaded library still held would be a leak with no name to suppress.
 * Only libibverbs is unloaded, since a rank that changes to libfabric depends on that. */
int dlclose(void *handle) {
  const struct link_map *library = NULL;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&library) != 0 ||
      strstr(library->l_name, "libibverbs") == NULL) {
    return 0;
  }
  const void *symbol = dlsym(RTLD_NEXT, "dlclose");
  int (*unload)(void *) = NULL;
  memcpy((void *)&unload, (const void *)&symbol, sizeof unload);
  return unload == NULL ? 0 : unload(handle);
}

/* A child's standard error and exit status may never reach the test, so watch.sh reads this copy.
 * System calls are made directly, since the runtime intercepts libc's. */
void copy_to_log(const char *text) {
  // codechecker_intentional [concurrency-mt-unsafe] no lock can be taken inside a report
  const char *path = getenv("SHK_SANITIZER_LOG");
  if (path == NULL) {
    path = "/tmp/shakedown-sanitizer.log";
  }
  const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
  const long log = syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
  if (log >= 0) {
    (void)syscall(SYS_write, log, text, strlen(text));
    (void)syscall(SYS_close, log);
  }
}
