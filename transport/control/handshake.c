#include "transport/control/handshake.h"

#include <sodium.h>
#include <string.h>

_Static_assert(SHK_KEY_BYTES == crypto_kx_SESSIONKEYBYTES &&
                   SHK_KEY_BYTES == crypto_secretstream_xchacha20poly1305_KEYBYTES,
               "one size serves all keys");

typedef struct {
  uint8_t public_key[SHK_KEY_BYTES];
  uint8_t nonce[SHK_KEY_BYTES];
} answer_t;

/* What crypto_kx gives. Each already depends on both public keys, and on its direction. */
typedef struct {
  uint8_t receiving[SHK_KEY_BYTES];
  uint8_t sending[SHK_KEY_BYTES];
} exchanged_t;

static void key_codec(shk_wire_t *wire, void *message) {
  shk_wire_bytes(wire, message, SHK_KEY_BYTES);
}

static void answer_codec(shk_wire_t *wire, void *message) {
  answer_t *answer = message;
  key_codec(wire, answer->public_key);
  key_codec(wire, answer->nonce);
}

static void mix_in_token(uint8_t key[SHK_KEY_BYTES], const shk_token_t *token,
                         const answer_t *answer) {
  uint8_t input[2 * SHK_KEY_BYTES];
  memcpy(input, key, SHK_KEY_BYTES);
  memcpy(input + SHK_KEY_BYTES, answer->nonce, SHK_KEY_BYTES);
  (void)crypto_generichash(key, SHK_KEY_BYTES, input, sizeof input, token->key, sizeof token->key);
}

static shk_status_t use_keys(shk_channel_t *channel, const shk_token_t *token,
                             const answer_t *answer, exchanged_t *keys) {
  mix_in_token(keys->receiving, token, answer);
  mix_in_token(keys->sending, token, answer);
  return shk_channel_encrypt(channel, keys->receiving, keys->sending);
}

void shk_handshake_coordinator_keys(const shk_token_t *token, shk_key_pair_t *out) {
  if (token->names_coordinator) {
    memcpy(out->public_key, token->public_key, SHK_KEY_BYTES);
    memcpy(out->private_key, token->private_key, SHK_KEY_BYTES);
  } else {
    (void)crypto_kx_keypair(out->public_key, out->private_key);
  }
}

shk_status_t shk_handshake_begin(shk_channel_t *channel, shk_key_pair_t *own) {
  (void)crypto_kx_keypair(own->public_key, own->private_key);
  return shk_channel_send(channel, SHK_MESSAGE_KEY, key_codec, own->public_key);
}

shk_status_t shk_handshake_answer(shk_channel_t *channel, const shk_token_t *token,
                                  const shk_key_pair_t *own, const shk_message_t *message) {
  uint8_t theirs[SHK_KEY_BYTES];
  exchanged_t keys;
  if (message->type != SHK_MESSAGE_KEY || !shk_message_decode(message, key_codec, theirs) ||
      crypto_kx_server_session_keys(keys.receiving, keys.sending, own->public_key, own->private_key,
                                    theirs) != 0) {
    return SHK_ERR_INVALID;
  }
  answer_t answer;
  memcpy(answer.public_key, own->public_key, SHK_KEY_BYTES);
  randombytes_buf(answer.nonce, sizeof answer.nonce);
  SHK_TRY(shk_channel_send(channel, SHK_MESSAGE_KEY, answer_codec, &answer));
  return use_keys(channel, token, &answer, &keys);
}

shk_status_t shk_handshake_finish(shk_channel_t *channel, const shk_token_t *token,
                                  const shk_key_pair_t *own, const shk_message_t *message) {
  answer_t answer;
  exchanged_t keys;
  if (message->type != SHK_MESSAGE_KEY || !shk_message_decode(message, answer_codec, &answer) ||
      (token->names_coordinator &&
       memcmp(answer.public_key, token->public_key, SHK_KEY_BYTES) != 0) ||
      crypto_kx_client_session_keys(keys.receiving, keys.sending, own->public_key, own->private_key,
                                    answer.public_key) != 0) {
    return SHK_ERR_INVALID;
  }
  return use_keys(channel, token, &answer, &keys);
}
