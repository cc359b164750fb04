#include "cli/launch/rendezvous/pmi.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/launch/detect.h"
#include "cli/process/descriptors.h"
#include "core/base/clock.h"
#include "core/config/quote.h"
#include "core/config/units.h"

enum {
  LINE_SIZE = 1024,
  /* Some stores hold no more than 256 bytes under a key. */
  PIECES = 3,
  PIECE_LENGTH = (SHK_CONTACT_SIZE + PIECES - 1) / PIECES,
  PORT_GREETING_LINES = 3, /* size, rank and debug */
};

typedef struct {
  int socket;
  int64_t deadline_ns;
  char store[LINE_SIZE];
  char reply[LINE_SIZE];
} pmi_t;

/* A byte at a time, since whatever follows the line is MPI's to read. */
static shk_status_t read_reply(pmi_t *pmi, shk_error_t *error) {
  for (size_t length = 0; length < sizeof pmi->reply; length++) {
    if (!shk_wait_for(pmi->socket, POLLIN, pmi->deadline_ns)) {
      return SHK_FAIL(error, SHK_ERR_TIMEOUT,
                      "not every rank reached the launcher's PMI barrier in time");
    }
    if (recv(pmi->socket, &pmi->reply[length], 1, 0) != 1) {
      return SHK_FAIL(error, SHK_ERR_PEER, "the launcher closed its PMI connection");
    }
    if (pmi->reply[length] == '\n') {
      pmi->reply[length] = '\0';
      return SHK_OK;
    }
  }
  return SHK_FAIL(error, SHK_ERR_PEER, "the launcher sent a PMI line that is too long");
}

/* A reply is "cmd=NAME key=value key=value". */
static bool get_field(const pmi_t *pmi, const char *key, char *value, size_t size) {
  char pattern[32];
  shk_format(pattern, sizeof pattern, " %s=", key);
  const char *at = strstr(pmi->reply, pattern);
  if (at != NULL) {
    at += strlen(pattern);
    shk_format(value, size, "%.*s", (int)strcspn(at, " "), at);
  }
  return at != NULL;
}

static shk_status_t ask(pmi_t *pmi, const char *request, const char *answer, shk_error_t *error) {
  char line[LINE_SIZE];
  shk_format(line, sizeof line, "cmd=%s\n", request);
  if (send(pmi->socket, line, strlen(line), MSG_NOSIGNAL) != (ssize_t)strlen(line)) {
    return SHK_FAIL(error, SHK_ERR_PEER, "the launcher closed its PMI connection");
  }
  SHK_TRY(read_reply(pmi, error));
  shk_format(line, sizeof line, "cmd=%s", answer);
  char code[16];
  if (strncmp(pmi->reply, line, strlen(line)) != 0 ||
      (get_field(pmi, "rc", code, sizeof code) && strcmp(code, "0") != 0)) {
    return SHK_FAIL(error, SHK_ERR_PEER, "the launcher's PMI gave %s in place of %s",
                    shk_quote(pmi->reply).text, answer);
  }
  return SHK_OK;
}

/* Each piece starts with a '+', since a value cannot be empty. */
static shk_status_t put_pieces(pmi_t *pmi, const char *contact, shk_error_t *error) {
  for (size_t i = 0; i < PIECES; i++) {
    char request[LINE_SIZE];
    shk_format(request, sizeof request, "put kvsname=%s key=shakedown-%zu value=+%.*s", pmi->store,
               i, PIECE_LENGTH, contact + SHK_MIN(i * PIECE_LENGTH, strlen(contact)));
    SHK_TRY(ask(pmi, request, "put_result", error));
  }
  return SHK_OK;
}

static shk_status_t get_pieces(pmi_t *pmi, char *contact, shk_error_t *error) {
  contact[0] = '\0';
  for (size_t i = 0; i < PIECES; i++) {
    char text[LINE_SIZE];
    shk_format(text, sizeof text, "get kvsname=%s key=shakedown-%zu", pmi->store, i);
    SHK_TRY(ask(pmi, text, "get_result", error));
    if (!get_field(pmi, "value", text, sizeof text) || text[0] != '+') {
      return SHK_FAIL(error, SHK_ERR_PEER, "the launcher's PMI store lacks rank 0's address");
    }
    shk_format_append(contact, SHK_CONTACT_SIZE, "%s", text + 1);
  }
  return SHK_OK;
}

static shk_status_t exchange(pmi_t *pmi, uint32_t rank, char *contact, shk_error_t *error) {
  SHK_TRY(ask(pmi, "get_my_kvsname", "my_kvsname", error));
  if (!get_field(pmi, "kvsname", pmi->store, sizeof pmi->store)) {
    return SHK_FAIL(error, SHK_ERR_PEER, "the launcher's PMI did not name its store");
  }
  if (rank == 0) {
    SHK_TRY(put_pieces(pmi, contact, error));
  }
  SHK_TRY(ask(pmi, "barrier_in", "barrier_out", error));
  return rank == 0 ? SHK_OK : get_pieces(pmi, contact, error);
}

/* PMI_PORT is "host:port" of Hydra's proxy, and each node runs its own. */
static int connect_to_proxy(const char *address) {
  const char *colon = strrchr(address, ':');
  uint64_t port = 0;
  if (colon == NULL || shk_parse_count(colon + 1, 1, UINT16_MAX, &port, NULL) != SHK_OK) {
    return -1;
  }
  const struct sockaddr_in proxy = {.sin_family = AF_INET,
                                    .sin_port = htons((uint16_t)port),
                                    .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection >= 0 && connect(connection, (const struct sockaddr *)&proxy, sizeof proxy) != 0) {
    (void)close(connection);
    return -1;
  }
  return connection;
}

static shk_status_t greet_proxy(pmi_t *pmi, const shk_placement_t *placement, shk_error_t *error) {
  char text[64];
  shk_format(text, sizeof text, "initack pmiid=%u", placement->rank);
  SHK_TRY(ask(pmi, text, "initack", error));
  for (int i = 0; i < PORT_GREETING_LINES; i++) {
    SHK_TRY(read_reply(pmi, error));
    uint64_t size = 0;
    if (get_field(pmi, "size", text, sizeof text) &&
        shk_parse_count(text, placement->ranks, placement->ranks, &size, NULL) != SHK_OK) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "--ranks is %u, but the launcher started %s",
                      placement->ranks, text);
    }
  }
  return SHK_OK;
}

static int inherited_socket(shk_env_t env) {
  uint32_t number = 0;
  struct stat file;
  const bool usable = shk_env_count(env, "PMI_FD", 1, INT32_MAX, &number, NULL) == SHK_OK &&
                      number > 0 && fstat((int)number, &file) == 0 && S_ISSOCK(file.st_mode);
  return usable ? (int)number : -1;
}

static struct {
  pid_t owner;
  int socket;
  ino_t inode; /* MPI_Finalize may close the socket, and its number pass to another file */
} left_for_mpi;

/* In case MPI never started. After MPI_Finalize, the launcher no longer listens or cares. */
static void finalize_at_exit(void) {
  struct stat file;
  if (getpid() == left_for_mpi.owner && fstat(left_for_mpi.socket, &file) == 0 &&
      file.st_ino == left_for_mpi.inode) {
    pmi_t pmi = {.socket = left_for_mpi.socket, .deadline_ns = shk_clock_ns() + SHK_SECOND};
    (void)ask(&pmi, "finalize", "finalize_ack", NULL);
  }
}

static void leave_for_mpi(int connection) {
  struct stat file;
  if (fstat(connection, &file) == 0) {
    left_for_mpi.owner = getpid();
    left_for_mpi.socket = connection;
    left_for_mpi.inode = file.st_ino;
    (void)atexit(finalize_at_exit);
  }
}

/* MPI_Init can say "init" a second time only to Hydra, and only on the inherited connection. */
static bool may_use_pmi(const shk_placement_t *placement, const char *port) {
  const char *launcher = placement->launcher;
  const bool hydra = strcmp(launcher, "hydra") == 0;
  if (placement->for_mpi) {
    return hydra && port == NULL;
  }
  return hydra || strcmp(launcher, "flux") == 0 || strcmp(launcher, "srun") == 0;
}

shk_status_t shk_pmi_exchange(const shk_placement_t *placement, shk_env_t env, int64_t deadline_ns,
                              char *contact, shk_error_t *error) {
  const char *port = shk_env_get(env, "PMI_PORT");
  if (!may_use_pmi(placement, port)) {
    return SHK_ERR_UNAVAILABLE;
  }
  pmi_t pmi = {.socket = port != NULL ? connect_to_proxy(port) : inherited_socket(env),
               .deadline_ns = deadline_ns};
  if (pmi.socket < 0) {
    return SHK_ERR_UNAVAILABLE;
  }
  shk_status_t status = port != NULL ? greet_proxy(&pmi, placement, error) : SHK_OK;
  if (status == SHK_OK) {
    /* An earlier program of the same launch may have used the connection up. */
    status = ask(&pmi, "init pmi_version=1 pmi_subversion=1", "response_to_init", error);
    status = status == SHK_ERR_PEER ? SHK_ERR_UNAVAILABLE : status;
  }
  if (status == SHK_OK) {
    status = exchange(&pmi, placement->rank, contact, error);
  }
  /* A launcher takes a rank that ends without "finalize" for a crash. */
  if (status == SHK_OK && placement->for_mpi) {
    leave_for_mpi(pmi.socket);
  } else if (status == SHK_OK) {
    status = ask(&pmi, "finalize", "finalize_ack", error);
  }
  if (port != NULL) {
    (void)close(pmi.socket);
  }
  return status;
}
