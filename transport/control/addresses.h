/* This machine's addresses, and how well each suits control traffic, which must stay off the
 * fabric under test while there is another way. */
#ifndef TRANSPORT_CONTROL_ADDRESSES_H
#define TRANSPORT_CONTROL_ADDRESSES_H

#include <sys/socket.h>

#include "transport/control/contact.h"

SHK_BEGIN_DECLS

/* The best first. The main interface has the host name's address, or the default route. */
typedef enum {
  SHK_TIER_MAIN,
  SHK_TIER_OTHER,
  SHK_TIER_MAIN_ROCE, /* as on a DGX, whose management bond is made of RDMA NICs */
  SHK_TIER_RAIL,
  SHK_TIER_COUNT,
} shk_address_tier_t;

/* `root` is "" or stands in for "/". `rails` is the value of --rails. */
shk_address_tier_t shk_interface_tier(const char *root, const char *interface, bool has_host_name,
                                      const char *rails);

/* Sets the contact's hosts to all of this machine's addresses, tier by tier. */
shk_status_t shk_addresses_list(const char *rails, shk_contact_t *contact, shk_error_t *error);

typedef enum {
  SHK_ADDRESS_OWN,
  SHK_ADDRESS_LOOPBACK,
  SHK_ADDRESS_FOREIGN, /* another machine's, which may forward a port to this one */
} shk_address_owner_t;

/* Sets the contact's hosts to an interface's addresses, or to an address or a host name.
 * SHK_ERR_INVALID if `choice` is none of those. */
shk_status_t shk_addresses_choose(const char *choice, shk_contact_t *contact,
                                  shk_address_owner_t *owner, shk_error_t *error);

/* Whether traffic to that address would leave this machine by a rail. Sends nothing. */
bool shk_address_is_routed_over_rail(const struct sockaddr *address, socklen_t length);

SHK_END_DECLS

#endif
