/* The secret that admits a rank to a run, and proves the coordinator to it. */
#ifndef TRANSPORT_CONTROL_TOKEN_H
#define TRANSPORT_CONTROL_TOKEN_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

enum {
  SHK_SHORTEST_TOKEN = 16,
  SHK_TOKEN_SIZE = 129, /* with the terminator */
  SHK_KEY_BYTES = 32,
};

typedef struct {
  char text[SHK_TOKEN_SIZE];
  uint8_t key[SHK_KEY_BYTES]; /* derived from the text */
  /* Launchers carry a launch's token over their own connections, which few encrypt. So its text
   * ends with the coordinator's public key, and reading it is not enough to pose as the
   * coordinator. */
  bool names_coordinator;
  uint8_t public_key[SHK_KEY_BYTES];
  uint8_t private_key[SHK_KEY_BYTES]; /* only in the coordinator */
} shk_token_t;

/* A random token for one launch, with this process as its coordinator. */
shk_status_t shk_token_create(shk_token_t *token, shk_error_t *error);

/* Reads the text of a token from shk_token_create(). */
shk_status_t shk_token_parse(const char *text, size_t length, shk_token_t *token,
                             shk_error_t *error);

/* Finds a user's token in a file's content, without the white space around it. */
shk_status_t shk_token_trim(const char *content, char text[SHK_TOKEN_SIZE], shk_error_t *error);

/* Takes a user's token from a file's content. It may be a password, so its key is slow to derive
 * on purpose: some tens of milliseconds. */
shk_status_t shk_token_read(const char *content, shk_token_t *token, shk_error_t *error);

/* In constant time. `text` is padded with zeros. */
bool shk_token_equals(const shk_token_t *token, const char text[SHK_TOKEN_SIZE]);

SHK_END_DECLS

#endif
