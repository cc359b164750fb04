/* What a rank needs in order to join: where the coordinator listens, and the token. */
#ifndef TRANSPORT_CONTROL_CONTACT_H
#define TRANSPORT_CONTROL_CONTACT_H

#include "transport/control/message.h"
#include "transport/control/token.h"

SHK_BEGIN_DECLS

#define SHK_HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:-_"
#define SHK_TIER_SEPARATOR "+"

typedef struct {
  shk_token_t token;
  uint16_t port;
  /* Names or addresses, the best first. Commas separate those of one tier, and a rank tries the
   * next tier only when they fail or stay silent: "10.0.0.1+172.17.0.1,192.168.1.1++10.9.0.1". */
  char hosts[320];
} shk_contact_t;

/* Takes the host and port from "host:port" or "[address]:port". */
shk_status_t shk_contact_set_address(shk_contact_t *contact, const char *text, shk_error_t *error);

/* The hosts with only commas between them, for people. */
void shk_contact_describe_hosts(const shk_contact_t *contact, char *text, size_t size);

/* To and from one line of text, for a token made by shk_token_create(). */
void shk_contact_format(const shk_contact_t *contact, char *text, size_t size);
shk_status_t shk_contact_parse(const char *text, shk_contact_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
