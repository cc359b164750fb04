#include "transport/control/token.h"

#include <sodium.h>
#include <string.h>

#include "core/base/text.h"

#define WHITE_SPACE " \t\r\n"

enum {
  RANDOM_BYTES = 16,
  LAUNCH_BYTES = RANDOM_BYTES + SHK_KEY_BYTES,
  /* Argon2id's cost. It must stay the same in every release, and fit under a small ulimit -v. */
  HASH_PASSES = 3,
  HASH_BYTES = 16 << 20,
};

_Static_assert(SHK_KEY_BYTES == crypto_kx_PUBLICKEYBYTES, "one size serves all keys");
_Static_assert(SHK_KEY_BYTES == crypto_kx_SECRETKEYBYTES, "one size serves all keys");
_Static_assert(SHK_KEY_BYTES == crypto_generichash_KEYBYTES, "one size serves all keys");

/* Every use of libsodium follows the making of a token, so it is started here. */
static shk_status_t begin(shk_token_t *token, shk_error_t *error) {
  memset(token, 0, sizeof *token);
  return sodium_init() < 0 ? SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot start libsodium") : SHK_OK;
}

static void set_launch_token(shk_token_t *token, const uint8_t bytes[LAUNCH_BYTES]) {
  (void)sodium_bin2hex(token->text, sizeof token->text, bytes, LAUNCH_BYTES);
  (void)crypto_generichash(token->key, sizeof token->key, bytes, LAUNCH_BYTES, NULL, 0);
  memcpy(token->public_key, bytes + RANDOM_BYTES, SHK_KEY_BYTES);
  token->names_coordinator = true;
}

shk_status_t shk_token_create(shk_token_t *token, shk_error_t *error) {
  SHK_TRY(begin(token, error));
  uint8_t bytes[LAUNCH_BYTES];
  randombytes_buf(bytes, RANDOM_BYTES);
  (void)crypto_kx_keypair(bytes + RANDOM_BYTES, token->private_key);
  set_launch_token(token, bytes);
  return SHK_OK;
}

shk_status_t shk_token_parse(const char *text, size_t length, shk_token_t *token,
                             shk_error_t *error) {
  SHK_TRY(begin(token, error));
  uint8_t bytes[LAUNCH_BYTES];
  if (length != 2 * sizeof bytes ||
      sodium_hex2bin(bytes, sizeof bytes, text, length, NULL, NULL, NULL) != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the coordinator's token is damaged, or it runs another version of shakedown");
  }
  set_launch_token(token, bytes);
  return SHK_OK;
}

shk_status_t shk_token_trim(const char *content, char text[SHK_TOKEN_SIZE], shk_error_t *error) {
  const char *start = content + strspn(content, WHITE_SPACE);
  size_t length = 0;
  while (start[length] > ' ' && start[length] < '\x7f') {
    length++;
  }
  const char *rest = start + length + strspn(start + length, WHITE_SPACE);
  if (*rest != '\0' || length < SHK_SHORTEST_TOKEN || length >= SHK_TOKEN_SIZE) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "a token is one word of %d to %d ASCII characters, such as the output of "
                    "'openssl rand -hex 16'",
                    SHK_SHORTEST_TOKEN, SHK_TOKEN_SIZE - 1);
  }
  shk_format(text, SHK_TOKEN_SIZE, "%.*s", (int)length, start);
  return SHK_OK;
}

/* The salt is fixed, so that the coordinator derives one key for all its ranks. */
shk_status_t shk_token_read(const char *content, shk_token_t *token, shk_error_t *error) {
  static const uint8_t salt[crypto_pwhash_SALTBYTES] = "shakedown token";
  SHK_TRY(begin(token, error));
  SHK_TRY(shk_token_trim(content, token->text, error));
  return crypto_pwhash(token->key, sizeof token->key, token->text, strlen(token->text), salt,
                       HASH_PASSES, HASH_BYTES, crypto_pwhash_ALG_ARGON2ID13) == 0
             ? SHK_OK
             : SHK_FAIL_NO_MEMORY(error);
}

bool shk_token_equals(const shk_token_t *token, const char text[SHK_TOKEN_SIZE]) {
  return sodium_memcmp(token->text, text, SHK_TOKEN_SIZE) == 0;
}
