/* How the two ends of a control connection agree on its keys.
 *
 *   rank         KEY      a new public key
 *   coordinator  KEY      its public key, and a new nonce
 *   rank         HELLO    encrypted from here on
 *   coordinator  WELCOME or REFUSAL
 *
 * Each direction's key is a hash of the key exchange and the nonce, keyed by the token. An end has
 * proved that it knows the token once its first message decrypts. The rank's comes first, so a
 * caller gets nothing to test guesses against, and neither does one who only listens. */
#ifndef TRANSPORT_CONTROL_HANDSHAKE_H
#define TRANSPORT_CONTROL_HANDSHAKE_H

#include "transport/control/channel.h"
#include "transport/control/token.h"

SHK_BEGIN_DECLS

typedef struct {
  uint8_t public_key[SHK_KEY_BYTES];
  uint8_t private_key[SHK_KEY_BYTES];
} shk_key_pair_t;

/* The pair that the token names, or else a new one. It serves all the ranks of a launch. */
void shk_handshake_coordinator_keys(const shk_token_t *token, shk_key_pair_t *out);

/* The rank's first step. Keep `own` for the last. */
shk_status_t shk_handshake_begin(shk_channel_t *channel, shk_key_pair_t *own);

/* The coordinator's step, and the rank's last. Each takes the other's message, and leaves the
 * channel encrypted. SHK_ERR_INVALID if that is no key, or not the one that the token names. */
shk_status_t shk_handshake_answer(shk_channel_t *channel, const shk_token_t *token,
                                  const shk_key_pair_t *own, const shk_message_t *message);
shk_status_t shk_handshake_finish(shk_channel_t *channel, const shk_token_t *token,
                                  const shk_key_pair_t *own, const shk_message_t *message);

SHK_END_DECLS

#endif
