/* The lock, the log, and the list of all objects with what each one uses. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "transport/mock/verbs/double.h"

typedef struct header {
  _Alignas(max_align_t) struct header *next;
  kind_t kind;
  const void *uses[3];
} header_t;

static const char *const kind_names[] = {
    [NIC] = "device context", [PD] = "protection domain",       [MR] = "memory region",
    [AH] = "address handle",  [CHANNEL] = "completion channel", [CQ] = "completion queue",
    [QP] = "queue pair",
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static header_t *lists[QP + 1];

int shk_ibv_lock(void) {
  return pthread_mutex_lock(&mutex);
}

void shk_ibv_unlock(const int *unused) {
  (void)unused;
  (void)pthread_mutex_unlock(&mutex);
}

const char *shk_ibv_node_name(void) {
  static char name[SHK_HOST_NAME_SIZE];
  const char *given = getenv("SHAKEDOWN_NODE_NAME");
  if (given == NULL && gethostname(name, sizeof(name) - 1) == 0) {
    name[strcspn(name, ".")] = '\0';
  }
  return given != NULL ? given : name;
}

int shk_ibv_fabric_folder(void) {
  static int folder = -1;
  const char *path = getenv("SHK_DOUBLE_FABRIC");
  if (folder < 0 && path != NULL) {
    // codechecker_intentional [optin.taint.GenericTaint] the test names the folder
    folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  }
  return folder;
}

void shk_ibv_log(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  shk_vformat(text, sizeof(text), format, arguments);
  va_end(arguments);
  const int folder = shk_ibv_fabric_folder();
  const int file =
      folder < 0 ? -1 : openat(folder, "log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file >= 0) {
    (void)dprintf(file, "%s %s\n", shk_ibv_node_name(), text);
    (void)close(file);
  }
}

void shk_ibv_refuse(const char *format, ...) {
  char rule[256];
  va_list arguments;
  va_start(arguments, format);
  shk_vformat(rule, sizeof(rule), format, arguments);
  va_end(arguments);
  (void)fprintf(stderr, "libibverbs double: %s\n", rule);
  shk_ibv_log("refused %s", rule);
  _exit(70);
}

void *shk_ibv_allocate(size_t bytes) {
  void *memory = calloc(1, SHK_MAX(bytes, 1));
  REQUIRE(memory != NULL, "out of memory");
  return memory;
}

void *shk_ibv_create(kind_t kind, size_t size, const void *uses, const void *also,
                     const void *too) {
  header_t *header = shk_ibv_allocate(sizeof(*header) + size);
  *header = (header_t){lists[kind], kind, {uses, also, too}};
  lists[kind] = header;
  return header + 1;
}

void shk_ibv_destroy(void *object) {
  header_t *header = (header_t *)object - 1;
  for (size_t kind = 0; kind < SHK_COUNT_OF(lists); kind++) {
    for (const header_t *user = lists[kind]; user != NULL; user = user->next) {
      REQUIRE(user->uses[0] != object && user->uses[1] != object && user->uses[2] != object,
              "this %s still has a %s", kind_names[header->kind], kind_names[kind]);
    }
  }
  header_t **link = &lists[header->kind];
  while (*link != header) {
    link = &(*link)->next;
  }
  *link = header->next;
  free(header);
}

void *shk_ibv_next(kind_t kind, const void *previous) {
  header_t *header = previous == NULL ? lists[kind] : ((const header_t *)previous - 1)->next;
  return header == NULL ? NULL : header + 1;
}

void *shk_ibv_check(kind_t kind, void *object) {
  EACH(void, known, kind) {
    if (known == object) {
      return object;
    }
  }
  shk_ibv_refuse("there is no such %s", kind_names[kind]);
}
